// Small files, and the command's own messages.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace uma::tools {

// The exit status when `uma` itself has failed.
inline constexpr int kExitFailure = 1;

inline constexpr size_t kMaxFileBytes = 4 * kMiB;

// At most the first kMaxFileBytes. Gives nothing, with errno set, if it cannot be read.
std::optional<std::string> read_file(const std::string& path);
// Readers see the old text or the new, never a part. Throws a Failure.
void write_file(const std::string& path, std::string_view text);

// Writes to standard error, and never fails: the terminal may be gone during a clean-up.
void write_error(std::string_view text);
// One line on standard error: "uma: <sentence>".
void say(std::string_view sentence);

// "1 node", "2 nodes".
std::string counted(size_t count, std::string_view noun);

}  // namespace uma::tools
