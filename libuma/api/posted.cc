// Atomics that are posted.
#include <uma/memory.h>
#include <uma/posted.h>

#include "libuma/device/transfer.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

namespace {

// By uma_post_op.
constexpr AtomicOp kOps[] = {AtomicOp::kSwap, AtomicOp::kAdd, AtomicOp::kAnd, AtomicOp::kOr,
                             AtomicOp::kXor};

uma_status post(void* word, size_t bytes, const uma_post_op& op, uint64_t value) {
  return with_process([&](Process& process) {
    const unsigned number = number_of(op);
    if (number >= std::size(kOps))
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no such posted atomic");
    const VirtualAddress address = VirtualAddress::of(word);
    UMA_TRY(check_aligned(word, bytes));
    Place place;
    UMA_TRY(in_context(locate(process, address, bytes, true, place), "update", address, bytes));
    if (place.local() || place.entry.diverted || place.entry.aperture != nullptr ||
        place.mode() > UMA_POSTED) {
      uint64_t old = 0;
      return atomic(process, address, kOps[number], bytes, &value, nullptr, &old);
    }
    Operation update = place.operation(Opcode::kAtomic, bytes);
    update.argument = static_cast<uint8_t>(kOps[number]);
    const MemoryAccess access{.kind = MemoryAccess::kPostedAtomic,
                              .destination = word,
                              .bytes = bytes,
                              .delivery = Delivery::kPost,
                              .op = kOps[number],
                              .operand = &value};
    const uma_status status = process.observer().observe(access, [&] {
      // A narrow operand's upper half is its padding.
      return process.queue().post(update.address.node(), {bytes_of(update), bytes_of(value)});
    });
    return in_context(status, "update", address, bytes);
  });
}

}  // namespace

uma_status uma_post_atomic_u32(uint32_t* ptr, uma_post_op op, uint32_t value) {
  return post(ptr, sizeof value, op, value);
}

uma_status uma_post_atomic_u64(uint64_t* ptr, uma_post_op op, uint64_t value) {
  return post(ptr, sizeof value, op, value);
}
