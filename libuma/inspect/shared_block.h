// Counters in a staging block, which the node reads until they are withdrawn or the process ends.
#pragma once

#include <sys/mman.h>

#include "libuma/device/process.h"

namespace uma::lib::inspect {

// It keeps one ticket. If the node has gone, the next call says so.
template <class Counters>
class SharedBlock {
 public:
  SharedBlock(Process& process, RecordKind share, RecordKind withdraw)
      : process_(process), withdraw_(withdraw), ticket_(process.queue().lasting_ticket()) {
    // Zeros that take no memory until they are used.
    const MutableBytes block = ticket_.staging();
    if (madvise(block.data(), block.size(), MADV_REMOVE) != 0)
      std::ranges::fill(block, std::byte{});
    tell(share);
  }
  ~SharedBlock() { tell(withdraw_); }

  Counters& get() const { return *reinterpret_cast<Counters*>(ticket_.staging().data()); }

 private:
  void tell(RecordKind kind) {
    process_.queue().submit(ticket_, kind, {});
    ticket_.wait();
  }

  Process& process_;
  RecordKind withdraw_;
  Ticket ticket_;
};

}  // namespace uma::lib::inspect
