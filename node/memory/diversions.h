// Makes programs reach memory by packets that they would otherwise map, for as long as the node
// must be able to refuse an access to it.
#pragma once

#include <map>
#include <set>

#include "node/core/service.h"
#include "node/memory/hbm.h"

namespace uma::node {

class Diversions : public Service {
 public:
  enum Cause { kPoison, kHostIsFull, kCauses };

  explicit Diversions(Loop& loop);

  // Replaces the ranges of that cause.
  void set(Cause cause, const std::vector<Hbm::Range>& ranges);
  // Calls `done` once every program has obeyed, or after a second: one may be stopped.
  void when_obeyed(std::function<void()> done);
  // A program that has just attached must map nothing until it has heard. It is resumed then.
  bool holds_back(const Program& program) const { return newcomers_.contains(&program); }

  bool serves(RecordKind /*kind*/) const override { return false; }
  bool on_record(Program&, const RecordHeader&, Bytes) override { return false; }
  void on_program_attached(Program& program) override;
  void on_program_gone(Program& program) override;

 private:
  void tell(Program& program, program::Notice::Kind kind, const Hbm::Range& range);
  void check_waiters();
  void answer_waiters();

  std::array<std::set<Hbm::Range>, kCauses> ranges_;
  std::map<Program*, size_t> unanswered_;  // every program's notices
  std::set<const Program*> newcomers_;
  std::vector<std::function<void()>> waiters_;
  Timer patience_;
};

}  // namespace uma::node
