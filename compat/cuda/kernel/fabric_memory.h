// The engine's global memory, on a libuma queue.
#pragma once

#include <deque>

#include "compat/cuda/kernel/combiner.h"
#include "compat/cuda/kernel/run.h"
#include "ptx/warp/memory.h"

namespace uma::cuda {

// Loads and stores wait in the open batch, to be joined. Anything else that writes leaves at once,
// behind the stores that were waiting.
class FabricMemory final : public ptx::Memory {
 public:
  // `recorder` is null without --check.
  FabricMemory(int device, const AddressView& addresses, const ptx::Kernel& kernel,
               ptx::Recorder* recorder)
      : device_(device), addresses_(addresses), kernel_(kernel), recorder_(recorder) {}
  FabricMemory(const FabricMemory&) = delete;
  FabricMemory& operator=(const FabricMemory&) = delete;
  ~FabricMemory() override;

  std::optional<ptx::Region> find(uint64_t address) override;
  std::string describe(uint64_t address) override { return addresses_.describe(address); }
  uint64_t version() override { return addresses_.version(); }
  ptx::Recorder* recorder() override { return recorder_; }
  bool has_atomic(ptx::Operation operation, ptx::Type type) override;
  ptx::Batch submit(const ptx::Request& request) override;
  ptx::Batch fence() override;
  void send() override;
  ptx::Batch landed(ptx::Batch awaited) override;

  // Whether there have been requests since the last report.
  bool is_in_use() const { return !traffic_.empty(); }
  // Gives libuma the bytes that each line has moved since the last call.
  void report_traffic();
  // After a fault: waits for what is in flight, so that its buffers may go.
  void close();

 private:
  struct Reduction {
    uma_type type;
    uma_op op;
    bool operator==(const Reduction&) const = default;
  };
  struct Loads {
    std::optional<Reduction> reduction;  // of a multicast object's copies
    Combiner combiner;
  };
  struct SentBatch {
    uma_ticket ticket;
    std::vector<Loads> loads;
  };
  struct Traffic {
    const ptx::SourcePlace* place;
    uint64_t read = 0;
    uint64_t written = 0;
  };

  static Reduction reduction_of(const ptx::Request& request);
  uma_queue* queue();
  static void check(uma_status status);
  void count(const ptx::Request& request);
  void add_load(const ptx::Request& request, std::optional<Reduction> reduction);
  void send_stores();
  void send_update(const ptx::Request& request);

  const int device_;
  const AddressView& addresses_;
  const ptx::Kernel& kernel_;
  ptx::Recorder* const recorder_;
  uma_queue* queue_ = nullptr;  // made at the first request
  uma_ticket last_ticket_ = 0;

  // The open batch.
  ptx::Batch open_ = 1;
  bool is_used_ = false;
  bool is_fenced_ = false;
  Combiner stores_;
  Combiner multicast_stores_;
  std::vector<Loads> loads_;

  bool has_unfenced_writes_ = false;
  ptx::Batch last_fence_ = 0;
  std::deque<SentBatch> sent_;
  std::vector<Combiner> spare_;
  std::vector<Traffic> traffic_;  // the latest first
};

}  // namespace uma::cuda
