#include "libuma/order/forward.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace uma::order {
namespace {

struct Module {
  const void* code;
  const char* path = nullptr;
  int age = 0;  // how many were loaded before it
};

// dladdr would also search the module's symbols, which takes long in a large one.
Module module_of(const void* code) {
  Module found{code};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* argument) {
        Module& wanted = *static_cast<Module*>(argument);
        for (int i = 0; i < module->dlpi_phnum; ++i) {
          const auto& segment = module->dlpi_phdr[i];
          const uintptr_t offset =
              reinterpret_cast<uintptr_t>(wanted.code) - module->dlpi_addr - segment.p_vaddr;
          if (segment.p_type != PT_LOAD || offset >= segment.p_memsz) continue;
          wanted.path = module->dlpi_name;
          return 1;
        }
        ++wanted.age;
        return 0;
      },
      &found);
  return found;
}

// A library that came with dlopen, as MPI does in Python, is found only through its user.
void* find_for(const char* name, const void* caller) {
  const char* path = module_of(caller).path;
  void* user = path != nullptr && *path != 0 ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* found = user != nullptr ? dlsym(user, name) : nullptr;
  const bool is_own = module_of(found).path == module_of(reinterpret_cast<void*>(find_for)).path;
  return is_own ? nullptr : found;
}

}  // namespace

// Python's packages bring several copies of one library. A module whose own copy was loaded before
// the global one has bound its other calls to that.
Function find_next(const char* name, const void* caller) {
  void* next = dlsym(RTLD_NEXT, name);
  if (caller != nullptr) {
    void* local = find_for(name, caller);
    if (next == nullptr || (local != nullptr && module_of(local).age < module_of(next).age))
      next = local;
  }
  if (next == nullptr) {
    std::fprintf(stderr, "uma: %s was called, but no library that defines it is loaded\n", name);
    std::abort();
  }
  return reinterpret_cast<Function>(next);
}

}  // namespace uma::order
