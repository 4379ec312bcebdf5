// Reads ELF symbols and DWARF with libdw.
#include "tools/symbols/symbolizer.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <tuple>
#include <vector>

#include "base/fd.h"

namespace uma::tools {
namespace {

// Each holds a file open.
constexpr size_t kMaxModules = 128;

// Changes when a file is built again. It is empty for what is not a regular file.
using Version = std::optional<std::tuple<dev_t, ino_t, off_t, time_t, long>>;

Version version_of(const Fd& file) {
  struct stat info{};
  if (fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return {{info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec}};
}

template <class T>
using Allocated = std::unique_ptr<T, decltype([](T* memory) { std::free(memory); })>;

const char* text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

std::string path_in(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  const char* folder = text_of(unit, DW_AT_comp_dir);
  return (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
}

// Adds the inlined calls that hold the address, outermost first. The search looks into namespaces,
// classes and other functions too, since a lambda's code is described inside its maker's.
bool find_calls(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& calls,
                unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 256;
  Dwarf_Die die;
  if (depth > kMaxDepth || dwarf_child(&parent, &die) != 0) return false;
  do {
    const bool holds = dwarf_haspc(&die, address) == 1;
    if (holds && dwarf_tag(&die) == DW_TAG_inlined_subroutine) calls.push_back(die);
    if (find_calls(die, address, calls, depth + 1) || holds) return true;
  } while (dwarf_siblingof(&die, &die) == 0);
  return false;
}

// `source` comes with the function of the symbol table, which is the outermost.
void find_line(Dwarf_Die& unit, Dwarf_Addr address, SourceLine& source) {
  Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
  Dwarf_Files* files = nullptr;
  if (line == nullptr || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  source.file = path_in(unit, dwarf_linesrc(line, nullptr, nullptr));
  dwarf_lineno(line, &source.line);
  dwarf_linecol(line, &source.column);

  std::vector<Dwarf_Die> calls;
  find_calls(unit, address, calls);
  for (; !calls.empty() && is_library_header(source.file); calls.pop_back()) {
    const Dwarf_Word file = number_of(calls.back(), DW_AT_call_file);
    source.file = path_in(unit, dwarf_filesrc(files, file, nullptr, nullptr));
    source.line = static_cast<int>(number_of(calls.back(), DW_AT_call_line));
    source.column = static_cast<int>(number_of(calls.back(), DW_AT_call_column));
  }
  if (calls.empty()) return;
  const char* name = text_of(calls.back(), DW_AT_linkage_name);
  source.function = demangled(name != nullptr ? name : text_of(calls.back(), DW_AT_name));
}

}  // namespace

std::string demangled(const char* name) {
  if (name == nullptr) return {};
  if (!std::string_view(name).starts_with("_Z")) return name;
  const Allocated<char> plain(abi::__cxa_demangle(name, nullptr, nullptr, nullptr));
  return plain ? plain.get() : name;
}

bool is_library_header(std::string_view file) {
  constexpr std::array kFolders{
      "/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/",
      // UMA's, as they are installed and in its sources.
      "/include/uma/", "/uma/cuda/include/", "/compat/cuda/include/",
      // CCCL's. A project of the user's may well have an include/cuda/ of its own.
      "/cccl/headers/", "/libcudacxx/include/", "/cuda/std/", "/cuda/__", "/cub/cub/",
      "/thrust/thrust/"};
  return std::ranges::any_of(kFolders, [&](auto folder) { return file.find(folder) != file.npos; });
}

class Symbolizer::Module {
 public:
  Module(const std::string& path, const Fd& place) : version_(version_of(place)) {
    if (!session_ || !version_) return;
    Fd file(open(fmt::format("/proc/self/fd/{}", place.get()).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return;
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), file.get(), 0, true);
    if (module_ != nullptr) file.release();
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  const Version& version() const { return version_; }

  SourceLine find(uint64_t offset) const {
    const std::optional<Dwarf_Addr> address = address_of(offset);
    if (!address) return {};
    SourceLine source{.function = demangled(dwfl_module_addrname(module_, *address))};
    // Clang writes no table of the units' addresses, so each is asked.
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
      if (dwarf_haspc(unit, *address - bias) != 1) continue;
      find_line(*unit, *address - bias, source);
      break;
    }
    return source;
  }

 private:
  // The standard search would also ask the servers in DEBUGINFOD_URLS.
  static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_build_id_find_debuginfo};

  std::optional<Dwarf_Addr> address_of(uint64_t offset) const {
    Dwarf_Addr bias = 0;
    Elf* elf = module_ != nullptr ? dwfl_module_getelf(module_, &bias) : nullptr;
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
      if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
        return offset - segment.p_offset + segment.p_vaddr + bias;
      }
    }
    return std::nullopt;
  }

  Version version_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{dwfl_begin(&kCallbacks), dwfl_end};
  Dwfl_Module* module_ = nullptr;
};

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

SourceLine Symbolizer::find(const std::string& module, uint64_t offset) {
  // The path came from a program, and opening a pipe or a device can wait, or set something off.
  const Fd place(open(module.c_str(), O_PATH | O_CLOEXEC));
  if (modules_.size() >= kMaxModules && !modules_.contains(module)) modules_.clear();
  std::unique_ptr<Module>& opened = modules_[module];
  if (!opened || opened->version() != version_of(place)) {
    opened = std::make_unique<Module>(module, place);
  }
  return opened->find(offset);
}

std::string describe(const SourceLine& source, const std::string& module, uint64_t offset) {
  const std::string place = source.file.empty() ? fmt::format("{}+{:#x}", module, offset)
                                                : fmt::format("{}:{}", source.file, source.line);
  return source.function.empty() ? place : fmt::format("{} ({})", source.function, place);
}

}  // namespace uma::tools
