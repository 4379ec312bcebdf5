// The exported calls. Each is a jump: to the user's own libnccl if there is one, or else to ours.
//
// This library has another name than libnccl.so.2, so it never stands in for one that a program was
// linked with. But Makefiles often name the toolkit's folder before NCCL's, and then link this one.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/arch/lazy_entries.h"
#include "compat/nccl/entry.h"

namespace uma::nccl {
namespace {

constexpr const char* kUsersLibrary = "libnccl.so.2";

// Where the loader looks for what the program needs. A dlopen from here would miss its run path.
std::vector<std::string> programs_search_path() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(program, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  const Dl_serpath* paths = storage[0].dls_serpath;
  std::vector<std::string> folders(sizes.dls_cnt);
  for (size_t i = 0; i < folders.size(); ++i) folders[i] = paths[i].dls_name;
  return folders;
}

[[noreturn]] void give_up(const std::string& sentence) {
  std::fprintf(stderr, "uma: %s\n", sentence.c_str());
  std::_Exit(127);
}

void* open_users_library() {
  const char* setting = std::getenv("UMA_NCCL");
  if (setting != nullptr && *setting != '\0') {
    if (std::strcmp(setting, "builtin") == 0) return nullptr;
    give_up(std::string("UMA_NCCL is \"") + setting + "\"; it can only be \"builtin\"");
  }
  for (const std::string& folder : programs_search_path()) {
    const std::string path = folder + "/" + kUsersLibrary;
    if (access(path.c_str(), F_OK) != 0) continue;
    if (void* library = dlopen(path.c_str(), RTLD_LAZY)) return library;
    give_up(std::string(dlerror()) + "; set UMA_NCCL=builtin to do without " + path);
  }
  return dlopen(kUsersLibrary, RTLD_LAZY);
}

void* find_call(const char* name) {
  static void* const users = open_users_library();
  if (users != nullptr) {
    if (void* call = dlsym(users, name)) return call;
    give_up(std::string("the program calls ") + name + ", which the " + kUsersLibrary +
            " in its search path lacks; set UMA_NCCL=builtin to do without that library");
  }
  for (const auto entries :
       {communicator_entries(), operation_entries(), memory_entries(), library_entries()}) {
    for (const Entry& entry : entries) {
      if (std::strcmp(entry.name, name) == 0) return entry.function;
    }
  }
  give_up(std::string(name) + " is exported and not defined");
}

}  // namespace
}  // namespace uma::nccl

extern "C" [[gnu::used]] void* uma_nccl_bind(const char* name) noexcept {
  return uma::nccl::find_call(name);
}

asm(UMA_LAZY_ENTRIES(uma_nccl_bind) R"(
  .macro calls names:vararg
  .irp name, \names
  entry nccl\name
  .endr
  .endm

  calls GetVersion, GetErrorString, GetLastError, GetUniqueId
  calls CommInitRank, CommInitRankConfig, CommInitRankScalable, CommInitAll, CommSplit, CommShrink
  calls CommFinalize, CommDestroy, CommAbort, CommRevoke
  calls CommGetAsyncError, CommCount, CommCuDevice, CommUserRank
  calls MemAlloc, MemFree, CommRegister, CommDeregister, CommWindowRegister, CommWindowDeregister
  calls AllReduce, Reduce, ReduceScatter, Broadcast, Bcast, AllGather, AlltoAll, Gather, Scatter
  calls Send, Recv, RedOpCreatePreMulSum, RedOpDestroy, GroupStart, GroupEnd, GroupSimulateEnd
  .popsection
)");
