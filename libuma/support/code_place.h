// Where an instruction is in its file, which is what tools/symbols turns into a source line.
#pragma once

#include <span>

#include "protocol/fabric/address.h"

namespace uma::lib {

struct CodeMapping {
  VirtualAddress start;
  VirtualAddress end;
  uint64_t file_offset = 0;  // of `start`

  uint64_t offset_of(VirtualAddress address) const { return file_offset + (address - start); }
};

// Finds the mapping that holds `address`, and writes its file's path, with a final 0, in `path`.
// The path is empty for generated code, or if it does not fit. Returns false without /proc.
//
// It is safe in a signal handler and needs 1 KiB of stack, but takes 20 µs or more: keep the
// result.
bool find_code(VirtualAddress address, CodeMapping& mapping, std::span<char> path);

}  // namespace uma::lib
