#include "libuma/src/memory/access.h"

#include <bit>

#include "base/words.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/memory/pager.h"
#include "libuma/src/memory/transfer.h"
#include "libuma/src/port/waiting.h"
#include "libuma/src/trap/window.h"

namespace uma::lib {
namespace {

uma_status store_masked(Session& session, VirtualAddress address, const std::byte* data,
                        uint64_t mask) {
  // Only the bytes from the first selected one to the last have to exist.
  const int first = std::countr_zero(mask);
  address = address + first;
  data += first;
  mask >>= first;
  const size_t bytes = std::bit_width(mask);
  Place place;
  UMA_TRY(in_context(locate(session, address, bytes, true, place), "write", address, bytes));
  if (place.local() && !inspect::checks()) {
    write_masked_words(address.pointer(), data, mask);
    return UMA_OK;
  }
  if (!place.by_packets() || inspect::checks()) {
    for (; mask != 0; mask &= mask - 1) {
      const int byte = std::countr_zero(mask);
      UMA_TRY(transfer(session, (address + byte).pointer(), data + byte, 1, Completion::kByMode));
    }
    return UMA_OK;
  }
  const Operation operation = place.operation(Opcode::kMaskedStore, bytes);
  const Parts body{bytes_of(operation), bytes_of(mask), bytes_at(data, bytes), padding_for(bytes)};
  Port& port = session.port();
  return in_context(place.posts(Completion::kByMode) ? port.post(operation.address.node(), body)
                                                     : port.call(RecordKind::kOperations, body),
                    "write", address, bytes);
}

}  // namespace

uma_status resolve(VirtualAddress address, Region& region) {
  if (!touches_window(address.pointer(), 1)) {
    const uintptr_t window = window_begin.load(std::memory_order_relaxed);
    region = {Reach::kForeign, {address.value < window ? window : UINT64_MAX}, true};
    return UMA_OK;
  }
  return with_session([&](Session& session) {
    Entry entry{};
    uma_status status = session.space().find(address, entry);
    if (status == UMA_OK && !entry.mapped) status = session.space().map(entry.extent.base);
    if (status != UMA_OK) return fail_while(status, "cannot access %p", address.pointer());
    const Reach remote = entry.paged() ? Reach::kPaged : Reach::kRemote;
    region = {entry.native() ? Reach::kNative : remote, entry.extent.end(), entry.writable()};
    if (inspect::checks()) region.reach = Reach::kRemote;
    return UMA_OK;
  });
}

uma_status fault(VirtualAddress address, bool write, Served& served) {
  served = Served::kRetry;
  return with_session([&](Session& session) {
    Place place;
    uma_status status = locate(session, address, 1, write, place);
    if (status == UMA_OK && place.paged() && place.entry.mapped)
      status = session.space().pager_of(place.entry).fault(place.entry, address, write, served);
    if (status == UMA_OK) return UMA_OK;
    return fail_while(status, "cannot %s %p", write ? "write" : "read", address.pointer());
  });
}

uma_status load(void* data, VirtualAddress address, size_t bytes) {
  return with_session([&](Session& session) {
    UMA_TRY(transfer(session, data, address.pointer(), bytes, Completion::kByMode));
    note_load(session.port(), address, bytes_at(data, bytes));
    return UMA_OK;
  });
}

uma_status store(VirtualAddress address, const void* data, size_t bytes) {
  return move(address.pointer(), data, bytes);
}

uma_status store_masked(VirtualAddress address, const void* data, size_t bytes, uint64_t mask) {
  if (bytes < kMaxMaskedBytes) mask &= (uint64_t{1} << bytes) - 1;
  if (mask == 0) return UMA_OK;
  return with_session([&](Session& session) {
    return store_masked(session, address, static_cast<const std::byte*>(data), mask);
  });
}

uma_status atomic(VirtualAddress address, AtomicOp op, size_t bytes, const void* operand,
                  const void* expected, void* old) {
  return with_session([&](Session& session) {
    return atomic(session, address, op, bytes, operand, expected, old);
  });
}

uma_status move(void* destination, const void* source, size_t bytes) {
  return with_session([&](Session& session) {
    return transfer(session, destination, source, bytes, Completion::kByMode);
  });
}

uma_status fill(void* destination, unsigned char value, size_t bytes) {
  return with_session([&](Session& session) {
    return fill(session, destination, value, bytes, Completion::kByMode);
  });
}

}  // namespace uma::lib
