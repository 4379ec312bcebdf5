// The instructions that access memory, by family.
#pragma once

#include "ptx/emit/builder.h"

namespace uma::ptx {

Opcodes load_store_opcodes();
Opcodes atomic_opcodes();
Opcodes multimem_opcodes();
Opcodes fence_opcodes();
Opcodes mbarrier_opcodes();
Opcodes async_copy_opcodes();

}  // namespace uma::ptx
