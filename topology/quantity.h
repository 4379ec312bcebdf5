// Numbers with units and names, as people type them in files and on command lines.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/quantity.h"

namespace uma {

// Exact, in the largest unit that divides it: "192 GiB".
std::string format_size(uint64_t bytes);

// A user's text, shortened and without control characters, in double quotes.
std::string quote(std::string_view text);
// 'did you mean "x"?' if a choice is near `word`, or else a list of the choices.
std::string suggest(std::string_view word, std::span<const std::string_view> choices);

}  // namespace uma
