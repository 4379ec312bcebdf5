// What new memory holds under `uma run --strict`, unless its call promises zeros.
#pragma once

#include <cstdint>

namespace uma::check {

// A NaN in every floating-point type, and -1 as an integer.
inline constexpr unsigned char kJunk = 0xFF;
// The rest of an allocation is left as it is, and takes no memory until it is used.
inline constexpr uint64_t kMaxJunkBytes = uint64_t{2} << 20;

}  // namespace uma::check
