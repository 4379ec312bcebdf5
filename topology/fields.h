// Takes checked values out of a document. Every function throws Mistake.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "topology/document.h"

namespace uma::topology {

// An object that has no keys but the known ones.
class Fields {
 public:
  Fields(const Value& object, std::span<const std::string_view> known);
  Fields(const Value& object, std::initializer_list<std::string_view> known)
      : Fields(object, std::span(known.begin(), known.size())) {}

  // Null if the key is absent.
  const Value* find(std::string_view key) const;
  const Value& require(std::string_view key) const;

 private:
  const Value& object_;
};

// Throws '"KEY" must be <expected>, not <the value>'.
[[noreturn]] void refuse(const Value& value, std::string_view expected);

const std::vector<Value>& as_list(const Value& value, size_t max_items);
const std::string& as_text(const Value& value, size_t max_bytes);
const std::string& as_choice(const Value& value, std::span<const std::string_view> choices);
bool as_bool(const Value& value);
uint64_t as_whole(const Value& value, uint64_t min, uint64_t max);
uint32_t as_count(const Value& value, uint32_t min, uint32_t max);
double as_number(const Value& value, double min, double max);
uint64_t as_size(const Value& value, uint64_t min, uint64_t max);

}  // namespace uma::topology
