// Copies, fills and atomics on any pointers, under the rules of access.h.
#pragma once

#include "libuma/device/process.h"
#include "libuma/vm/place.h"

namespace uma::lib {

// Finds the range, and checks its bounds and rights.
uma_status locate(Process& process, VirtualAddress address, size_t bytes, bool write, Place& place);

// The ranges may overlap.
uma_status transfer(Process& process, void* destination, const void* source, size_t bytes,
                    Delivery delivery);
uma_status fill(Process& process, void* destination, unsigned char value, size_t bytes,
                Delivery delivery);

uma_status atomic(Process& process, VirtualAddress address, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old);

// A copy that is done on return.
inline uma_status copy(Process& process, void* destination, const void* source, size_t bytes) {
  return transfer(process, destination, source, bytes, Delivery::kWait);
}

// The same on places that have been located. A failure's sentence does not say what was being done.
uma_status copy(Process& process, const Place& to, const Place& from, size_t bytes,
                Delivery delivery);
uma_status fill(Process& process, const Place& to, unsigned char value, size_t bytes,
                Delivery delivery);
uma_status atomic(Process& process, const Place& place, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old);

// For a place that is reached by packets. The answer is the old value.
void submit_atomic(Queue& queue, Ticket& ticket, const Place& place, AtomicOp op, size_t bytes,
                   const void* operand, const void* expected);

}  // namespace uma::lib
