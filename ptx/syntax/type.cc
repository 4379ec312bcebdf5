#include "ptx/syntax/type.h"

#include <unordered_map>

namespace uma::ptx {

std::optional<Type> find_type(std::string_view name) {
  using enum Type::Kind;
  static const auto& types = *new std::unordered_map<std::string_view, Type>{
      {"b8", {kBits, 8}},           {"b16", {kBits, 16}},          {"b32", {kBits, 32}},
      {"b64", {kBits, 64}},         {"b128", {kBits, 128}},        {"u8", {kUnsigned, 8}},
      {"u16", {kUnsigned, 16}},     {"u32", {kUnsigned, 32}},      {"u64", {kUnsigned, 64}},
      {"s8", {kSigned, 8}},         {"s16", {kSigned, 16}},        {"s32", {kSigned, 32}},
      {"s64", {kSigned, 64}},       {"u16x2", {kUnsigned, 16, 2}}, {"s16x2", {kSigned, 16, 2}},
      {"f16", {kFloat, 16}},        {"f16x2", {kFloat, 16, 2}},    {"f32", {kFloat, 32}},
      {"f32x2", {kFloat, 32, 2}},   {"f64", {kFloat, 64}},         {"bf16", {kBfloat, 16}},
      {"bf16x2", {kBfloat, 16, 2}}, {"e4m3", {kE4m3, 8}},          {"e4m3x2", {kE4m3, 8, 2}},
      {"e4m3x4", {kE4m3, 8, 4}},    {"e5m2", {kE5m2, 8}},          {"e5m2x2", {kE5m2, 8, 2}},
      {"e5m2x4", {kE5m2, 8, 4}},    {"tf32", {kTf32, 32}},         {"pred", {kPredicate, 1}}};
  const auto found = types.find(name);
  return found != types.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace uma::ptx
