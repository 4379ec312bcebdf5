// Comparing and selecting.
#include "ptx/alu/float_steps.h"

namespace uma::ptx {
namespace {

// Every comparison is one of five tests, perhaps with its operands swapped or its result negated.
struct Comparison {
  enum Test : uint8_t { kEqual, kLess, kAtMost, kDiffers, kOrdered };

  std::string_view name;
  Test test;
  bool swaps = false;
  bool negates = false;
};

Comparison take_comparison(Builder& b, Type type) {
  using enum Comparison::Test;
  static constexpr Comparison kOfIntegers[] = {{"eq", kEqual},
                                               {"ne", kEqual, false, true},
                                               {"lt", kLess},
                                               {"lo", kLess},
                                               {"gt", kLess, true},
                                               {"hi", kLess, true},
                                               {"le", kLess, true, true},
                                               {"ls", kLess, true, true},
                                               {"ge", kLess, false, true},
                                               {"hs", kLess, false, true}};
  static constexpr Comparison kOfFloats[] = {{"eq", kEqual},        {"neu", kEqual, false, true},
                                             {"ne", kDiffers},      {"equ", kDiffers, false, true},
                                             {"lt", kLess},         {"geu", kLess, false, true},
                                             {"gt", kLess, true},   {"leu", kLess, true, true},
                                             {"le", kAtMost},       {"gtu", kAtMost, false, true},
                                             {"ge", kAtMost, true}, {"ltu", kAtMost, true, true},
                                             {"num", kOrdered},     {"nan", kOrdered, false, true}};
  using List = std::span<const Comparison>;
  for (const Comparison& comparison : type.is_integer() ? List(kOfIntegers) : List(kOfFloats)) {
    if (b.take(comparison.name)) return comparison;
  }
  b.fail_unimplemented();
}

Value test_floats(Builder& b, Comparison::Test test, Value x, Value y) {
  return with_float(x, [&]<class T>(T) {
    switch (test) {
      case Comparison::kEqual:
        return b.compute([](T p, T q) { return p == q; }, x, y);
      case Comparison::kLess:
        return b.compute([](T p, T q) { return p < q; }, x, y);
      case Comparison::kAtMost:
        return b.compute([](T p, T q) { return p <= q; }, x, y);
      case Comparison::kDiffers:
        return b.compute([](T p, T q) { return std::islessgreater(p, q); }, x, y);
      default:
        return b.compute([](T p, T q) { return !std::isunordered(p, q); }, x, y);
    }
  });
}

Value test_integers(Builder& b, Type type, Comparison::Test test, Value x, Value y) {
  if (test == Comparison::kEqual)
    return with_unsigned(
        type, [&]<class T>(T) { return b.compute([](T p, T q) { return p == q; }, x, y); });
  return with_integer(type,
                      [&]<class T>(T) { return b.compute([](T p, T q) { return p < q; }, x, y); });
}

// A predicate for each element of operands 1 and 2.
Values compare(Builder& b, Type type) {
  const Comparison comparison = take_comparison(b, type);
  const bool flushes = b.take("ftz");
  if (type.is_integer() && type.count > 1) b.fail_unimplemented();
  Values results;
  for (unsigned part = 0; part < type.count; ++part) {
    const auto read = [&](size_t index) {
      return type.is_integer() ? b.in_extended(index, type)
                               : unpack_float(b, b.in(index, type), type, part, flushes);
    };
    const Value x = read(comparison.swaps ? 2 : 1);
    const Value y = read(comparison.swaps ? 1 : 2);
    results.push_back(type.is_integer() ? test_integers(b, type, comparison.test, x, y)
                                        : test_floats(b, comparison.test, x, y));
    b.last().immediate = comparison.negates ? kAllLanes : 0;
    if (b.is_recorded() && type.is_integer() && type.bits >= 32) {
      const Test order = type.is_signed() ? Test::kSignedBelow : Test::kBelow;
      b.note_comparison(comparison.test == Comparison::kEqual ? Test::kEqual : order);
    }
  }
  return results;
}

void combine_with_third(Builder& b, Values& predicates) {
  const int logic = b.take_one_of({"and", "or", "xor"});
  if (logic < 0) return;
  const auto combine = [](Mask p, Mask q, Mask which) {
    return Mask{std::array{p.bits & q.bits, p.bits | q.bits, p.bits ^ q.bits}[which.bits]};
  };
  for (Value& predicate : predicates) {
    predicate = b.compute_slowly(combine, predicate, b.in(3, kPredicate),
                                 b.constant(logic, Width::kPredicate));
  }
}

void lower_setp(Builder& b) {
  Values results = compare(b, b.take_type());
  const Operand& destination = b.operand(0);
  const bool is_pair = destination.kind == Operand::kPair;
  if (is_pair && results.size() == 1) results.push_back(b.negate(results[0]));
  combine_with_third(b, results);
  b.set(is_pair ? destination.items[0] : destination, kPredicate, results[0]);
  if (is_pair) b.set(destination.items[1], kPredicate, results[1]);
}

void lower_set(Builder& b) {
  const Type type = b.take_type();
  Values results = compare(b, b.take_type());
  combine_with_third(b, results);
  const uint32_t truth = type.is_integer()            ? ~0U
                         : type.bits == 32            ? std::bit_cast<uint32_t>(1.0F)
                         : type.kind == Type::kBfloat ? narrow_to_bfloat(1)
                                                      : narrow_to_half(1);
  for (Value& result : results) result = select(b, result, b.constant(truth), b.constant(0));
  b.set(0, type, pack(b, results, 16));
}

void lower_selp(Builder& b) {
  const Type type = b.take_type();
  const Value chosen = select(b, b.in(3, kPredicate), b.in(1, type), b.in(2, type));
  if (b.is_recorded()) b.note_selection();
  b.set(0, type, chosen);
}

void lower_slct(Builder& b) {
  const Type type = b.take_type();
  const Type tested = b.take_type();
  const Value zero = b.constant(0);
  const Value first =
      tested.is_integer()
          ? b.negate(test_integers(b, tested, Comparison::kLess, b.in(3, tested), zero))
          : test_floats(b, Comparison::kAtMost, zero,
                        unpack_float(b, b.in(3, tested), tested, 0, b.take("ftz")));
  b.set(0, type, select(b, first, b.in(1, type), b.in(2, type)));
}

// PTX counts zero as normal.
void lower_testp(Builder& b) {
  const Type type = b.take_type();
  const int kind = b.choose({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Value value = b.in(1, type);
  b.set(0, kPredicate, with_float(value, [&]<class T>(T) {
          const auto test = [](T x, uint32_t which) -> bool {
            const bool is_normal = std::isnormal(x) || x == 0;
            return std::array{
                std::isfinite(x), std::isinf(x), !std::isnan(x),
                std::isnan(x),    is_normal,     std::isfinite(x) && !is_normal}[which];
          };
          return b.compute_slowly(test, value, b.constant(kind));
        }));
}

}  // namespace

Value select(Builder& b, Value predicate, Value if_true, Value if_false) {
  return with_unsigned(if_true.width == Width::k64 ? kB64 : kB32, [&]<class T>(T) {
    return b.compute([](bool p, T x, T y) { return p ? x : y; }, predicate, if_true, if_false);
  });
}

Opcodes comparison_opcodes() {
  return {{"setp", lower_setp},
          {"set", lower_set},
          {"selp", lower_selp},
          {"slct", lower_slct},
          {"testp", lower_testp}};
}

}  // namespace uma::ptx
