// Atomics that are posted.
#include <uma/memory.h>
#include <uma/posted.h>

#include "libuma/src/api/api.h"
#include "libuma/src/collective/arguments.h"
#include "libuma/src/inspect/accesses.h"
#include "libuma/src/memory/transfer.h"

using namespace uma;
using namespace uma::lib;

namespace {

// By uma_post_op.
constexpr AtomicOp kOps[] = {AtomicOp::kSwap, AtomicOp::kAdd, AtomicOp::kAnd, AtomicOp::kOr,
                             AtomicOp::kXor};

uma_status post(void* word, size_t bytes, const uma_post_op& op, uint64_t value) {
  return with_session([&](Session& session) {
    const unsigned number = number_of(op);
    if (number >= std::size(kOps))
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no such posted atomic");
    const VirtualAddress address = VirtualAddress::of(word);
    if (address.value % bytes != 0)
      return fail(UMA_ERROR_MISALIGNED, "%p is not aligned to %zu", word, bytes);
    Place place;
    UMA_TRY(in_context(locate(session, address, bytes, true, place), "update", address, bytes));
    if (place.local() || place.entry.aperture != nullptr ||
        (place.entry.extent.flags & UMA_MODE_MASK) > UMA_POSTED) {
      uint64_t old = 0;
      return atomic(session, address, kOps[number], bytes, &value, nullptr, &old);
    }
    if (inspect::logs())
      inspect::Logged(session).write(word, bytes, Completion::kPost, {.flags = check::kAtomic});
    Operation update = place.operation(Opcode::kAtomic, bytes);
    update.argument = static_cast<uint8_t>(kOps[number]);
    // A narrow operand's upper half is its padding.
    return in_context(
        session.port().post(update.address.node(), {bytes_of(update), bytes_of(value)}), "update",
        address, bytes);
  });
}

}  // namespace

uma_status uma_post_atomic_u32(uint32_t* ptr, uma_post_op op, uint32_t value) {
  return post(ptr, sizeof value, op, value);
}

uma_status uma_post_atomic_u64(uint64_t* ptr, uma_post_op op, uint64_t value) {
  return post(ptr, sizeof value, op, value);
}
