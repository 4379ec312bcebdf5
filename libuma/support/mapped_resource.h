// Memory for std::pmr pools that a signal handler uses, and that therefore cannot call malloc.
#pragma once

#include <memory_resource>

namespace uma::lib {

// Each allocation is a mapping of its own.
std::pmr::memory_resource* mapped_resource();

}  // namespace uma::lib
