// Figures and users' names, as people read them.
#pragma once

#include <string>
#include <string_view>

namespace uma::tools {

// To three digits: "1.50 GiB", "12.3 k", "48.0 µs".
std::string show_bytes(double bytes);
std::string show_count(double count);
std::string show_seconds(double seconds);

// Spells out what a terminal would obey or a reader could not see, as \x1b or \u202e, and cuts it
// to `max_columns` characters. The result is valid UTF-8.
std::string printable(std::string_view text, size_t max_columns = 400);
// The same, for an element or a quoted attribute.
std::string html(std::string_view text, size_t max_columns = 400);

// Characters, not bytes.
size_t columns_of(std::string_view utf8);

}  // namespace uma::tools
