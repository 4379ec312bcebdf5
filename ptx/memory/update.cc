#include "ptx/memory/update.h"

#include <cstring>

#include "ptx/alu/float_steps.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

template <class T>
T combine_floats(Operation operation, T old, T operand) {
  return operation == Operation::kAdd   ? old + operand
         : operation == Operation::kMin ? std::fmin(old, operand)
                                        : std::fmax(old, operand);
}

uint64_t update_floats(Operation operation, Type type, uint64_t old, uint64_t operand) {
  if (type == kF64) {
    return std::bit_cast<uint64_t>(
        combine_floats(operation, std::bit_cast<double>(old), std::bit_cast<double>(operand)));
  }
  if (type == kF32) {
    const auto value = [](uint64_t bits) {
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    };
    return std::bit_cast<uint32_t>(
        canonical(combine_floats(operation, value(old), value(operand))));
  }
  const auto widen = type.kind == Type::kBfloat ? widen_bfloat : widen_half;
  const auto narrow = type.kind == Type::kBfloat ? narrow_to_bfloat : narrow_to_half;
  uint64_t result = 0;
  for (unsigned shift = 0; shift < 8 * type.bytes(); shift += 16)
    result |= narrow(combine_floats(operation, widen(old >> shift), widen(operand >> shift)))
              << shift;
  return result;
}

// What changes nothing writes nothing, so a wait does not take the cache line from its writer.
template <class T>
[[gnu::flatten]] bool update_words(const Update update, const DirectWords words) {
  bool has_changed = false;
  for (const size_t lane : EachLane{words.lanes}) {
    const auto item_of = [lane](const std::byte* items) {
      T item;
      std::memcpy(&item, items + lane * sizeof item, sizeof item);
      return item;
    };
    const T expected =
        update.operation == Operation::kCompareExchange ? item_of(words.expected) : 0;
    T* word = reinterpret_cast<T*>(words.places[lane]);
    T seen{};
    if constexpr (sizeof(T) == 16) {
      seen = __sync_val_compare_and_swap(word, 0, 0);
    } else {
      seen = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    }
    T old;
    T fresh;
    do {
      old = seen;
      fresh = static_cast<T>(update.apply(old, item_of(words.operands), expected));
      if (words.is_shared) {
        *word = fresh;
      } else if (fresh != old) {
        seen = __sync_val_compare_and_swap(word, old, fresh);
      }
    } while (seen != old);
    has_changed = has_changed || fresh != old;
    std::memcpy(words.olds + lane * sizeof old, &old, sizeof old);
  }
  return has_changed;
}

}  // namespace

Update::Update(Builder& b, Type its_type)
    : operation(static_cast<Operation>(
          b.choose({"add", "and", "or", "xor", "min", "max", "exch", "cas", "inc", "dec"}))),
      type(its_type) {
  using enum Operation;
  b.take("noftz");
  const bool is_arithmetic = operation == kAdd || operation == kMin || operation == kMax;
  const bool moves_bits = operation == kExchange || operation == kCompareExchange;
  const bool suits = type.is_integer() ? type.count == 1 && (type.bits <= 64 || moves_bits)
                                       : is_arithmetic && type.bytes() <= (type.count > 1 ? 4 : 8);
  if (!suits || type.kind == Type::kTf32 || type == kPredicate) b.fail_unimplemented();
}

check::Operation Update::recorded() const {
  if (!type.is_integer() || type.bits > 64) return check::Operation::kOther;
  return operation == Operation::kAdd        ? check::Operation::kAdd
         : operation == Operation::kOr       ? check::Operation::kOr
         : operation == Operation::kExchange ? check::Operation::kSet
                                             : check::Operation::kOther;
}

Word Update::apply(Word old, Word operand, Word expected) const {
  using enum Operation;
  if (operation == kExchange) return operand;
  if (operation == kCompareExchange) return old == expected ? operand : old;
  const auto x = static_cast<uint64_t>(old);
  const auto y = static_cast<uint64_t>(operand);
  if (!type.is_integer()) return update_floats(operation, type, x, y);
  const uint64_t sign = type.is_signed() ? uint64_t{1} << (type.bits - 1) : 0;
  switch (operation) {
    case kAdd:
      return (x + y) & (~uint64_t{0} >> (64 - type.bits));
    case kAnd:
      return x & y;
    case kOr:
      return x | y;
    case kXor:
      return x ^ y;
    case kMin:
      return (x ^ sign) < (y ^ sign) ? x : y;
    case kMax:
      return (x ^ sign) > (y ^ sign) ? x : y;
    case kIncrement:
      return x >= y ? 0 : x + 1;
    default:
      return x == 0 || x > y ? y : x - 1;
  }
}

bool Update::apply_directly(const DirectWords& words) const {
  switch (type.bytes()) {
    case 2:
      return update_words<uint16_t>(*this, words);
    case 4:
      return update_words<uint32_t>(*this, words);
    case 8:
      return update_words<uint64_t>(*this, words);
    default:
      return update_words<Word>(*this, words);
  }
}

Word Update::apply_remotely(Warp& warp, unsigned lane, uint64_t target, Word operand,
                            Word expected) const {
  Core& core = *warp.core;
  for (Word old = 0;;) {
    const Word fresh = apply(old, operand, expected);
    core.finish(core.submit(
        warp, lane,
        {Request::kAtomic, target, type.bytes(), core.running->place, core.old_word.data(),
         reinterpret_cast<const std::byte*>(&fresh), reinterpret_cast<const std::byte*>(&old),
         Operation::kCompareExchange, Type{Type::kBits, static_cast<uint8_t>(8 * type.bytes())}}));
    Word seen = 0;
    std::memcpy(&seen, core.old_word.data(), type.bytes());
    if (seen == old) return old;
    old = seen;
  }
}

}  // namespace uma::ptx
