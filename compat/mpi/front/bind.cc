// At a process's first MPI call, finds the MPI library that it uses and loads the layer for that.
//
// Nothing runs before then, so mpirun, shells and other programs without MPI are left alone.
#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "compat/mpi/plugin.h"

namespace {

using Find = decltype(&uma_mpi_find_1);

struct Family {
  const char* sign;  // a symbol that the family's mpi.h refers to, and no other's
  const char* plugin;
  const char* name;
};

constexpr Family kFamilies[] = {
    {"ompi_mpi_comm_world", "mpi-openmpi.so", "Open MPI"},
    {"MPIR_Dup_fn", "mpi-mpich.so", "MPICH"},
};

Dl_info object_with(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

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

// What the program would have called without this library. Python loads its MPI into a scope of its
// own, which RTLD_NEXT does not search.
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

Find load_plugin(const Family& family, const char* library) {
  const std::string self = object_with(kFamilies).dli_fname;
  const std::string path = self.substr(0, self.rfind('/') + 1) + "uma/" + family.plugin;
  // The plug-in names no MPI library: it takes its symbols from the one that is loaded.
  dlopen(library, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* plugin = dlopen(path.c_str(), RTLD_NOW);
  void* find = plugin != nullptr ? dlsym(plugin, "uma_mpi_find_1") : nullptr;
  if (find != nullptr) return reinterpret_cast<Find>(find);
  std::fprintf(stderr,
               "uma: libuma_mpi cannot serve %s: %s; build UMA with this %s's headers installed, "
               "or set UMA_MPI=off\n",
               library, dlerror(), family.name);
  std::_Exit(1);
}

Find load_layer() {
  const char* setting = std::getenv("UMA_MPI");
  if (setting != nullptr && std::strcmp(setting, "off") == 0) return nullptr;
  // The one-process stand-ins that some solvers ship have no profiling interface, and no peers.
  const void* init = next_definition("PMPI_Init");
  if (init == nullptr) return nullptr;
  const char* library = object_with(init).dli_fname;
  void* object = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  for (const Family& family : kFamilies) {
    if (dlsym(object, family.sign) != nullptr) return load_plugin(family, library);
  }
  std::fprintf(stderr,
               "uma: %s has the interface of neither Open MPI nor MPICH, so MPI runs without the "
               "fabric\n",
               library);
  return nullptr;
}

}  // namespace

// Gives the target of an exported call.
extern "C" [[gnu::used]] void* uma_mpi_bind(const char* name) noexcept {
  static const Find find = load_layer();
  void* target = find != nullptr ? find(name) : nullptr;
  if (target == nullptr) target = next_definition(name);
  if (target != nullptr) return target;
  std::fprintf(stderr, "uma: the program calls %s, which none of its libraries defines\n", name);
  std::_Exit(127);
}
