#include "compat/nccl/reduction.h"

#include <uma/access.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "compat/nccl/error.h"
#include "protocol/collective/reduction.h"

namespace uma::nccl {
namespace {

// The elements that a rank works on at a time.
constexpr size_t kRunElements = size_t{1} << 20;

// By ncclDataType_t. The switch gets 8-bit integers widened.
constexpr uma_type kSwitchTypes[ncclNumTypes] = {UMA_I32, UMA_U32,  UMA_I32,     UMA_U32,
                                                 UMA_I64, UMA_U64,  UMA_F16,     UMA_F32,
                                                 UMA_F64, UMA_BF16, UMA_F8_E4M3, UMA_F8_E5M2};

using Packed = std::vector<std::byte>;

bool is_byte(ncclDataType_t type) { return type == ncclInt8 || type == ncclUint8; }

void run_in_switch(const Reduction& call, uma_team team, void* to, const void* from, size_t count) {
  const uma_type type = kSwitchTypes[call.type];
  const uma_op op = call.op == ncclMax ? UMA_MAX : call.op == ncclMin ? UMA_MIN : UMA_SUM;
  switch (call.shape) {
    case Reduction::kToAll:
      return check(uma_allreduce(team, to, from, count, type, op));
    case Reduction::kToRoot:
      return check(uma_reduce(team, to, from, count, type, op, call.root));
    case Reduction::kScatter:
      return check(uma_reduce_scatter(team, to, from, count, type, op));
  }
}

// A reduction that needs arithmetic at the ranks, which compute in `Value`.
template <class Value>
class AssistedReduction {
 public:
  AssistedReduction(const Reduction& call, uma_team team)
      : call_(call), team_(team), ranks_(uma_team_size(team)), width_(size_of(call.type)) {}

  void run() const {
    const size_t blocks = call_.shape == Reduction::kScatter ? ranks_ : 1;
    const size_t step = kRunElements / (call_.op == ncclProd ? ranks_ : blocks);
    const bool has_result = call_.shape != Reduction::kToRoot || uma_team_rank(team_) == call_.root;
    for (size_t first = 0; first < call_.count; first += step) {
      const size_t count = std::min(step, call_.count - first);
      const size_t bytes = count * width_;
      Packed operands(blocks * bytes);
      for (size_t block = 0; block < blocks; ++block) {
        const size_t offset = (block * call_.count + first) * width_;
        check(uma_copy(&operands[block * bytes], static_cast<const std::byte*>(call_.from) + offset,
                       bytes));
      }
      const Packed result =
          call_.op == ncclProd ? product(operands, count) : by_switch(std::move(operands), count);
      if (has_result)
        check(uma_copy(static_cast<std::byte*>(call_.to) + first * width_, result.data(), bytes));
    }
  }

 private:
  using Values = std::vector<Value>;
  static constexpr bool kIsFloat = std::is_floating_point_v<Value>;

  // Integers wrap.
  static Value times(Value left, Value right) {
    if constexpr (kIsFloat) {
      return left * right;
    } else {
      return static_cast<Value>(static_cast<uint64_t>(left) * static_cast<uint64_t>(right));
    }
  }

  void convert_floats(const void* from, collective::Form form, void* to, collective::Form to_form,
                      size_t count) const {
    const collective::Operand operand{static_cast<const std::byte*>(from), form};
    collective::reduce({static_cast<uint8_t>(kSwitchTypes[call_.type]), UMA_SUM}, {&operand, 1},
                       count, static_cast<std::byte*>(to), to_form);
  }

  Values unpack(const Packed& packed) const {
    Values values(packed.size() / width_);
    if (width_ == sizeof(Value)) {
      std::memcpy(values.data(), packed.data(), packed.size());
    } else if constexpr (kIsFloat) {
      convert_floats(packed.data(), collective::Form::kElements, values.data(),
                     collective::Form::kCarried, values.size());
    } else {
      using Byte = std::conditional_t<std::is_signed_v<Value>, int8_t, uint8_t>;
      std::copy_n(reinterpret_cast<const Byte*>(packed.data()), values.size(), values.begin());
    }
    return values;
  }

  Packed pack(const Values& values) const {
    Packed packed(values.size() * width_);
    if (width_ == sizeof(Value)) {
      std::memcpy(packed.data(), values.data(), packed.size());
    } else if constexpr (kIsFloat) {
      convert_floats(values.data(), collective::Form::kCarried, packed.data(),
                     collective::Form::kElements, values.size());
    } else {
      std::ranges::transform(values, packed.begin(),
                             [](Value value) { return static_cast<std::byte>(value); });
    }
    return packed;
  }

  Packed multiplied(const Packed& packed, const Scalar& scalar) const {
    Packed bytes(width_);
    check(uma_copy(bytes.data(),
                   scalar.on_device != nullptr ? scalar.on_device : scalar.value.data(), width_));
    const Value factor = unpack(bytes).front();
    Values values = unpack(packed);
    for (Value& value : values) value = times(value, factor);
    return pack(values);
  }

  Packed averaged(const Packed& packed) const {
    Values values = unpack(packed);
    for (Value& value : values) value /= static_cast<Value>(ranks_);
    return pack(values);
  }

  // As in NCCL, an average divides floats first, so that their sum fits, and integers last.
  Packed by_switch(Packed data, size_t count) const {
    if (call_.scalar) data = multiplied(data, *call_.scalar);
    if (call_.op == ncclAvg && kIsFloat) data = averaged(data);
    if (is_byte(call_.type)) {
      Values wide = unpack(data);
      run_in_switch(call_, team_, wide.data(), wide.data(), count);
      wide.resize(count);
      data = pack(wide);
    } else {
      run_in_switch(call_, team_, data.data(), data.data(), count);
      data.resize(count * width_);
    }
    if (call_.op == ncclAvg && !kIsFloat) data = averaged(data);
    return data;
  }

  // Each rank gets all operands of its results, and multiplies them in rank order.
  Packed product(const Packed& operands, size_t count) const {
    Packed all(ranks_ * count * width_);
    const auto exchange = call_.shape == Reduction::kScatter ? uma_alltoall : uma_allgather;
    check(exchange(team_, all.data(), operands.data(), count * width_));
    Values values = unpack(all);
    for (size_t rank = 1; rank < ranks_; ++rank) {
      for (size_t i = 0; i < count; ++i) values[i] = times(values[i], values[rank * count + i]);
    }
    values.resize(count);
    return pack(values);
  }

  const Reduction& call_;
  uma_team team_;
  size_t ranks_;
  size_t width_;
};

}  // namespace

size_t size_of(ncclDataType_t type) {
  if (static_cast<unsigned>(type) >= ncclNumTypes)
    throw Error{ncclInvalidArgument, "there is no data type " + std::to_string(type)};
  return is_byte(type) ? 1 : uma_type_size(kSwitchTypes[type]);
}

void Reduction::run(uma_team team) const {
  if (!is_byte(type) && !scalar && op != ncclProd && op != ncclAvg)
    return run_in_switch(*this, team, to, from, count);
  switch (kSwitchTypes[type]) {
    case UMA_I32:
      return AssistedReduction<int32_t>(*this, team).run();
    case UMA_U32:
      return AssistedReduction<uint32_t>(*this, team).run();
    case UMA_I64:
      return AssistedReduction<int64_t>(*this, team).run();
    case UMA_U64:
      return AssistedReduction<uint64_t>(*this, team).run();
    case UMA_F64:
      return AssistedReduction<double>(*this, team).run();
    default:
      return AssistedReduction<float>(*this, team).run();
  }
}

}  // namespace uma::nccl
