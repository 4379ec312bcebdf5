#include "libuma/pagers/managed.h"

#include <sys/uio.h>
#include <uma/memory.h>

#include "base/words.h"
#include "libuma/support/plain.h"
#include "libuma/support/try.h"
#include "libuma/window/backend.h"
#include "protocol/semantic/atomics.h"

namespace uma::lib::managed {
namespace {

using namespace coherence;

// A call uses managed memory as the program would, inside a uma_try. That needs no table of rights
// and no pin, so the node can take a block back at any time without waiting for the thread.
struct Attempt {
  VirtualAddress start;
  size_t bytes = 0;
  bool serves_faults = true;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Attempt attempt;
// Ends an attempt whose block stays elsewhere.
constexpr uma_status kElsewhere = UMA_ERROR_NOT_READY;

template <class Body>
uma_status natively(const Attempt& range, Body body) {
  const Attempt outer = std::exchange(attempt, range);
  const uma_status status = try_access([](void* it) { (*static_cast<Body*>(it))(); }, &body);
  attempt = outer;
  return status;
}

uint64_t flag_of(bool write) { return write ? uint64_t{RangeRecord::kWrites} : 0; }

// A stopped program would otherwise hang this one without a word.
void tell_user(const Place& place) {
  fail_while(UMA_ERROR_NOT_READY, "still waiting for managed memory at %p",
             place.address.pointer());
  const auto part = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const std::array parts = {part("uma: "), part(uma_last_error()), part("\n")};
  syscall(SYS_writev, STDERR_FILENO, parts.data(), parts.size());
}

}  // namespace

RangeRecord range_record(const Place& place, size_t bytes, uint64_t flags) {
  const program::Extent& extent = place.entry.extent;
  return {extent.base, extent.address, extent.key, place.offset(), bytes, flags};
}

// valgrind does not keep registers current at a fault, so an instruction cannot be resumed.
ManagedPager::ManagedPager(Process& process)
    : process_(process),
      runs_(process.space()),
      opens_pages_(!under_valgrind() && !process.observer().sees_accesses()) {}

uma_status ManagedPager::leave() {
  const std::lock_guard lock(watch_mutex_);
  left_ = true;
  return UMA_OK;
}

void ManagedPager::watch_node() {
  const std::lock_guard lock(watch_mutex_);
  if (left_ || !runs_.has_files()) return;
  const RingScope nested(program::kNestedRing);
  const NodeId node = process_.fabric().node;
  process_.queue().call(RecordKind::kRoute, {bytes_of(program::RouteRecord{node, node})});
  if (process_.port().check() != UMA_OK) runs_.lose_node();
}

uma_status ManagedPager::ask(const Place& place, uint64_t flags, Run& run) {
  const auto call = [&] {
    return process_.queue().call(kFaultRecord, {bytes_of(range_record(place, 1, flags))},
                                 writable_bytes_of(run));
  };
  if (const uma_status status = call(); status != UMA_ERROR_NOT_READY) return status;
  tell_user(place);
  flags |= RangeRecord::kPatient;
  return call();
}

uma_status ManagedPager::bring(const Place& place, uint64_t flags, bool& here) {
  const uint64_t withdrawals = runs_.withdrawals();
  Run run{};
  UMA_TRY(ask(place, flags, run));
  here = run.right != Right::kNone;
  return here ? runs_.map(place.entry, run, withdrawals) : UMA_OK;
}

uma_status ManagedPager::fault(const Entry& entry, VirtualAddress address, bool write,
                               Served& served) {
  const Place place{address, false, entry};
  const bool attempted = address - attempt.start < attempt.bytes;
  if (attempted && !attempt.serves_faults) leave_try(kElsewhere);
  bool here = false;
  if (!stays_remote(place, write)) UMA_TRY(bring(place, flag_of(write), here));
  served = here ? Served::kRetry : Served::kEmulate;
  if (here) return UMA_OK;
  note_remote(place, write, true);
  if (attempted) leave_try(kElsewhere);
  return UMA_OK;
}

std::atomic<uint64_t>& ManagedPager::hint_of(const Place& place, bool write, uint64_t& tag) {
  tag = place.address.value - place.offset() % kBlockBytes + (write ? 1 : 0);
  return remote_hints_[(tag / kBlockBytes * 2 + tag % 2) % remote_hints_.size()];
}

bool ManagedPager::stays_remote(const Place& place, bool write) {
  uint64_t tag = 0;
  const uint64_t hint = hint_of(place, write, tag).load(std::memory_order_relaxed);
  return hint == tag;
}

void ManagedPager::note_remote(const Place& place, bool write, bool remote) {
  uint64_t tag = 0;
  std::atomic<uint64_t>& hint = hint_of(place, write, tag);
  if (remote) {
    hint = tag;
  } else {
    hint.compare_exchange_strong(tag, 0);
  }
}

// The node makes the access wherever the block is, so this always gets through.
uma_status ManagedPager::access(const Place& place, Operation operation, Bytes carried,
                                void* result) {
  const bool write = operation.opcode != Opcode::kLoad;
  operation.address = {place.offset()};
  AccessResult found{};
  {
    Ticket ticket = process_.queue().submit(
        kAccessRecord, {bytes_of(range_record(place, operation.length, flag_of(write))),
                        bytes_of(operation), carried, padding_for(carried.size())});
    const HoldingSlots holding;
    UMA_TRY(ticket.wait());
    Reader answer(ticket.answer());
    if (!answer.read(found) || answer.rest().size() != operation.answered_bytes()) {
      return fail(UMA_ERROR_PROTOCOL, "the node's answer has the wrong size");
    }
    if (!answer.empty()) write_words(result, answer.rest().data(), answer.rest().size());
  }
  note_remote(place, write, found == AccessResult::kStays);
  // The access has been made, so a failure to bring the block is left to the next.
  if (Run run{}; !opens_pages_ && found == AccessResult::kMoves) ask(place, flag_of(write), run);
  return UMA_OK;
}

// `native` and `remote` take the offset and size of a piece.
template <class Native, class Remote>
uma_status ManagedPager::by_blocks(const Place& place, size_t bytes, bool write, Native native,
                                   Remote remote) {
  for (size_t done = 0, piece = 0; done < bytes; done += piece) {
    const Place at = place + done;
    piece = std::min(bytes - done, kBlockBytes - at.offset() % kBlockBytes);
    // Inside an attempt, this is an instruction of it that keeps losing its page.
    if (opens_pages_ && attempt.bytes == 0 && !stays_remote(at, write)) {
      const uma_status status = natively({at.address, piece}, [&] { native(done, piece); });
      if (status == UMA_OK) continue;
      if (status != kElsewhere) return status;
    }
    piece = std::min(piece, kMaxAccessBytes - at.offset() % kMaxAccessBytes);
    UMA_TRY(remote(done, piece));
  }
  return UMA_OK;
}

uma_status ManagedPager::read(const Place& to, const Place& from, size_t bytes,
                              Delivery /*delivery*/) {
  return by_blocks(
      from, bytes, false,
      [&](size_t at, size_t piece) {
        (to.foreign ? read_words : move_words)((to.address + at).pointer(),
                                               (from.address + at).pointer(), piece);
      },
      [&](size_t at, size_t piece) {
        return access(from + at, from.operation(Opcode::kLoad, piece), {}, memory_of(to + at));
      });
}

uma_status ManagedPager::write(const Place& to, const Place& from, size_t bytes,
                               Delivery /*delivery*/) {
  return by_blocks(
      to, bytes, true,
      [&](size_t at, size_t piece) {
        move_words((to.address + at).pointer(), (from.address + at).pointer(), piece);
      },
      [&](size_t at, size_t piece) {
        return access(to + at, to.operation(Opcode::kStore, piece),
                      bytes_at(memory_of(from + at), piece), nullptr);
      });
}

uma_status ManagedPager::fill(const Place& to, unsigned char value, size_t bytes,
                              Delivery /*delivery*/) {
  return by_blocks(
      to, bytes, true,
      [&](size_t at, size_t piece) { plain_fill((to.address + at).pointer(), value, piece); },
      [&](size_t at, size_t piece) {
        Operation operation = to.operation(Opcode::kFill, piece);
        operation.argument = value;
        return access(to + at, operation, {}, nullptr);
      });
}

uma_status ManagedPager::atomic(const Place& place, AtomicOp op, size_t bytes, const void* operand,
                                const void* expected, void* old) {
  const auto apply = [&] {
    apply_atomic(place.address.pointer(), op, bytes, operand, expected, old);
  };
  if (block_of(place.offset()) == block_of(place.offset() + bytes - 1)) {
    if (opens_pages_ && attempt.bytes == 0 && !stays_remote(place, true)) {
      const uma_status status = natively({place.address, bytes}, apply);
      if (status != kElsewhere) return status;
    }
    Operation operation = place.operation(Opcode::kAtomic, bytes);
    operation.argument = static_cast<uint8_t>(op);
    std::array<std::byte, 2 * kMaxAtomicBytes> carried{};
    std::memcpy(carried.data(), operand, bytes);
    if (op == AtomicOp::kCompareSwap) std::memcpy(&carried[bytes], expected, bytes);
    return access(place, operation, Bytes(carried).first(operation.carried_bytes()), old);
  }
  // An unaligned `lock` instruction across two blocks needs both here at once.
  UMA_TRY(process_.space().map(place.entry.extent.base));
  uma_status status = kElsewhere;
  while (status == kElsewhere) {
    bool here = false;
    UMA_TRY(bring(place, RangeRecord::kWrites | RangeRecord::kInsists, here));
    UMA_TRY(bring(place + (bytes - 1), RangeRecord::kWrites | RangeRecord::kInsists, here));
    status = natively({place.address, bytes, false}, apply);
  }
  return status;
}

}  // namespace uma::lib::managed
