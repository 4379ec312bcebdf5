// What each rank of cuda_watched does.
#pragma once

namespace uma::test {

inline constexpr unsigned kStoredWords = 8192;
inline constexpr unsigned kLoadedWords = 1024;
inline constexpr unsigned kFlagValue = 24301;

}  // namespace uma::test
