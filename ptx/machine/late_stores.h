// The memory of a shaken kernel. It keeps stores to other GPUs back until a fence needs them, and
// then lets them land out of order. Nothing that it tells the warps depends on when answers arrive.
#pragma once

#include <deque>
#include <functional>

#include "ptx/machine/draws.h"
#include "ptx/warp/memory.h"

namespace uma::ptx {

// Requests for the same bytes keep their order, and none is cut, so a warp's line lands whole.
class LateStores final : public Memory {
 public:
  // Beyond either, the older half leaves in order.
  static constexpr size_t kMaxStores = 512;
  static constexpr size_t kMaxBytes = size_t{256} << 10;

  // `give_way` returns when other GPUs have done what they can with the writes that have landed.
  LateStores(Memory& memory, uint64_t seed, std::function<void()> give_way)
      : memory_(memory), draws_(seed, UINT64_MAX), give_way_(std::move(give_way)) {}

  std::optional<Region> find(uint64_t address) override { return memory_.find(address); }
  std::string describe(uint64_t address) override { return memory_.describe(address); }
  uint64_t version() override { return memory_.version(); }
  Recorder* recorder() override { return memory_.recorder(); }
  bool has_atomic(Operation operation, Type type) override {
    return memory_.has_atomic(operation, type);
  }
  Batch submit(const Request& request) override;
  Batch fence() override;
  void send() override { memory_.send(); }
  // It changes only by waiting, and then all that was submitted has landed.
  Batch landed(Batch awaited) override;

  bool keeps_any() const { return !kept_.empty(); }
  void release();
  // Waits until all but the kept stores have landed.
  void settle();
  // The same, and then others act on that.
  void give_way();

 private:
  struct Store {
    Request request;
    std::vector<std::byte> data;
  };

  Batch pass_on(const Request& request);
  void pass_on_oldest(size_t count);
  void pass_on_ahead(size_t index);

  Memory& memory_;
  Draws draws_;
  const std::function<void()> give_way_;
  std::deque<Store> kept_;  // oldest first
  size_t kept_bytes_ = 0;
  uint64_t releases_ = 0;
  Batch last_ = 0;
  Batch landed_ = 0;
};

}  // namespace uma::ptx
