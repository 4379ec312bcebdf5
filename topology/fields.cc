// The checks, and the sentences for values that fail them.
#include "topology/fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "topology/quantity.h"

namespace uma::topology {
namespace {

std::string describe(const Value& value) {
  if (value.kind == Value::Kind::kScalar) return quote(value.text);
  if (value.kind == Value::Kind::kList) return fmt::format("a list of {}", value.items.size());
  return value.kind == Value::Kind::kObject ? "an object" : "null";
}

std::string subject(const Value& value) {
  return value.key.empty() ? "a topology" : quote(value.key);
}

}  // namespace

Fields::Fields(const Value& object, std::span<const std::string_view> known) : object_(object) {
  if (object.kind != Value::Kind::kObject) refuse(object, "an object in { }");
  for (const Value& member : object.items) {
    if (std::ranges::find(known, member.key) != known.end()) continue;
    throw Mistake{member.key_offset,
                  fmt::format("unknown key {}; {}", quote(member.key), suggest(member.key, known))};
  }
}

const Value* Fields::find(std::string_view key) const {
  const auto member = std::ranges::find(object_.items, key, &Value::key);
  return member == object_.items.end() ? nullptr : &*member;
}

const Value& Fields::require(std::string_view key) const {
  if (const Value* member = find(key)) return *member;
  throw Mistake{object_.offset,
                fmt::format("this entry of {} needs {}", subject(object_), quote(key))};
}

void refuse(const Value& value, std::string_view expected) {
  throw Mistake{value.offset,
                fmt::format("{} must be {}, not {}", subject(value), expected, describe(value))};
}

const std::vector<Value>& as_list(const Value& value, size_t max_items) {
  if (value.kind != Value::Kind::kList || value.items.size() > max_items) {
    refuse(value, fmt::format("a list in [ ] of at most {}", max_items));
  }
  return value.items;
}

const std::string& as_text(const Value& value, size_t max_bytes) {
  const bool printable =
      std::ranges::none_of(value.text, [](unsigned char c) { return c < 0x20 || c == 0x7F; });
  if (value.kind != Value::Kind::kScalar || value.text.size() > max_bytes || !printable) {
    refuse(value, fmt::format("one line of text of at most {} bytes", max_bytes));
  }
  return value.text;
}

const std::string& as_choice(const Value& value, std::span<const std::string_view> choices) {
  if (std::ranges::find(choices, value.text) != choices.end()) return value.text;
  throw Mistake{value.offset, fmt::format("{} cannot be {}; {}", subject(value), describe(value),
                                          suggest(value.text, choices))};
}

bool as_bool(const Value& value) {
  if (value.text != "true" && value.text != "false") refuse(value, "true or false");
  return value.text == "true";
}

uint64_t as_whole(const Value& value, uint64_t min, uint64_t max) {
  const auto number = parse_whole(value.text);
  if (!number || *number < min || *number > max) {
    refuse(value, fmt::format("a whole number from {} to {}", min, max));
  }
  return *number;
}

uint32_t as_count(const Value& value, uint32_t min, uint32_t max) {
  return static_cast<uint32_t>(as_whole(value, min, max));
}

double as_number(const Value& value, double min, double max) {
  const auto number = parse_number(value.text);
  if (!number || *number < min || *number > max) {
    refuse(value, fmt::format("a number from {} to {}", min, max));
  }
  return *number;
}

uint64_t as_size(const Value& value, uint64_t min, uint64_t max) {
  const auto bytes = parse_size(value.text);
  if (!bytes || *bytes < min || *bytes > max) {
    refuse(value, fmt::format(R"(a size from "{}" to "{}")", format_size(min), format_size(max)));
  }
  return *bytes;
}

}  // namespace uma::topology
