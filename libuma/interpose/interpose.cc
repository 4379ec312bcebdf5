// uma_interpose: points the import slots of loaded objects at the wrappers.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <uma/interpose.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/arch/cpu.h"
#include "libuma/support/error.h"
#include "libuma/support/lock.h"
#include "libuma/support/next.h"
#include "libuma/trap/handler.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

using Wrappers = std::unordered_map<std::string_view, void*>;

struct CloseObject {
  void operator()(void* handle) const { dlclose(handle); }
};
using LoadedObject = std::unique_ptr<void, CloseObject>;

// Waits for a load in another thread to end, and keeps the object from being unloaded.
LoadedObject pin(const char* path) { return LoadedObject(dlopen(path, RTLD_LAZY | RTLD_NOLOAD)); }

// Without those that the dynamic linker already prefers.
Wrappers find_wrappers() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&find_wrappers), &self);
  const LoadedObject library = pin(self.dli_fname);
  Wrappers wrappers;
  for (const char* name : kWrappedNames) {
    void* wrapper = dlsym(library.get(), name);
    if (wrapper != nullptr && wrapper != dlsym(RTLD_DEFAULT, name)) wrappers[name] = wrapper;
  }
  return wrappers;
}

struct Object {
  std::string path;
  uintptr_t bias = 0;
  // The pages that the dynamic linker made read-only after it had filled them.
  uintptr_t sealed_begin = 0;
  uintptr_t sealed_end = 0;
};

Object describe(const dl_phdr_info& info) {
  Object object{info.dlpi_name, info.dlpi_addr};
  for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    object.sealed_begin = (object.bias + segment.p_vaddr) & ~(kPageBytes - 1);
    object.sealed_end = (object.bias + segment.p_vaddr + segment.p_memsz) & ~(kPageBytes - 1);
  }
  return object;
}

std::vector<Object> loaded_objects() {
  std::vector<Object> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) noexcept {
        static_cast<std::vector<Object>*>(list)->push_back(describe(*info));
        return 0;
      },
      &objects);
  return objects;
}

uint64_t loads_so_far() {
  uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* count) {
        *static_cast<uint64_t*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

uintptr_t dynamic_value(const link_map& map, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// The dynamic linker adds the bias to these in place, unless the section is read-only.
template <class T>
const T* dynamic_table(const link_map& map, Elf64_Sxword tag) {
  const uintptr_t value = dynamic_value(map, tag);
  return reinterpret_cast<const T*>(value != 0 && value < map.l_addr ? map.l_addr + value : value);
}

bool store(const Object& object, uintptr_t address, void* wrapper) {
  const std::atomic_ref slot(*reinterpret_cast<void**>(address));
  if (slot.load() == wrapper) return true;
  const bool sealed = address >= object.sealed_begin && address < object.sealed_end;
  void* page = reinterpret_cast<void*>(address & ~(kPageBytes - 1));
  // Held over no call to the dynamic linker, whose lock a caller in a constructor has already.
  static constinit Lock unsealing;
  unsealing.lock();
  const bool writable = !sealed || mprotect(page, kPageBytes, PROT_READ | PROT_WRITE) == 0;
  if (writable) slot.store(wrapper);
  if (writable && sealed) mprotect(page, kPageBytes, PROT_READ);
  unsealing.unlock();
  return writable;
}

uma_status redirect(const Object& object, const Wrappers& wrappers) {
  const LoadedObject pinned = pin(object.path.empty() ? nullptr : object.path.c_str());
  link_map* map = nullptr;
  if (!pinned || dlinfo(pinned.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0 ||
      map->l_addr != object.bias) {
    return UMA_OK;  // it has been unloaded
  }
  const auto* symbols = dynamic_table<Elf64_Sym>(*map, DT_SYMTAB);
  const auto* names = dynamic_table<char>(*map, DT_STRTAB);
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const size_t count = dynamic_value(*map, size) / sizeof(Elf64_Rela);
    for (const Elf64_Rela& entry : std::span(dynamic_table<Elf64_Rela>(*map, table), count)) {
      if (!arch::is_import_slot(ELF64_R_TYPE(entry.r_info))) continue;
      const char* name = names + symbols[ELF64_R_SYM(entry.r_info)].st_name;
      const auto wrapper = wrappers.find(name);
      if (wrapper != wrappers.end() &&
          !store(object, object.bias + entry.r_offset, wrapper->second)) {
        return fail(UMA_ERROR_SYSTEM, "cannot wrap %s in \"%s\": %s; preload libuma with `uma run`",
                    name, object.path.c_str(), std::strerror(errno));
      }
    }
  }
  return UMA_OK;
}

uma_status interpose() {
  static constinit std::atomic<uint64_t> loads_covered{0};
  const uint64_t loads = loads_so_far();
  if (loads == loads_covered) return UMA_OK;
  if (const Wrappers wrappers = find_wrappers(); wrappers.contains("sigaction")) {
    for (const Object& object : loaded_objects()) UMA_TRY(redirect(object, wrappers));
    // Their constructors ran before this, and UCX's installs handlers.
    if (window_end != 0) install_fault_handler();
  }
  loads_covered = loads;
  return UMA_OK;
}

}  // namespace
}  // namespace uma::lib

uma_status uma_interpose() {
  try {
    return uma::lib::interpose();
  } catch (const std::bad_alloc&) {
    return uma::lib::fail(UMA_ERROR_OUT_OF_MEMORY, "uma_interpose: the process is out of memory");
  }
}
