// `uma run --shake` in a process: it holds posted packets back and sends them out of order, and
// stalls threads. All but starting and stopping may run in a signal handler.
#pragma once

#include "libuma/src/inspect/dice.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/port/port.h"

namespace uma::lib::inspect {

void start_shaker(Port& port, Dice dice);
// Sends all that is held, and holds nothing from then on.
void stop_shaker();

void stall(Point point);

// Set while the shaker itself sends, or has let a record pass.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool in_shaker = false;

// Lasts for as long as a record is sent. The program's handlers wait meanwhile, so none finds the
// main ring's lock held by the thread that it interrupted, and all records can take that ring.
class Passage {
 public:
  Passage();
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  ~Passage();

  // Either takes the record and says so, or sends the held ones that it must not pass.
  bool holds(RecordKind kind, bool is_posted, Parts body);

 private:
  uint64_t signals_ = 0;
};

}  // namespace uma::lib::inspect
