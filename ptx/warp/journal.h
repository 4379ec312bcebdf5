// Turns what one thread's warps do into the checker's events, and hands them over in batches.
//
// A cluster's events keep their order. Other threads can learn something only from a strong write
// to global memory, so the batch leaves before one takes effect.
#pragma once

#include "protocol/check/files.h"
#include "ptx/warp/addresses.h"
#include "ptx/warp/block.h"
#include "ptx/warp/recorder.h"

namespace uma::ptx {

// A `model` is an event with its kind, scope, operation and flags. It happens at Core::running.
class Journal {
 public:
  explicit Journal(Recorder& recorder) : recorder_(recorder) {}
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() { flush(); }

  void flush();
  void forget_placements() { placements_ = {}; }

  // ---- Accesses, at generic addresses. Those to a thread's own memory are left out. ----
  // All that the program learns of the words that it has read. `bounds` is laid out as they are.
  struct Wait {
    Test test;
    const std::byte* bounds;
  };
  // `values` is null, or has each lane's bytes: what it read, or its operand.
  void add_lanes(Warp& warp, const check::Event& model, const Addresses& addresses, Lanes lanes,
                 const std::byte* values = nullptr, const Wait* wait = nullptr);
  void add_range(Warp& warp, const check::Event& model, uint64_t address, uint64_t bytes);
  // An access that is about to fault.
  void refuse(Warp& warp, uint64_t address, uint64_t bytes, bool writes);
  // The multimem instructions say so; any other access to multicast memory is a mistake.
  static constexpr uint32_t kMultimem = 1U << 31;

  // ---- The rest ----
  void add(Warp& warp, const check::Event& model);
  void add_fence(Warp& warp, const check::Event& model);
  void end_cluster(Warp& warp);
  // A library tells of what its interface does not promise, with `pmevent.mask kMarks + bits`. The
  // active lanes' reads or writes from there to the next mark are complete only after a kQuiet one.
  static constexpr uint64_t kMarks = 0xFE00;
  enum Mark : uint8_t { kReadsLater = 1, kWritesLater = 2, kQuiet = 4, kAllMarks = 7 };
  void mark(Warp& warp, unsigned bits);

  // ---- Barriers ----
  // Before the active lanes arrive at a block's. `threads` is 0 for all.
  void check_aligned(Warp& warp, unsigned barrier, uint32_t threads);
  // The last of its lanes has come.
  void arrive(Warp& warp, unsigned barrier);
  // Before its warps are let go.
  void complete(Block& block, unsigned barrier);
  void arrive_in_cluster(Warp& warp, bool is_relaxed);
  void complete(Cluster& cluster);
  void leave_in_cluster(Warp& warp);
  // None of its warps can ever go on.
  void report_deadlock(Cluster& cluster);

  static uint64_t place_in_shared(const Warp& warp, uint64_t address);

 private:
  // Enough for all the rounds of a loop that a warp makes in one turn.
  static constexpr size_t kBatchEvents = 2048;

  static BlockNotes& notes_of(Block& block);
  static WarpNotes& notes_of(Warp& warp) { return notes_of(*warp.block).warps[warp.index]; }

  // With no labels. It lasts until the next.
  check::Event& begin(const Warp& warp, const check::Event& model);
  check::Stack labels_here(const Warp& warp);
  const Placement* placement_of(uint64_t address);
  void add_pieces(Warp& warp, const check::Event& model, uint64_t address, uint64_t bytes);
  void add_shared(Warp& warp, const check::Event& model, uint64_t address, uint64_t bytes);
  void add_runs(Warp& warp, const check::Event& model, const Addresses& addresses, Lanes lanes,
                const std::byte* values, const Wait* wait);
  void join_stripe(const Warp& warp);
  void finish_access(Warp& warp, const check::Event& model);
  void report_divergence(const Warp& warp, const check::Stack& barrier, uint64_t elsewhere);

  Recorder& recorder_;
  std::array<Placement, 8> placements_{};
  unsigned next_placement_ = 0;
  bool has_global_access_ = false;  // among the running instruction's
  unsigned count_ = 0;
  std::vector<check::Event> events_ = std::vector<check::Event>(kBatchEvents);

  // The weak accesses of one warp's turn, which those of the next warps' turns may extend.
  struct Chain {
    const Warp* warp = nullptr;  // the last to run
    unsigned begin = 0;
    unsigned next = 0;  // its next access comes no earlier
  } chain_;
};

}  // namespace uma::ptx
