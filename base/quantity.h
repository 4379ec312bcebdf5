// Reads numbers with units, as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace uma {

// Each takes a number that is not negative, and gives nothing for any other text.

// "12", "12.0" or "0x2000_0000".
std::optional<uint64_t> parse_whole(std::string_view text);
// "0.05" or "5%".
std::optional<double> parse_number(std::string_view text);
// "4096", "192GB" or "1.5 TiB". As on memory data sheets, GB and GiB both mean 2^30 bytes.
std::optional<uint64_t> parse_size(std::string_view text);
// "350ns", "1.5 s" or "2min", in nanoseconds. A bare number counts `bare_ns`, unless that is 0.
std::optional<double> parse_nanoseconds(std::string_view text, double bare_ns);
// "900GB/s" or "800 Gbit/s", in bytes a second. As on link data sheets, G means 10^9.
std::optional<double> parse_bandwidth(std::string_view text);

std::string lower(std::string_view text);

}  // namespace uma
