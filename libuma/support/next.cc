// Finds the functions that libuma wraps.
#include "libuma/support/next.h"

#include <dlfcn.h>

#include <cerrno>

namespace uma::lib {
namespace {

constinit std::array<std::atomic<void*>, kWrappedNames.size()> definitions{};

// If libc comes before libuma in the search order, nothing is wrapped and no definition follows.
void* look_up(const char* name) {
  const int saved_errno = errno;
  void* found = dlsym(RTLD_NEXT, name);
  if (found == nullptr) found = dlsym(RTLD_DEFAULT, name);
  errno = saved_errno;
  return found;
}

[[gnu::constructor]] void look_up_all() {
  for (size_t index = 0; index < definitions.size(); ++index) next_definition(index);
}

}  // namespace

void* next_definition(size_t index) {
  void* found = definitions[index].load(std::memory_order_relaxed);
  if (found == nullptr) {
    found = look_up(kWrappedNames[index]);
    definitions[index].store(found, std::memory_order_relaxed);
  }
  return found;
}

// AddressSanitizer refuses to start behind a preloaded library, lest that hide its malloc. libuma
// does not, and passes on every call that it wraps.
UMA_WRAPPER(const char*, __asan_default_options) { return "verify_asan_link_order=0"; }

}  // namespace uma::lib
