// Obeys the orders of `uma chaos` that only a node can: those for its programs and its memory.
#pragma once

#include <list>
#include <map>

#include "net/chaos/order.h"
#include "node/core/service.h"
#include "node/memory/diversions.h"

namespace uma::node {

class Chaos : public Service {
 public:
  Chaos(const Context& context, Hbm& hbm, Diversions& diversions, Home& home);
  // Thaws its programs, which nobody else would.
  ~Chaos() override;

  // Throws a Failure if the record is an import or a bind that is to fail.
  void admit(const Program& program, const RecordHeader& header, Bytes body);

  bool serves(RecordKind /*kind*/) const override { return false; }
  bool on_record(Program&, const RecordHeader&, Bytes) override { return false; }
  void on_program_attached(Program& program) override { programs_[&program] = kNotFrozen; }
  void on_program_gone(Program& program) override { programs_.erase(&program); }

 private:
  static constexpr TimePoint kNotFrozen = TimePoint::min();

  struct Active {
    chaos::Order order;
    TimePoint end;
    Hbm::Range range;                     // that is poisoned
    std::map<uint32_t, uint64_t> failed;  // calls, by rank
  };

  std::vector<uint32_t> obey(const chaos::Order& order);
  std::vector<uint32_t> signal_programs(const chaos::Order& order);
  Hbm::Range range_of(const chaos::Order& order) const;
  // Returns when the next of those that stay frozen is due.
  TimePoint thaw_programs(TimePoint now);
  // Ends what is over by then, and applies the rest.
  void settle(TimePoint now);

  const Context& context_;
  Hbm& hbm_;
  Diversions& diversions_;
  Home& home_;
  std::map<const Program*, TimePoint> programs_;  // to the end of a freeze
  std::list<Active> active_;
  bool dying_ = false;
  Timer timer_;
};

}  // namespace uma::node
