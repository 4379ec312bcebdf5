// Turns a place in a program's or library's file into its function and source line.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace uma::tools {

// Each part is empty or 0 if it is not known. The text is the user's, and may hold any byte.
struct SourceLine {
  std::string function;  // demangled
  std::string file;
  int line = 0;
  int column = 0;
};

// "sum (/src/a.c:12)", or without debug information "sum (/bin/a+0x11f0)" or "/bin/a+0x11f0".
std::string describe(const SourceLine& source, const std::string& module, uint64_t offset);

// The name itself if it is not mangled, and empty for null.
std::string demangled(const char* name);
// Whether the source file is the system's, UMA's or CCCL's, where a user has nothing to fix.
bool is_library_header(std::string_view file);

// It keeps the files that it has opened, and asks no server for debug information.
class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();

  // `offset` counts from the start of the file; for a return address, give one less. Code inlined
  // from the system's or UMA's headers counts as the line that called it.
  SourceLine find(const std::string& module, uint64_t offset);

 private:
  class Module;
  std::map<std::string, std::unique_ptr<Module>> modules_;
};

}  // namespace uma::tools
