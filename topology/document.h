// JSON as people save it, read into values that remember their place in the file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace uma::topology {

inline constexpr size_t kMaxDocumentBytes = kMiB;
inline constexpr size_t kMaxDocumentDepth = 16;

struct Value {
  enum class Kind { kNull, kScalar, kList, kObject };
  Kind kind = Kind::kNull;
  std::string text;          // A scalar as written, without quotes.
  std::vector<Value> items;  // A list's elements or an object's members.
  std::string key;           // Of the member; a list's elements share it.
  size_t offset = 0;
  size_t key_offset = 0;
};

// What is wrong at one offset of the decoded text.
struct Mistake {
  size_t offset = 0;
  std::string sentence;
};

// UTF-8 with "\n" line ends, from UTF-8 or UTF-16 with any line ends. Throws Mistake.
std::string decode(std::string_view bytes);
// Allows comments and trailing commas, and refuses a repeated key. Throws Mistake, which sends the
// author of a file in another format to `manual_page`.
Value parse_document(std::string text, std::string_view manual_page);
// "LINE:COLUMN", from 1, in characters.
std::string place_of(std::string_view text, size_t offset);

}  // namespace uma::topology
