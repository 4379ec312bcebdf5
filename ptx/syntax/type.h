// PTX's types, as instructions and declarations name them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace uma::ptx {

struct Type {
  enum Kind : uint8_t {
    kBits,
    kUnsigned,
    kSigned,
    kFloat,
    kBfloat,
    kE4m3,
    kE5m2,
    kTf32,
    kPredicate
  };

  Kind kind = kBits;
  uint8_t bits = 32;  // of one element
  uint8_t count = 1;  // of the elements that are packed together, as in f16x2

  constexpr unsigned bytes() const { return bits * count / 8; }
  constexpr bool is_integer() const { return kind <= kSigned; }
  constexpr bool is_signed() const { return kind == kSigned; }
  // f16 or bf16, packed or not.
  constexpr bool is_half() const { return (kind == kFloat || kind == kBfloat) && bits == 16; }
  constexpr Type element() const { return {kind, bits}; }

  bool operator==(const Type&) const = default;
};

inline constexpr Type kB32{Type::kBits, 32};
inline constexpr Type kB64{Type::kBits, 64};
inline constexpr Type kF32{Type::kFloat, 32};
inline constexpr Type kF64{Type::kFloat, 64};
inline constexpr Type kPredicate{Type::kPredicate, 1};

// `name` has no dot.
std::optional<Type> find_type(std::string_view name);

}  // namespace uma::ptx
