// Reductions: in the switch if it has the arithmetic, and else by the PEs, in the team's order.
#include <uma/access.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "base/bytes.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"
#include "protocol/collective/reduction.h"

namespace uma::shmem {
namespace {

// By Reduction.
constexpr uma_op kSwitchOps[] = {UMA_SUM, UMA_MIN, UMA_MAX, UMA_AND, UMA_OR, UMA_XOR};

// Work that needs a buffer goes by this much at a time.
constexpr size_t kPieceBytes = kMiB;
// Up to this many bytes from all PEs together, each PE computes the whole result, in one round.
constexpr size_t kGatheredBytes = 16 * kKiB;

// Empty unless the switch has both the type and the operation.
std::optional<uma_type> switch_type(Element element, Reduction op) {
  const auto [kind, bytes] = element;
  if (op == Reduction::kProduct || kind == Element::kComplex || bytes > 8) return std::nullopt;
  if (kind == Element::kBfloat) return UMA_BF16;
  if (kind == Element::kReal) return bytes == 2 ? UMA_F16 : bytes == 4 ? UMA_F32 : UMA_F64;
  if (bytes < 4) return std::nullopt;
  if (kind == Element::kSigned) return bytes == 4 ? UMA_I32 : UMA_I64;
  return bytes == 4 ? UMA_U32 : UMA_U64;
}

struct Reducer {
  const Call& call;
  const Group& group;
  Reduction op;
  void* dest;
  const void* source;
  size_t count;

  void in_switch(void* to, const void* from, size_t values, uma_type type) const {
    call.check(uma_allreduce(group.fabric, to, from, values, type, kSwitchOps[int(op)]));
  }

  // The switch has no integers below 32 bits. A sum wraps the same whether it is cut early or late.
  template <class T>
  void widened() const {
    std::vector<int32_t> wide(std::min(count, kPieceBytes / sizeof(int32_t)));
    for (size_t done = 0; done < count; done += wide.size()) {
      const size_t now = std::min(wide.size(), count - done);
      std::copy_n(static_cast<const T*>(source) + done, now, wide.begin());
      in_switch(wide.data(), wide.data(), now, UMA_I32);
      std::copy_n(wide.begin(), now, static_cast<T*>(dest) + done);
    }
  }

  template <class T>
  T combine(T left, T right) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(uint64_t{left} * right);
    } else if constexpr (std::is_same_v<T, long double>) {
      if (op == Reduction::kProduct) return left * right;
      // As in the switch, a NaN wins, and -0 is less than +0.
      if (op == Reduction::kSum || std::isunordered(left, right)) return left + right;
      const bool is_less = left == right ? std::signbit(left) : left < right;
      return is_less == (op == Reduction::kMin) ? left : right;
    } else {
      return left * right;
    }
  }

  // Leaves the result in the first of the PEs' blocks.
  template <class T>
  void fold(T* blocks, size_t each) const {
    for (int pe = 1; pe < group.members.size; ++pe) {
      for (size_t i = 0; i < each; ++i) blocks[i] = combine(blocks[i], blocks[pe * each + i]);
    }
  }

  template <class T>
  void by_pes() const {
    const size_t size = group.members.size;
    if (count <= kGatheredBytes / sizeof(T) / size) {
      std::vector<T> all(size * count);
      call.check(uma_allgather(group.fabric, all.data(), source, count * sizeof(T)));
      fold(all.data(), count);
      return call.check(uma_copy(dest, all.data(), count * sizeof(T)));
    }
    // Each PE computes one slice of a piece.
    const size_t slice = (std::min(count, kPieceBytes / sizeof(T)) + size - 1) / size;
    std::vector<T> piece(size * slice);
    std::vector<T> slices(size * slice);
    for (size_t done = 0; done < count; done += piece.size()) {
      const size_t bytes = std::min(piece.size(), count - done) * sizeof(T);
      call.check(uma_copy(piece.data(), call.at(source, 1, done), bytes));
      call.check(uma_alltoall(group.fabric, slices.data(), piece.data(), slice * sizeof(T)));
      fold(slices.data(), slice);
      call.check(uma_allgather(group.fabric, piece.data(), slices.data(), slice * sizeof(T)));
      call.check(uma_copy(call.at(dest, 1, done), piece.data(), bytes));
    }
  }

  // As the switch does with narrow floats, this computes in FP32 and rounds once.
  void multiply_narrow() const {
    using collective::Form;
    const collective::Reduction narrow{
        static_cast<uint8_t>(*switch_type(call.element, Reduction::kSum))};
    std::vector<float> values(count);
    auto* wide = reinterpret_cast<std::byte*>(values.data());
    const collective::Operand operand{static_cast<const std::byte*>(source), Form::kElements};
    collective::reduce(narrow, {&operand, 1}, count, wide, Form::kCarried);
    const Call as_floats{call.name, kElement<float>, call.context};
    Reducer{as_floats, group, op, wide, wide, count}.by_pes<float>();
    const collective::Operand product{wide, Form::kCarried};
    collective::reduce(narrow, {&product, 1}, count, static_cast<std::byte*>(dest),
                       Form::kElements);
  }

  // A product of integers has the same bits with or without signs.
  void multiply() const {
    const auto [kind, bytes] = call.element;
    if (kind == Element::kComplex)
      return bytes == 8 ? by_pes<uma_shmem_complexf>() : by_pes<uma_shmem_complexd>();
    if (kind == Element::kBfloat || (kind == Element::kReal && bytes == 2))
      return multiply_narrow();
    if (kind == Element::kReal) return bytes == 4 ? by_pes<float>() : by_pes<double>();
    if (bytes <= 2) return bytes == 1 ? by_pes<uint8_t>() : by_pes<uint16_t>();
    return bytes == 4 ? by_pes<uint32_t>() : by_pes<uint64_t>();
  }

  void run() const {
    const auto [kind, bytes] = call.element;
    if (const auto type = switch_type(call.element, op))
      return in_switch(dest, source, count, *type);
    if (kind == Element::kReal && bytes == sizeof(long double)) return by_pes<long double>();
    if (op == Reduction::kProduct) return multiply();
    if (kind == Element::kComplex)
      return in_switch(dest, source, 2 * count, bytes == 8 ? UMA_F32 : UMA_F64);
    const bool is_signed = kind == Element::kSigned;
    if (bytes == 1) return is_signed ? widened<int8_t>() : widened<uint8_t>();
    return is_signed ? widened<int16_t>() : widened<uint16_t>();
  }
};

void reduce_on(const Call& call, const Group& group, Reduction op, void* dest, const void* source,
               size_t count) {
  const Runtime& job = runtime(call);
  const size_t bytes = call.bytes_in(count);
  if (count != 0 && (dest == nullptr || source == nullptr)) call.fail("dest or source is null");
  Reducer{call, group, op, job.local(dest, bytes), job.local(source, bytes), count}.run();
}

}  // namespace

int reduce(const Call& call, Reduction op, shmem_team_t team, void* dest, const void* source,
           size_t count) {
  if (team == SHMEM_TEAM_INVALID) return -1;
  reduce_on(call, runtime(call).teams.at(call, team), op, dest, source, count);
  return 0;
}

void reduce_scatter(const Call& call, Reduction op, shmem_team_t team, void* dest,
                    const void* source, size_t count) {
  const Group group = runtime(call).teams.at(call, team);
  if (const auto type = switch_type(call.element, op)) {
    return call.check(
        uma_reduce_scatter(group.fabric, dest, source, count, *type, kSwitchOps[int(op)]));
  }
  const size_t each = call.bytes_in(count);
  const std::unique_ptr<std::byte[]> all(new (std::nothrow)
                                             std::byte[call.times(each, group.members.size)]);
  if (!all) call.fail("there is no memory for %d blocks of %zu bytes", group.members.size, each);
  reduce_on(call, group, op, all.get(), source, count * group.members.size);
  call.check(uma_copy(dest, all.get() + each * group.own, each));
}

void reduce(const Call& call, Reduction op, const ActiveSet& pes, void* dest, const void* source,
            int count) {
  if (count < 0) call.fail("nreduce is %d", count);
  reduce_on(call, runtime(call).active_sets.lease(call, pes).group(), op, dest, source, count);
}

}  // namespace uma::shmem
