// Makes each node a host of its own to a CUDA program, which picks its GPU by its place there.
//
// It is built without mpi.h, and serves either family: a handle of both fits an integer register.
#include <uma/fabric.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "compat/mpi/front/library.h"

namespace uma::mpi {
namespace {

using Handle = uintptr_t;

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(required_definition(name))(arguments...);
}

// Null if the split is to stay as the library made it.
const Family* family_to_serve() {
  const char* setting = std::getenv("UMA_MPI");
  for (const char* overriding : {"off", "shared"}) {
    if (setting != nullptr && std::strcmp(setting, overriding) == 0) return nullptr;
  }
  const char* library = find_library();
  return library != nullptr ? family_of(library) : nullptr;
}

// Ranks without CUDA stay together. So do those without a fabric, who hear of that from CUDA.
int host_color() {
  void* cuda = dlopen("libuma_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (cuda == nullptr) return 0;
  dlclose(cuda);
  uma_probe_info probe{.size = sizeof probe};
  return uma_probe(&probe) == UMA_OK ? 1 + probe.node : 0;
}

// Every rank of the host takes part, since none knows whether the others use CUDA.
int split_by_node(const Family& family, void* part) {
  Handle host = 0;
  std::memcpy(&host, part, family.handle_bytes);
  const int code = call("PMPI_Comm_split", host, host_color(), 0, part);
  call("PMPI_Comm_free", &host);
  return code;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): MPI's name.
extern "C" [[gnu::visibility("default")]] int MPI_Comm_split_type(Handle comm, int type, int key,
                                                                  Handle info, void* part) {
  const int code = call("MPI_Comm_split_type", comm, type, key, info, part);
  const Family* family = family_to_serve();
  if (code != 0 || family == nullptr || type != family->comm_type_shared) return code;
  int is_inter = 0;
  call("PMPI_Comm_test_inter", comm, &is_inter);
  return is_inter != 0 ? code : split_by_node(*family, part);
}

}  // namespace uma::mpi
