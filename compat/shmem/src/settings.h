// The environment variables that OpenSHMEM defines.
#pragma once

#include <cstddef>
#include <optional>

namespace uma::shmem {

inline constexpr size_t kDefaultHeapBytes = size_t{1} << 30;

bool is_debugging();
// Under `uma run --strict`.
bool is_strict();
// Empty if it is not set. Throws a Failure if it is no size.
std::optional<size_t> wanted_heap_bytes();
// What SHMEM_VERSION and SHMEM_INFO ask for.
void print_introduction(size_t heap_bytes);

}  // namespace uma::shmem
