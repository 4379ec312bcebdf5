// Gives each emulated node a host name of its own, "HOST-nodeN", in place of libc's.
//
// CUDA programs compare host names to learn which ranks share a node's GPUs.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <uma/fabric.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

namespace {

constexpr size_t kMaxLabelBytes = 48;

int real_uname(utsname* names) { return static_cast<int>(syscall(SYS_uname, names)); }

// Programs cut a host's name at its first dot, so the node comes before that.
std::string prefix_for(const utsname& real) {
  return std::string(real.nodename, std::min(std::strcspn(real.nodename, "."), kMaxLabelBytes)) +
         "-node";
}

// It is -1 with no fabric, and while libuma itself is asking.
int own_node() {
  static constinit std::atomic<int> known{-1};
  static constinit thread_local bool is_probing = false;
  if (known >= 0 || is_probing) return known;
  const int error = errno;
  is_probing = true;
  uma_probe_info probe{sizeof probe};
  if (uma_probe(&probe) == UMA_OK) known = probe.node;
  is_probing = false;
  errno = error;
  return known;
}

// The name of one of this host's nodes stands for the host. `real` keeps the result.
const char* resolvable(const char* name, utsname& real) {
  if (name == nullptr || real_uname(&real) != 0) return name;
  const std::string prefix = prefix_for(real);
  if (std::strncmp(name, prefix.c_str(), prefix.size()) != 0) return name;
  const char* number = name + prefix.size();
  return *number != '\0' && number[std::strspn(number, "0123456789")] == '\0' ? real.nodename
                                                                              : name;
}

template <class Function>
Function* from_libc(const char* name) {
  // It is not RTLD_NEXT, because libc may have been loaded before this library.
  static void* const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(libc, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
extern "C" {

UMA_API int uname(utsname* names) noexcept {
  if (real_uname(names) != 0) return -1;
  if (const int node = own_node(); node >= 0)
    std::snprintf(names->nodename, sizeof names->nodename, "%s%d", prefix_for(*names).c_str(),
                  node);
  return 0;
}

UMA_API int gethostname(char* name, size_t bytes) noexcept {
  utsname names{};
  if (uname(&names) != 0) return -1;
  const size_t needed = std::strlen(names.nodename) + 1;
  std::memcpy(name, names.nodename, std::min(needed, bytes));
  if (needed <= bytes) return 0;
  errno = ENAMETOOLONG;
  return -1;
}

UMA_API int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                        addrinfo** found) {
  utsname real{};
  return from_libc<decltype(getaddrinfo)>("getaddrinfo")(resolvable(name, real), service, hints,
                                                         found);
}

UMA_API hostent* gethostbyname(const char* name) {
  utsname real{};
  return from_libc<decltype(gethostbyname)>("gethostbyname")(resolvable(name, real));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
