// %tid, %clock64 and the rest.
#include "ptx/emit/builder.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

uint32_t volume_of(const Extent3& extent) { return extent[0] * extent[1] * extent[2]; }

Value thread_number(Builder& b) {
  return b.compute([](uint32_t first, uint32_t lane) { return first + lane; },
                   b.query([](const Warp& warp, int64_t) { return warp.index * kWarpSize; }),
                   b.lane_numbers());
}

Value thread_index(Builder& b, int64_t axis) {
  const auto stride = [](const Warp& warp, int64_t its_axis) {
    const Extent3& block = warp.core->launch.block;
    return its_axis == 0 ? 1 : its_axis == 1 ? block[0] : block[0] * block[1];
  };
  const auto length = [](const Warp& warp, int64_t n) { return warp.core->launch.block[n]; };
  // Floats are exact for 1,024 threads, and unlike integers can be divided in vectors.
  const auto index = [](int32_t thread, int32_t step, int32_t count) {
    const auto row = static_cast<int32_t>(static_cast<float>(thread) / static_cast<float>(step));
    return row - static_cast<int32_t>(static_cast<float>(row) / static_cast<float>(count)) * count;
  };
  return b.compute(index, thread_number(b), b.query(stride, axis), b.query(length, axis));
}

// These say the same to a whole warp.
struct Uniform {
  std::string_view name;
  uint32_t (*read)(const Warp& warp, const Launch& launch, size_t axis);
  uint8_t flags = 0;
};
using W = const Warp&;
using L = const Launch&;
constexpr uint8_t kByBlock = Instruction::kVaries;
constexpr Uniform kUniforms[] = {
    {"%ntid", [](W, L launch, size_t axis) { return launch.block[axis]; }},
    {"%nctaid", [](W, L launch, size_t axis) { return launch.grid[axis]; }},
    {"%warpid", [](W warp, L, size_t) { return warp.index; }},
    {"%nwarpid", [](W, L, size_t) { return 64U; }},
    {"%nsmid", [](W, L launch, size_t) { return launch.multiprocessors; }},
    {"%smid",
     [](W warp, L launch, size_t) -> uint32_t {
       const uint64_t block = warp.block->cluster->number * volume_of(launch.cluster);
       return (block + warp.block->rank) % launch.multiprocessors;
     },
     kByBlock},
    {"%clusterid", [](W warp, L, size_t axis) { return warp.block->cluster->index[axis]; },
     kByBlock},
    {"%nclusterid",
     [](W, L launch, size_t axis) { return launch.grid[axis] / launch.cluster[axis]; }},
    {"%cluster_ctaid",
     [](W warp, L launch, size_t axis) { return warp.block->index[axis] % launch.cluster[axis]; }},
    {"%cluster_nctaid", [](W, L launch, size_t axis) { return launch.cluster[axis]; }},
    {"%cluster_ctarank", [](W warp, L, size_t) { return warp.block->rank; }},
    {"%cluster_nctarank", [](W, L launch, size_t) { return volume_of(launch.cluster); }},
    {"%dynamic_smem_size", [](W, L launch, size_t) { return launch.dynamic_shared_bytes; }},
    {"%total_smem_size", [](W warp, L, size_t) { return warp.core->shared_bytes; }},
    {"%aggr_smem_size", [](W warp, L, size_t) { return warp.core->shared_bytes; }},
};

std::optional<Value> read_lane_mask(Builder& b, std::string_view relation) {
  constexpr std::array<std::string_view, 5> kRelations{"eq", "lt", "le", "ge", "gt"};
  const auto found = std::ranges::find(kRelations, relation);
  if (found == kRelations.end()) return std::nullopt;
  const auto mask = [](uint32_t lane, uint32_t which) {
    const uint32_t own = 1U << lane;
    return std::array{own, own - 1, own | (own - 1), ~(own - 1), ~(own | (own - 1))}[which];
  };
  return b.compute_slowly(mask, b.lane_numbers(), b.constant(found - kRelations.begin()));
}

// A loop that reads a clock may be waiting for it.
std::optional<Value> read_clock(Builder& b, std::string_view name) {
  const bool is_global = name.starts_with("%globaltimer");
  if (!is_global && name != "%clock" && name != "%clock64" && name != "%clock_hi")
    return std::nullopt;
  b.effect(
      [](const Instruction& self, Warp& warp) {
        warp.watch.give_up();
        warp.poll.note({&self});
      },
      {}, {}, Instruction::kOrdered);
  const auto nanoseconds = [](const Warp&, int64_t) -> uint64_t {
    return std::chrono::system_clock::now().time_since_epoch() / 1ns;
  };
  const auto cycles = [](const Warp& warp, int64_t) {
    const __int128 now = Clock::now().time_since_epoch() / 1ns;
    return static_cast<uint64_t>(now * warp.core->launch.clock_khz / 1'000'000);
  };
  const uint8_t flags = Instruction::kVaries | Instruction::kOrdered;
  const Value time = is_global ? b.query(nanoseconds, 0, flags) : b.query(cycles, 0, flags);
  if (!name.ends_with("_hi")) return time;
  return b.compute_slowly([](uint64_t a) { return static_cast<uint32_t>(a >> 32); }, time);
}

}  // namespace

std::optional<Value> read_special_register(Builder& b, const Operand& operand) {
  const std::string_view name = operand.name;
  const int64_t axis = operand.component == "y" ? 1 : operand.component == "z" ? 2 : 0;
  if (operand.component == "w") return b.constant(0);
  if (name == "%tid") return thread_index(b, axis);
  if (name == "%ctaid")
    return b.query([](W warp, int64_t n) { return warp.block->index[n]; }, axis, kByBlock);
  if (name == "%laneid") return b.lane_numbers();
  if (name.starts_with("%envreg") || name == "%gridid") return b.constant(0);
  if (name.starts_with("%lanemask_")) return read_lane_mask(b, name.substr(name.find('_') + 1));
  if (name == "%is_explicit_cluster") {
    return b.query([](W warp, int64_t) {
      return Mask{volume_of(warp.core->launch.cluster) > 1 ? kAllLanes : 0};
    });
  }
  const auto* uniform = std::ranges::find(kUniforms, name, &Uniform::name);
  if (uniform == std::end(kUniforms)) return read_clock(b, name);
  const auto read = [](W warp, int64_t which) {
    return kUniforms[which / 3].read(warp, warp.core->launch, which % 3);
  };
  return b.query(read, 3 * (uniform - kUniforms) + axis, uniform->flags);
}

}  // namespace uma::ptx
