// What a program or library is linked with.
#pragma once

#include <string>
#include <string_view>

namespace uma::tools {

// Whether the file defines or needs that symbol; a weak mention does not count. False for anything
// but an ELF file.
bool has_dynamic_symbol(const std::string& path, std::string_view name);

}  // namespace uma::tools
