#include "compat/mpi/front/library.h"

#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace uma::mpi {
namespace {

constexpr Family kFamilies[] = {
    {"ompi_mpi_comm_world", "mpi-openmpi.so", "Open MPI", sizeof(void*), 0},
    {"MPIR_Dup_fn", "mpi-mpich.so", "MPICH", sizeof(int), 1},
};

std::vector<std::string> objects_loaded_after(const Dl_info& first) {
  std::vector<std::string> paths;
  const auto note = [](dl_phdr_info* object, size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &paths);
  auto later = paths.begin();
  while (later != paths.end() && *later++ != first.dli_fname) {
  }
  return {later, paths.end()};
}

}  // namespace

Dl_info object_with(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

// Python loads its MPI into a scope of its own, which RTLD_NEXT does not search.
void* next_definition(const char* name) {
  if (void* symbol = dlsym(RTLD_NEXT, name)) return symbol;
  const Dl_info self = object_with(kFamilies);
  for (const std::string& path : objects_loaded_after(self)) {
    void* object = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (object == nullptr) continue;
    void* symbol = dlsym(object, name);
    if (symbol != nullptr && object_with(symbol).dli_fbase != self.dli_fbase) return symbol;
    dlclose(object);
  }
  return nullptr;
}

void* required_definition(const char* name) {
  if (void* target = next_definition(name)) return target;
  std::fprintf(stderr, "uma: the program calls %s, which none of its libraries defines\n", name);
  std::_Exit(127);
}

const char* find_library() {
  const void* init = next_definition("PMPI_Init");
  return init != nullptr ? object_with(init).dli_fname : nullptr;
}

const Family* family_of(const char* library) {
  void* object = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  for (const Family& family : kFamilies) {
    if (dlsym(object, family.sign) != nullptr) return &family;
  }
  return nullptr;
}

}  // namespace uma::mpi
