// Moving, packing and unpacking values, and converting addresses between spaces.
#include "ptx/alu/alu.h"
#include "ptx/warp/block.h"

namespace uma::ptx {
namespace {

Type element_of(Builder& b, Type whole, size_t count) {
  if ((count != 2 && count != 4) || whole.bytes() < count) b.fail("a vector has 2 or 4 elements");
  return {Type::kBits, static_cast<uint8_t>(size_t{8} * whole.bytes() / count)};
}

void lower_mov(Builder& b) {
  const Type type = b.take_type();
  const size_t registers = type.bits == 128 ? 2 : 1;
  const Operand& to = b.operand(0);
  if (to.kind == Operand::kVector && to.items.size() != 1) {
    const Type element = element_of(b, type, to.items.size());
    const Values whole = b.in_vector(1, type, 1);
    const size_t each = to.items.size() / registers;
    for (size_t index = 0; index < to.items.size(); ++index) {
      if (to.items[index].kind == Operand::kSink) continue;
      // A source that was computed must last for the other elements.
      const Value part = extract(b, whole[index / each], element.bits, index % each);
      b.set(to.items[index], element, part.slot == whole[index / each].slot ? b.copy(part) : part);
    }
    return;
  }
  const size_t count = b.operand(1).kind == Operand::kVector ? b.operand(1).items.size() : 1;
  const Type element = count == 1 ? type : element_of(b, type, count);
  const Values parts = b.in_vector(1, element, count);
  const Values destinations = b.out_vector(0, type, 1);
  const auto each = std::ssize(parts) / std::ssize(destinations);
  for (auto first = parts.begin(); const Value destination : destinations) {
    b.assign(destination, pack(b, {first, first + each}, element.bits));
    first += each;
  }
}

void lower_cvta(Builder& b) {
  const bool leaves_generic = b.take("to");
  const Space space = b.take_space();
  const uint64_t window = space == Space::kParameter ? kParameterWindow : b.window_of(space);
  const Type type = b.take_type();
  if (!leaves_generic && type.bits != 64) b.fail("only 64-bit addresses are implemented");
  const Value address = b.in(1, type);
  if (window == 0 || type.bits != 64) return b.set(0, type, address);
  b.set(0, type,
        b.compute([](uint64_t x, uint64_t y) { return x + y; }, address,
                  b.constant(leaves_generic ? -window : window, Width::k64)));
}

Value own_rank(Builder& b) {
  return b.query([](const Warp& warp, int64_t) { return warp.block->rank; });
}

// Of the block that has this shared or generic address.
Value rank_of(Builder& b, Value address) {
  const auto rank = [](uint32_t low, uint32_t own) {
    return low >> kSharedOffsetBits == 0 ? own : (low >> kSharedOffsetBits) - 1;
  };
  return b.compute_slowly(rank, b.narrow(address), own_rank(b));
}

void lower_isspacep(Builder& b) {
  const bool in_cluster = b.take("shared::cluster");
  const Space space = in_cluster ? Space::kShared : b.take_space();
  const Value address = b.in(1, kB64);
  const uint64_t begin = space == Space::kParameter ? kParameterWindow : b.window_of(space);
  // Constant memory counts as global.
  const uint64_t bytes = space == Space::kGlobal ? kSharedWindow : begin != 0 ? kWindowBytes : 0;
  Value result = b.compute([](uint64_t x, uint64_t low, uint64_t size) { return x - low < size; },
                           address, b.constant(begin, Width::k64), b.constant(bytes, Width::k64));
  if (space == Space::kShared && !in_cluster) {
    result =
        b.compute_slowly([](bool is_shared, uint32_t x, uint32_t y) { return is_shared && x == y; },
                         result, rank_of(b, address), own_rank(b));
  }
  b.set(0, kPredicate, result);
}

void lower_mapa(Builder& b) {
  b.take_space();
  const Type type = b.take_type();
  b.set(0, type, with_unsigned(type, [&]<class T>(T) {
          const auto map = [](T address, uint32_t rank) -> T {
            return (address & ~T{kWindowBytes - kMaxSharedBytes}) | (rank + 1) << kSharedOffsetBits;
          };
          return b.compute_slowly(map, b.in(1, type), b.in(2, kB32));
        }));
}

void lower_getctarank(Builder& b) {
  b.take_space();
  b.set(0, kB32, rank_of(b, b.in(1, b.take_type())));
}

}  // namespace

Value extract(Builder& b, Value packed, unsigned bits, unsigned index) {
  if (bits >= 64 || (index == 0 && packed.width == Width::k32)) return packed;
  if (packed.width == Width::k32)
    return b.compute([](uint32_t x, uint32_t n) { return x >> n; }, packed,
                     b.constant(uint64_t{bits} * index));
  if (index == 0) return b.narrow(packed);
  return b.compute([](uint64_t x, uint64_t n) { return static_cast<uint32_t>(x >> n); }, packed,
                   b.constant(uint64_t{bits} * index, Width::k64));
}

Value pack(Builder& b, const Values& elements, unsigned bits) {
  if (elements.size() == 1) return elements[0];
  const auto middle = elements.begin() + std::ssize(elements) / 2;
  const Value low = pack(b, {elements.begin(), middle}, bits);
  const Value high = pack(b, {middle, elements.end()}, bits);
  const size_t half_bits = bits * elements.size() / 2;
  if (half_bits == 32)
    return b.compute([](uint32_t x, uint32_t y) { return x | uint64_t{y} << 32; }, low, high);
  return b.compute([](uint32_t x, uint32_t y, uint32_t n) { return (x & ~(~0U << n)) | y << n; },
                   low, high, b.constant(half_bits));
}

Opcodes move_opcodes() {
  return {{"mov", lower_mov},
          {"cvta", lower_cvta},
          {"isspacep", lower_isspacep},
          {"mapa", lower_mapa},
          {"getctarank", lower_getctarank}};
}

}  // namespace uma::ptx
