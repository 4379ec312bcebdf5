// The instructions that steer and synchronize threads, and the functions that the engine supplies.
#pragma once

#include "ptx/emit/builder.h"

namespace uma::ptx {

Opcodes flow_opcodes();
Opcodes barrier_opcodes();
Opcodes warp_opcodes();

// Each is empty if it has none of that name.
Routine::Builtin find_system_call(std::string_view name);
Routine::Builtin find_math_function(std::string_view name);

// For one lane: the text at a generic address, cut at `most` bytes.
std::string read_string(Warp& warp, unsigned lane, uint64_t address, size_t most);
// Returns how many arguments the format took.
int print_formatted(Warp& warp, unsigned lane, uint64_t format, uint64_t arguments);

}  // namespace uma::ptx
