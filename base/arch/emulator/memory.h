// How an emulated instruction reaches memory. Every call is made in a signal handler.
#pragma once

#include <uma/status.h>

#include <cstddef>

#include "base/atomic_op.h"
#include "base/virtual_address.h"

namespace uma::arch {

class Memory {
 public:
  // Whether `address` can be used, and the first address after it that may be reached differently.
  virtual uma_status locate(VirtualAddress address, bool writing, VirtualAddress& end) = 0;
  // Whether a whole range can be used, and how much of it can.
  virtual uma_status probe(VirtualAddress address, size_t bytes, bool writing, size_t& usable) = 0;
  virtual bool is_emulated(VirtualAddress address) = 0;
  // Whether an update that is not atomic may be made as if it were, which saves a round trip.
  virtual bool fuses_updates(VirtualAddress address) = 0;

  // `to_update` says that the instruction will write the same bytes.
  virtual uma_status load(void* data, VirtualAddress address, size_t bytes, bool to_update) = 0;
  virtual uma_status store(VirtualAddress address, const void* data, size_t bytes,
                           bool updates) = 0;
  // Stores byte i where bit i of `mask` is set.
  virtual uma_status store_masked(VirtualAddress address, const void* data, size_t bytes,
                                  uint64_t mask) = 0;
  virtual uma_status atomic(VirtualAddress address, AtomicOp op, size_t bytes, const void* operand,
                            const void* expected, void* old) = 0;
  virtual uma_status move(VirtualAddress to, VirtualAddress from, size_t bytes) = 0;
  virtual uma_status fill(VirtualAddress to, unsigned char value, size_t bytes) = 0;

 protected:
  ~Memory() = default;
};

}  // namespace uma::arch
