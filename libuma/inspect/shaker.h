// `uma run --shake` in a process: it holds posted packets back and sends them out of order, and
// stalls threads. All but the constructor and stop() may run in a signal handler.
#pragma once

#include <memory>

#include "libuma/inspect/dice.h"
#include "libuma/port/port.h"

namespace uma::lib::inspect {

class HeldPackets;

class Shaker {
 public:
  Shaker(Port& port, Dice dice);
  ~Shaker();

  // Either keeps the record, or sends the held ones that it must not pass and then calls `send`.
  uma_status pass(Origin origin, RecordKind kind, bool is_posted, Parts body,
                  FunctionRef<uma_status> send);
  void stall(Point point) const;
  // Sends all that is held, and holds nothing from then on.
  void stop();

 private:
  const Dice dice_;
  std::unique_ptr<HeldPackets> held_;
};

}  // namespace uma::lib::inspect
