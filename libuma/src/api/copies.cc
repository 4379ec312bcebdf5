// Explicit copies, puts and fences.
#include <uma/access.h>

#include "libuma/src/api/api.h"
#include "libuma/src/inspect/accesses.h"
#include "libuma/src/memory/fences.h"
#include "libuma/src/memory/transfer.h"

using namespace uma;
using namespace uma::lib;

namespace {

// A put and an update of a word that follows it.
class Signalled {
 public:
  Signalled(Session& session, AtomicOp op) : session_(session), op_(op) {}

  uma_status locate_all(void* destination, const void* source, size_t bytes, uint64_t* word) {
    const VirtualAddress address = VirtualAddress::of(word);
    if (address.value % sizeof *word != 0)
      return fail(UMA_ERROR_MISALIGNED, "%p is not aligned to 8", address.pointer());
    UMA_TRY(find(word, sizeof *word, true, word_));
    to_ = from_ = word_;
    if (bytes == 0) return UMA_OK;
    UMA_TRY(find(destination, bytes, true, to_));
    return find(source, bytes, false, from_);
  }

  // At most one packet's worth, from `offset`.
  uma_status put(size_t offset, size_t bytes, uint64_t value) {
    const void* data = (from_.address + offset).pointer();
    if (!shares_a_packet()) {
      UMA_TRY(transfer(session_, (to_.address + offset).pointer(), data, bytes, Completion::kWait));
      uint64_t old = 0;
      return atomic(session_, word_.address, op_, sizeof value, &value, nullptr, &old);
    }
    Pin pin(session_.space());
    if (bytes != 0) UMA_TRY(pin.hold(from_.native()));
    if (from_.local()) {
      data = inspect::memory_of(from_ + offset);
    } else {
      bounce_.resize(bytes);
      UMA_TRY(transfer(session_, bounce_.data(), data, bytes, Completion::kWait));
      data = bounce_.data();
    }
    const Operation store = (to_ + offset).operation(Opcode::kStore, bytes);
    Operation update = word_.operation(Opcode::kAtomic, sizeof value);
    update.argument = static_cast<uint8_t>(op_);
    update.chained = 1;
    return session_.port().post(store.address.node(),
                                {bytes_of(store), bytes_at(data, bytes), padding_for(bytes),
                                 bytes_of(update), bytes_of(value)});
  }

  // One node applies its requests in order, so the update cannot overtake earlier packets either.
  bool shares_a_packet() const {
    return to_.by_packets() && word_.by_packets() &&
           to_.fabric_address().node() == word_.fabric_address().node();
  }

 private:
  uma_status find(const void* pointer, size_t bytes, bool write, Place& place) {
    const VirtualAddress address = VirtualAddress::of(pointer);
    return in_context(locate(session_, address, bytes, write, place), write ? "write" : "read",
                      address, bytes);
  }

  Session& session_;
  AtomicOp op_;
  Place to_{};
  Place from_{};
  Place word_{};
  std::vector<std::byte> bounce_;
};

}  // namespace

uma_status uma_copy(void* dst, const void* src, size_t bytes) {
  return with_session(
      [&](Session& session) { return transfer(session, dst, src, bytes, Completion::kWait); });
}

uma_status uma_memset(void* dst, int value, size_t bytes) {
  return with_session([&](Session& session) {
    return fill(session, dst, static_cast<unsigned char>(value), bytes, Completion::kWait);
  });
}

uma_status uma_put(void* dst, const void* src, size_t bytes) {
  return with_session(
      [&](Session& session) { return transfer(session, dst, src, bytes, Completion::kPost); });
}

uma_status uma_put_signal(void* dst, const void* src, size_t bytes, uint64_t* signal,
                          uint64_t value, uma_signal_op op) {
  return with_session([&](Session& session) {
    if (op != UMA_SIGNAL_SET && op != UMA_SIGNAL_ADD)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no signal operation %d", op);
    return inspect::put(session, dst, src, bytes, signal, [&] {
      Signalled put(session, op == UMA_SIGNAL_SET ? AtomicOp::kSwap : AtomicOp::kAdd);
      UMA_TRY(put.locate_all(dst, src, bytes, signal));
      // All but the last packet is an ordinary put.
      const uintptr_t start = VirtualAddress::of(dst).value;
      const size_t lead =
          bytes == 0 ? 0 : std::max(round_down(start + bytes - 1, kMaxPayloadBytes), start) - start;
      UMA_TRY(transfer(session, dst, src, lead,
                       put.shares_a_packet() ? Completion::kPost : Completion::kWait));
      if (lead != 0 && inspect::shakes()) UMA_TRY(session.port().fence());
      return put.put(lead, bytes - lead, value);
    });
  });
}

uma_status uma_put_counted(void* dst, const void* src, size_t bytes, uint64_t* counter) {
  return with_session([&](Session& session) {
    return inspect::put(session, dst, src, bytes, counter, [&] {
      Signalled put(session, AtomicOp::kAdd);
      UMA_TRY(put.locate_all(dst, src, bytes, counter));
      for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
        chunk = chunk_at(VirtualAddress::of(dst) + done, bytes - done);
        UMA_TRY(put.put(done, chunk, chunk));
      }
      return UMA_OK;
    });
  });
}

uma_status uma_fence() {
  return with_session([](Session& session) {
    inspect::note(check::Kind::kFence);
    return session.port().fence();
  });
}

uma_status uma_quiet() {
  return with_session([](Session& session) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const uma_status status = session.port().quiet();
    inspect::note(check::Kind::kQuiet);
    return status;
  });
}

uma_status uma_fence_release() { return with_session(release); }

uma_status uma_fence_acquire() {
  return with_session([](Session& session) {
    acquire(session);
    return UMA_OK;
  });
}
