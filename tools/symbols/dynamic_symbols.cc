// Reads the dynamic symbol table with libelf. Stripped files keep theirs.
#include "tools/symbols/dynamic_symbols.h"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

#include "base/fd.h"

namespace uma::tools {

bool has_dynamic_symbol(const std::string& path, std::string_view name) {
  elf_version(EV_CURRENT);
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section != nullptr;
       section = elf_nextscn(elf.get(), section)) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      const char* own = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (own != nullptr && own == name) return GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
    }
  }
  return false;
}

}  // namespace uma::tools
