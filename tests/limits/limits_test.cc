// Beyond a limit comes a refusal that names it, and the daemon goes on. Nothing listens to the
// network unasked.
#include <poll.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <list>
#include <sstream>

#include "net/control/channel_ends.h"
#include "net/link/key_file.h"
#include "net/messages/membership.h"
#include "node/memory/hbm.h"
#include "protocol/program/messages.h"
#include "tests/faults/attached.h"

namespace uma::test {
namespace {

constexpr const char* kFewDescriptors = "the hard limit on descriptors is too low";

bool may_open(size_t descriptors) {
  raise_descriptor_limit();
  return static_cast<size_t>(sysconf(_SC_OPEN_MAX)) >= descriptors;
}

// Waits for the node's answer, or for it to hang up.
bool readable(const Fd& socket) {
  pollfd wanted{socket.get(), POLLIN, 0};
  return poll(&wanted, 1, kDeadline / 1ms) == 1;
}

TEST(Limit, OnConnectionsToTheManager) {
  if (!may_open(4096)) GTEST_SKIP() << kFewDescriptors;
  const Fabric fabric({"--peer-timeout", "600"});
  const ClusterKey key = load_key(fabric.dir() + "/key");
  Loop loop;
  std::list<control::Client> clients;
  std::optional<Failure> refusal;
  size_t served = 0;
  const control::Client::Handlers handlers{
      .address = [&] { return media::Address{.path = fabric.dir() + "/manager.sock"}; },
      .on_up =
          [&](control::Channel& channel) {
            channel.call(messages::WaitReady{},
                         [&](const control::Outcome& reply) { served += reply.ok(); });
          },
      .channel = {.on_close = [&](const Failure& reason) { refusal = reason; }}};
  while (!refusal && clients.size() < 1100) {
    clients.emplace_back(loop, key, handlers);
    ASSERT_TRUE(loop.run_until([&] { return refusal || served == clients.size(); },
                               Clock::now() + kDeadline));
  }
  ASSERT_TRUE(refusal);
  EXPECT_EQ(refusal->status(), UMA_ERROR_LIMIT);
  EXPECT_TRUE(std::string(refusal->what()).ends_with("its limit of 1046 connections"));
  EXPECT_GE(served, 1024U);
  clients.clear();
  EXPECT_TRUE(eventually([&] { return run_uma({"status"}, fabric.environment()).status == 0; }));
}

TEST(Limit, OnProgramsOfANode) {
  constexpr size_t kPrograms = 4096;
  if (!may_open(3 * kPrograms)) GTEST_SKIP() << kFewDescriptors;
  const Fabric fabric;
  std::vector<Fd> programs(kPrograms);
  for (Fd& socket : programs) {
    socket = connect_unix(fabric.dir() + "/" + program::socket_name(0));
    const program::Hello hello{program::kVersion, program::Hello::kAttach, 0, 0, 1};
    ASSERT_TRUE(send_message(socket.get(), bytes_of(hello)) && readable(socket));
    // Descriptors in flight count against their sender.
    std::array<std::byte, 1024> message{};
    for (int part = 0; part < 2; ++part) {
      std::vector<Fd> files;
      ASSERT_GT(receive_message(socket.get(), message, &files), 0);
    }
  }
  aim_at(fabric.dir(), 0);
  EXPECT_TRUE(refused(uma_init(), UMA_ERROR_LIMIT, "its limit of 4096 programs"));
  programs.clear();
  EXPECT_TRUE(eventually([&] { return fabric.status()["nodes"][0]["programs"] == 0; }));
  EXPECT_NO_THROW(Attached{fabric});
}

TEST(Limit, OnSilentConnectionsToANodeKeepsNoProgramOut) {
  if (!may_open(4096)) GTEST_SKIP() << kFewDescriptors;
  const Fabric fabric;
  std::vector<Fd> visitors(2048);
  for (Fd& socket : visitors) {
    ASSERT_TRUE(eventually([&] {  // the backlog may be full
      socket = connect_unix(fabric.dir() + "/" + program::socket_name(0));
      return static_cast<bool>(socket);
    }));
  }
  EXPECT_NO_THROW(Attached{fabric});
  ASSERT_TRUE(readable(visitors.front()));
  std::array<std::byte, 1> byte{};
  EXPECT_EQ(receive_message(visitors.front().get(), byte), 0);
}

// Allocates until it is refused, and returns the refusal. One free must make room again.
std::string fill(node::Hbm& hbm, bool is_private) {
  node::Block last;
  try {
    for (;;) last = hbm.allocate(0, 1, {}, is_private);
  } catch (const Failure& refusal) {
    EXPECT_EQ(refusal.status(), UMA_ERROR_LIMIT);
    hbm.free(last);
    hbm.recycle(last);
    EXPECT_NO_THROW(hbm.allocate(0, 1, {}, is_private));
    return refusal.what();
  }
}

TEST(Limit, OnAllocationsOfANode) {
  node::Hbm hbm(3, 1, 80 * kGiB, system_random());
  EXPECT_EQ(fill(hbm, false), "node 3 has its limit of 1048576 allocations");
}

TEST(Limit, OnPrivateAllocationsLeavesHalfOfTheDescriptors) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit few{200, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  node::Hbm hbm(3, 1, kGiB, system_random());
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(fill(hbm, true), "node 3 has its limit of 100 private allocations");
}

// The local addresses of a process's listening TCP sockets and its UDP sockets, as /proc has them.
std::vector<std::string> open_addresses(pid_t pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  std::set<std::string> sockets;
  for (const auto& entry : std::filesystem::directory_iterator(folder + "/fd")) {
    std::error_code closed;
    sockets.insert(std::filesystem::read_symlink(entry, closed));
  }
  std::vector<std::string> addresses;
  for (const std::string table : {"/net/tcp", "/net/tcp6", "/net/udp", "/net/udp6"}) {
    std::ifstream lines(folder + table);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
      const bool open = table.starts_with("/net/udp") || fields.at(3) == "0A";
      if (open && sockets.contains("socket:[" + fields.at(9) + "]")) addresses.push_back(fields[1]);
    }
  }
  return addresses;
}

TEST(Listening, IsOnLoopbackUnlessAskedOtherwise) {
  for (const std::string medium : {"shm", "tcp", "ucx"}) {
    if (medium == "ucx" && !std::filesystem::exists(build_path("lib/uma/ucx.so"))) continue;
    const Fabric fabric({"--medium", medium});
    size_t count = 0;
    for (const char* daemon : {"manager", "switch-0", "node-0", "node-1"}) {
      for (const std::string& address : open_addresses(fabric.pid(daemon))) {
        EXPECT_TRUE(address.starts_with("0100007F:")) << medium << ' ' << daemon << ' ' << address;
        ++count;
      }
    }
    EXPECT_EQ(count == 0, medium == "shm");
  }
}

}  // namespace
}  // namespace uma::test
