// At a process's first MPI call, finds the MPI library that it uses and loads the layer for that.
//
// Nothing runs before then, so mpirun, shells and other programs without MPI are left alone.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "compat/mpi/front/library.h"
#include "compat/mpi/plugin.h"

namespace uma::mpi {
namespace {

using Find = decltype(&uma_mpi_find_1);

Find load_plugin(const Family& family, const char* library) {
  const std::string self = object_with(&family).dli_fname;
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
  const char* library = find_library();
  if (library == nullptr) return nullptr;
  if (const Family* family = family_of(library)) return load_plugin(*family, library);
  std::fprintf(stderr,
               "uma: %s has the interface of neither Open MPI nor MPICH, so MPI runs without the "
               "fabric\n",
               library);
  return nullptr;
}

}  // namespace
}  // namespace uma::mpi

// Gives the target of an exported call.
extern "C" [[gnu::used]] void* uma_mpi_bind(const char* name) noexcept {
  static const auto find = uma::mpi::load_layer();
  void* target = find != nullptr ? find(name) : nullptr;
  return target != nullptr ? target : uma::mpi::required_definition(name);
}
