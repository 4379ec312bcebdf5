#include "libuma/device/access.h"

#include <bit>

#include "base/words.h"
#include "libuma/device/transfer.h"
#include "libuma/device/word_waits.h"
#include "libuma/vm/pager.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

uma_status store_masked(Process& process, VirtualAddress address, const std::byte* data,
                        uint64_t mask) {
  // Only the bytes from the first selected one to the last have to exist.
  const int first = std::countr_zero(mask);
  address = address + first;
  data += first;
  mask >>= first;
  const size_t bytes = std::bit_width(mask);
  Place place;
  UMA_TRY(in_context(locate(process, address, bytes, true, place), "write", address, bytes));
  if (place.local() && !process.observer().sees_accesses()) {
    write_masked_words(address.pointer(), data, mask);
    return UMA_OK;
  }
  if (!place.by_packets() || process.observer().sees_accesses()) {
    for (; mask != 0; mask &= mask - 1) {
      const int byte = std::countr_zero(mask);
      UMA_TRY(transfer(process, (address + byte).pointer(), data + byte, 1, Delivery::kByMode));
    }
    return UMA_OK;
  }
  const Operation operation = place.operation(Opcode::kMaskedStore, bytes);
  const Parts body{bytes_of(operation), bytes_of(mask), bytes_at(data, bytes), padding_for(bytes)};
  Queue& queue = process.queue();
  return in_context(place.posts(Delivery::kByMode) ? queue.post(operation.address.node(), body)
                                                   : queue.call(RecordKind::kOperations, body),
                    "write", address, bytes);
}

}  // namespace

uma_status resolve(VirtualAddress address, Region& region) {
  if (!touches_window(address.pointer(), 1)) {
    const uintptr_t window = window_begin.load(std::memory_order_relaxed);
    region = {Path::kForeign, {address.value < window ? window : UINT64_MAX}, true};
    return UMA_OK;
  }
  return with_process([&](Process& process) {
    Entry entry{};
    uma_status status = process.space().find(address, entry);
    if (status == UMA_OK && !entry.mapped) status = process.space().map(entry.extent.base);
    if (status != UMA_OK) return fail_while(status, "cannot access %p", address.pointer());
    const Path remote = entry.paged() ? Path::kPaged : Path::kRemote;
    region = {entry.native() ? Path::kNative : remote, entry.extent.end(), entry.writable()};
    if (process.observer().sees_accesses()) region.path = Path::kRemote;
    return UMA_OK;
  });
}

namespace {

bool find_entry(VirtualAddress address, Entry& entry) {
  const SignalsDeferred deferred;
  Process* process = Process::current();
  return process != nullptr && touches_window(address.pointer(), 1) &&
         process->space().find(address, entry) == UMA_OK;
}

}  // namespace

bool is_managed(const void* pointer) {
  Entry entry{};
  return find_entry(VirtualAddress::of(pointer), entry) &&
         (entry.extent.flags & UMA_MODE_MASK) == UMA_MANAGED;
}

bool takes_atomics(VirtualAddress address) {
  Entry entry{};
  return !find_entry(address, entry) || entry.aperture == nullptr;
}

Observer* current_observer() {
  Process* process = Process::current();
  return process != nullptr && !in_forked_child() ? &process->observer() : nullptr;
}

uma_status fault(VirtualAddress address, bool write, Served& served) {
  served = Served::kRetry;
  return with_process([&](Process& process) {
    Place place;
    uma_status status = locate(process, address, 1, write, place);
    if (status == UMA_OK && place.paged() && place.entry.mapped)
      status = process.space().pager_of(place.entry).fault(place.entry, address, write, served);
    if (status == UMA_OK) return UMA_OK;
    return fail_while(status, "cannot %s %p", write ? "write" : "read", address.pointer());
  });
}

uma_status load(void* data, VirtualAddress address, size_t bytes) {
  return with_process([&](Process& process) {
    UMA_TRY(transfer(process, data, address.pointer(), bytes, Delivery::kByMode));
    note_load(process, address, bytes_at(data, bytes));
    return UMA_OK;
  });
}

uma_status store(VirtualAddress address, const void* data, size_t bytes) {
  return move(address.pointer(), data, bytes);
}

uma_status store_masked(VirtualAddress address, const void* data, size_t bytes, uint64_t mask) {
  if (bytes < kMaxMaskedBytes) mask &= (uint64_t{1} << bytes) - 1;
  if (mask == 0) return UMA_OK;
  return with_process([&](Process& process) {
    return store_masked(process, address, static_cast<const std::byte*>(data), mask);
  });
}

uma_status atomic(VirtualAddress address, AtomicOp op, size_t bytes, const void* operand,
                  const void* expected, void* old) {
  return with_process([&](Process& process) {
    UMA_TRY(atomic(process, address, op, bytes, operand, expected, old));
    if (old != nullptr) note_load(process, address, bytes_at(old, bytes));
    return UMA_OK;
  });
}

uma_status move(void* destination, const void* source, size_t bytes) {
  return with_process([&](Process& process) {
    return transfer(process, destination, source, bytes, Delivery::kByMode);
  });
}

uma_status fill(void* destination, unsigned char value, size_t bytes) {
  return with_process([&](Process& process) {
    return fill(process, destination, value, bytes, Delivery::kByMode);
  });
}

}  // namespace uma::lib
