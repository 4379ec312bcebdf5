// Explicit copies, puts and fences.
#include <uma/access.h>

#include "libuma/device/fences.h"
#include "libuma/device/signalled_put.h"
#include "libuma/device/transfer.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

uma_status uma_copy(void* dst, const void* src, size_t bytes) {
  return with_process([&](Process& process) { return copy(process, dst, src, bytes); });
}

uma_status uma_memset(void* dst, int value, size_t bytes) {
  return with_process([&](Process& process) {
    return fill(process, dst, static_cast<unsigned char>(value), bytes, Delivery::kWait);
  });
}

uma_status uma_put(void* dst, const void* src, size_t bytes) {
  return with_process(
      [&](Process& process) { return transfer(process, dst, src, bytes, Delivery::kPost); });
}

uma_status uma_put_signal(void* dst, const void* src, size_t bytes, uint64_t* signal,
                          uint64_t value, uma_signal_op op) {
  return with_process([&](Process& process) {
    if (op != UMA_SIGNAL_SET && op != UMA_SIGNAL_ADD)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no signal operation %d", op);
    return put_signal(process, dst, src, bytes, signal,
                      op == UMA_SIGNAL_SET ? AtomicOp::kSwap : AtomicOp::kAdd, value);
  });
}

uma_status uma_put_counted(void* dst, const void* src, size_t bytes, uint64_t* counter) {
  return with_process(
      [&](Process& process) { return put_counted(process, dst, src, bytes, counter); });
}

uma_status uma_fence() { return with_process(fence); }
uma_status uma_quiet() { return with_process(quiet); }
uma_status uma_fence_release() { return with_process(release); }

uma_status uma_fence_acquire() {
  return with_process([](Process& process) {
    acquire(process);
    return UMA_OK;
  });
}
