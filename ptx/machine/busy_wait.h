// Finds the waits that look like work, because their loop has a barrier or a store in it.
//
// Now and then it looks at a few runs of a worker. If warps read the same values from global memory
// again and again, they may be waiting. If they also write nothing there, and each cluster comes
// back to a state that it has been in, only another's write can end their loops.
#pragma once

#include "ptx/warp/core.h"
#include "ptx/warp/readings.h"

namespace uma::ptx {

class BusyWait {
 public:
  enum class Verdict : uint8_t {
    kNone,
    kRereads,  // but something changes in each round, so it may be work
    kRepeats,
  };

  BusyWait(Core& core, const std::vector<std::unique_ptr<Cluster>>& clusters)
      : core_(core), clusters_(clusters) {}

  // The readings may point to its warps.
  void note_end_of_cluster() { has_lost_cluster_ = true; }
  void after_run(bool has_worked);
  Verdict verdict() const { return verdict_; }
  // One sentence for each line that reads again and again.
  const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  // The states that one cluster has been seen in.
  struct History {
    bool take(const Cluster& cluster);

    std::vector<uint64_t> states;
    uint64_t awaited = 0;
    bool repeats = false;
  };

  void begin_look();
  void look(TimePoint now);
  bool has_written() const;
  void conclude(Verdict verdict, TimePoint now);

  Core& core_;
  const std::vector<std::unique_ptr<Cluster>>& clusters_;
  Verdict verdict_ = Verdict::kNone;
  std::vector<std::string> sentences_;
  TimePoint next_look_;
  TimePoint last_work_;
  TimePoint since_;          // the verdict has not been kNone
  uint64_t population_ = 0;  // tells one set of resident clusters from another

  bool is_looking_ = false;
  uint32_t runs_ = 0;        // of this look
  uint32_t quiet_runs_ = 0;  // in a row, with no news
  size_t news_ = 0;
  size_t repeats_ = 0;
  uint32_t unread_runs_ = 0;  // in a row, while the clusters are taken to repeat
  bool has_lost_cluster_ = false;
  Readings readings_;
  std::vector<History> histories_;
};

}  // namespace uma::ptx
