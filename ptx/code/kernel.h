// A kernel that is ready to be launched.
#pragma once

#include "ptx/syntax/module.h"

namespace uma::ptx {

struct Routine;

struct Kernel {
  struct Parameter {
    uint32_t offset;
    uint32_t bytes;
  };

  const Module* module = nullptr;
  const Function* function = nullptr;
  std::string name;  // demangled, without its parameters
  std::vector<Parameter> parameters;
  uint32_t parameter_bytes = 0;
  uint32_t shared_bytes = 0;  // of its own variables and those of all that it may call

  // For the engine.
  Routine* routine = nullptr;
  uint32_t dynamic_shared_offset = 0;
  std::vector<uint32_t> shared_offsets;  // by the program's number for the variable
};

}  // namespace uma::ptx
