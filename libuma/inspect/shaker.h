// `uma run --shake` in a process: it holds posted packets back and sends them out of order, and
// tells the schedule what threads do. All but the constructor and stop() may run in a signal
// handler.
#pragma once

#include <memory>

#include "libuma/inspect/schedule.h"
#include "libuma/port/port.h"

namespace uma::lib::inspect {

class HeldPackets;

class Shaker {
 public:
  Shaker(Port& port, Dice dice, int ranks);
  ~Shaker();

  Schedule& schedule() const { return schedule_; }
  // Either keeps the record, or sends the held ones that it must not pass and then calls `send`.
  uma_status pass(Origin origin, RecordKind kind, bool is_posted, Parts body,
                  FunctionRef<uma_status> send);
  void after_event(check::Kind kind) const;
  // Sends all that is held, and holds nothing from then on.
  void stop();

 private:
  void stall(Point point) const;

  const Dice dice_;
  const int ranks_;
  Schedule& schedule_;
  std::unique_ptr<HeldPackets> held_;
};

}  // namespace uma::lib::inspect
