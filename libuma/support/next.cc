// Finds the functions that libuma wraps.
#include "libuma/support/next.h"

#include <dlfcn.h>

#include <cerrno>

namespace uma::lib {
namespace {

constinit std::array<std::atomic<void*>, kWrappedNames.size()> definitions{};

// Stands for a function that this libc is too old for.
long missing_function() {
  errno = ENOSYS;
  return -1;
}

bool is_in_libuma(const void* function) {
  Dl_info its{};
  Dl_info own{};
  return dladdr(function, &its) != 0 && dladdr(&definitions, &own) != 0 &&
         its.dli_fbase == own.dli_fbase;
}

// Before glibc 2.36, dlsym gives the oldest version, and these have changed since.
const char* current_version(std::string_view name) {
  if (name == "timer_create") return "GLIBC_2.3.3";
  return name.starts_with("pthread_cond_") && name != "pthread_cond_clockwait" ? "GLIBC_2.3.2"
                                                                               : nullptr;
}

// If libc comes before libuma in the search order, nothing is wrapped and no definition follows.
void* look_up(const char* name) {
  const int saved_errno = errno;
  void* found = dlsym(RTLD_NEXT, name);
  const char* version = current_version(name);
  if (found == nullptr) {
    found = dlsym(RTLD_DEFAULT, name);
    if (found == nullptr || is_in_libuma(found)) found = reinterpret_cast<void*>(missing_function);
  } else if (version != nullptr && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5")) {
    found = dlvsym(RTLD_NEXT, name, version);
  }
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
