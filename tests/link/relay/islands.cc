#include "tests/link/relay/islands.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "base/failure.h"

namespace uma::test {
namespace {

bool enter_user_namespace() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  if (unshare(CLONE_NEWUSER) != 0) return false;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << user + " " + user + " 1";
  std::ofstream("/proc/self/gid_map") << group + " " + group + " 1";
  return true;
}

}  // namespace

Island::Island() {
  if (unshare(CLONE_NEWNET) != 0 && (!enter_user_namespace() || unshare(CLONE_NEWNET) != 0)) {
    throw_errno("cannot make a network namespace, which needs root or user namespaces");
  }
  namespace_.reset(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  ifreq loopback{};
  std::memcpy(loopback.ifr_name, "lo", sizeof "lo");
  loopback.ifr_flags = IFF_UP;
  const Fd any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (ioctl(any.get(), SIOCSIFFLAGS, &loopback) != 0) throw_errno("cannot bring up loopback");
}

void Island::enter() const {
  if (setns(namespace_.get(), CLONE_NEWNET) != 0) throw_errno("cannot enter a network namespace");
}

std::set<uint16_t> listening_ports() {
  std::set<uint16_t> ports;
  std::ifstream table("/proc/thread-self/net/tcp");
  for (std::string line; std::getline(table, line);) {
    std::string slot, local, remote, state;
    std::istringstream(line) >> slot >> local >> remote >> state;
    if (state != "0A") continue;
    ports.insert(static_cast<uint16_t>(std::stoi(local.substr(local.find(':') + 1), nullptr, 16)));
  }
  return ports;
}

}  // namespace uma::test
