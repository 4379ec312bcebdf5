#include "libuma/device/transfer.h"

#include <uma/memory.h>

#include <algorithm>

#include "base/words.h"
#include "libuma/port/overlap.h"
#include "libuma/support/plain.h"
#include "libuma/support/scratch.h"
#include "libuma/vm/pager.h"
#include "libuma/window/window.h"
#include "protocol/semantic/atomics.h"

namespace uma::lib {
namespace {

using program::CopyRecord;

// From this size on, the node reads or writes HBM itself, which saves a copy through the ring.
constexpr size_t kEngineBytes = 16 * kKiB;
// A fill is waited for, so a small one goes as a store, which can be posted.
constexpr size_t kSmallFillBytes = 256;
constexpr size_t kBounceBytes = kMiB;
constexpr size_t kPacketsInFlight = 12;

// A range cut into packets, which end at multiples of their size so that no aligned word is split.
struct Packets {
  Packets(VirtualAddress start, size_t its_bytes)
      : lead(start.value % kMaxPayloadBytes), bytes(its_bytes) {}

  size_t count() const { return (lead + bytes + kMaxPayloadBytes - 1) / kMaxPayloadBytes; }
  size_t offset(size_t index) const {
    return std::clamp(index * kMaxPayloadBytes, lead, lead + bytes) - lead;
  }
  size_t size(size_t index) const { return offset(index + 1) - offset(index); }

  size_t lead;
  size_t bytes;
};

// One packet's worth. It is posted if there is no ticket.
[[gnu::always_inline]] inline uma_status send_store(Queue& queue, Ticket* ticket, const Place& to,
                                                    Bytes data) {
  const Operation store = to.operation(Opcode::kStore, data.size());
  const Parts body{bytes_of(store), data, padding_for(data.size())};
  if (ticket == nullptr) return queue.post(store.address.node(), body);
  queue.submit(*ticket, RecordKind::kOperations, body);
  return UMA_OK;
}

uma_status write_remote(Queue& queue, const Place& to, const std::byte* data, size_t bytes,
                        bool posted) {
  if (to.entry.aperture != nullptr) return to.entry.aperture->store(to.offset(), data, bytes);
  const Packets packets(to.address, bytes);
  const auto send = [&](Ticket* ticket, size_t index) {
    const size_t offset = packets.offset(index);
    return send_store(queue, ticket, to + offset, {data + offset, packets.size(index)});
  };
  if (posted) {
    for (size_t index = 0; index < packets.count(); ++index) UMA_TRY(send(nullptr, index));
    return UMA_OK;
  }
  return overlap(
      queue, 0, packets.count(), kPacketsInFlight,
      [&](Ticket& ticket, size_t index) { return send(&ticket, index); },
      [](Ticket& ticket, size_t /*index*/) { return ticket.wait(); });
}

// Neither side is an aperture.
uma_status read_remote(Queue& queue, const Place& to, const Place& from, size_t bytes,
                       bool posted) {
  const Packets packets(from.address, bytes);
  // As memmove does, so that no byte is overwritten before it is read.
  const bool downward = to.address - from.address < bytes;
  const auto index_of = [&](size_t turn) { return downward ? packets.count() - 1 - turn : turn; };
  const auto send = [&](Ticket& ticket, size_t turn) {
    const size_t index = index_of(turn);
    const Operation load =
        (from + packets.offset(index)).operation(Opcode::kLoad, packets.size(index));
    queue.submit(ticket, RecordKind::kOperations, {bytes_of(load)});
    return UMA_OK;
  };
  const auto finish = [&](Ticket& ticket, size_t turn) {
    const size_t index = index_of(turn);
    UMA_TRY(ticket.wait_for_answer_of(packets.size(index)));
    const Place place = to + packets.offset(index);
    const Bytes data = ticket.answer();
    if (place.local()) {
      write_words(memory_of(place), data.data(), data.size());
      return UMA_OK;
    }
    UMA_TRY(send_store(queue, posted ? nullptr : &ticket, place, data));
    return posted ? UMA_OK : ticket.wait();
  };
  return overlap(queue, 0, packets.count(), kPacketsInFlight, send, finish);
}

uma_status copy_by_engine(Queue& queue, const Place& local, const Place& remote, size_t bytes,
                          CopyRecord::Kind kind) {
  const CopyRecord record{local.fabric_address(),
                          local.entry.extent.key,
                          remote.fabric_address(),
                          remote.entry.extent.key,
                          bytes,
                          kind};
  const uma_status status = queue.call(RecordKind::kCopy, {bytes_of(record)});
  if (kind == CopyRecord::kPostedPut) queue.port().note_posted();
  return status;
}

void copy_locally(const Place& to, const Place& from, size_t bytes) {
  if (!to.foreign) {
    move_words(memory_of(to), memory_of(from), bytes);
  } else if (!from.foreign) {
    read_words(memory_of(to), memory_of(from), bytes);
  } else {
    plain_move(memory_of(to), memory_of(from), bytes);
  }
}

// For two sides that cannot reach each other. It goes as memmove does.
uma_status copy_by_bounce(Process& process, const Place& to, const Place& from, size_t bytes,
                          Delivery delivery) {
  const Scratch scratch(std::min(bytes, kBounceBytes));
  if (scratch.data() == nullptr)
    return fail(UMA_ERROR_OUT_OF_MEMORY, "this process is out of memory");
  const Place bounce{VirtualAddress::of(scratch.data()), true, {}};
  const bool downward = to.address - from.address < bytes;
  for (size_t left = bytes, chunk = 0; left > 0; left -= chunk) {
    chunk =
        std::min(left, downward ? (to.address.value + left - 1) % kBounceBytes + 1
                                : kBounceBytes - (to.address.value + bytes - left) % kBounceBytes);
    const size_t offset = downward ? left - chunk : bytes - left;
    UMA_TRY(copy(process, bounce, from + offset, chunk, delivery));
    UMA_TRY(copy(process, to + offset, bounce, chunk, delivery));
  }
  return UMA_OK;
}

uma_status fill_remote(Queue& queue, const Place& to, unsigned char value, size_t bytes,
                       bool posted) {
  const bool by_stores = bytes <= kSmallFillBytes || to.entry.aperture != nullptr;
  std::array<std::byte, kSmallFillBytes> pattern;
  pattern.fill(std::byte{value});
  const size_t unit = by_stores ? kSmallFillBytes : kMaxFillBytes;
  for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
    chunk = std::min(bytes - done, unit - (to.address.value + done) % unit);
    Operation operation = (to + done).operation(Opcode::kFill, chunk);
    operation.argument = value;
    UMA_TRY(by_stores ? write_remote(queue, to + done, pattern.data(), chunk, posted)
                      : queue.call(RecordKind::kOperations, {bytes_of(operation)}));
  }
  return UMA_OK;
}

[[gnu::noinline]] uma_status check_private_rights(Process& process, const Entry& entry,
                                                  bool write) {
  Entry own = entry;
  if ((entry.extent.shape & program::Extent::kUnlisted) != 0 &&
      (!process.device().rights().floor(entry.extent.base, own) ||
       own.extent.base != entry.extent.base)) {
    return fail_without_access(entry.extent);
  }
  return !write || own.writable() ? UMA_OK
                                  : fail(UMA_ERROR_ACCESS_DENIED, "it was mapped read-only");
}

uma_status check_rights(Process& process, const Entry& entry, bool write) {
  if (process.space().is_private(entry.extent.base))
    return check_private_rights(process, entry, write);
  return !write || entry.writable() ? UMA_OK
                                    : fail(UMA_ERROR_ACCESS_DENIED, "it was imported read-only");
}

uma_status check_across_seams(Process& process, const Place& place, size_t bytes, bool write) {
  for (Entry entry = place.entry;;) {
    const bool last = bytes <= entry.extent.end() - place.address;
    if (!last && !entry.extent.joined()) return fail_out_of_bounds(entry.extent);
    UMA_TRY(check_rights(process, entry, write));
    if (last) return UMA_OK;
    UMA_TRY(process.space().find(entry.extent.end(), entry));
  }
}

// The entry that has the byte at `offset`, and how many bytes it has from there on, or down.
uma_status find_piece(Process& process, const Place& whole, size_t offset, bool write,
                      bool downward, Place& piece, size_t& bytes) {
  piece = whole + offset;
  if (!whole.has_seam) return UMA_OK;
  UMA_TRY(locate(process, piece.address, 1, write, piece));
  bytes = std::min(bytes, downward ? piece.offset() + 1 : piece.entry.extent.end() - piece.address);
  return UMA_OK;
}

// It goes as memmove does.
uma_status copy_across_seams(Process& process, const Place& to, const Place& from, size_t bytes,
                             Delivery delivery) {
  const bool downward = to.address - from.address < bytes;
  for (size_t left = bytes, chunk = 0; left > 0; left -= chunk) {
    const size_t nearest = downward ? left - 1 : bytes - left;
    Place written;
    Place read;
    chunk = left;
    UMA_TRY(find_piece(process, to, nearest, true, downward, written, chunk));
    UMA_TRY(find_piece(process, from, nearest, false, downward, read, chunk));
    const size_t offset = downward ? left - chunk : nearest;
    written.address = to.address + offset;
    read.address = from.address + offset;
    UMA_TRY(copy(process, written, read, chunk, delivery));
  }
  return UMA_OK;
}

uma_status fill_across_seams(Process& process, const Place& to, unsigned char value, size_t bytes,
                             Delivery delivery) {
  for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
    Place piece;
    chunk = bytes - done;
    UMA_TRY(find_piece(process, to, done, true, false, piece, chunk));
    UMA_TRY(fill(process, piece, value, chunk, delivery));
  }
  return UMA_OK;
}

}  // namespace

uma_status locate(Process& process, VirtualAddress address, size_t bytes, bool write,
                  Place& place) {
  place.address = address;
  place.has_seam = false;
  if (address.value == 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "the pointer is null");
  if (address.value + bytes < bytes)
    return fail(UMA_ERROR_OUT_OF_BOUNDS, "the size is out of bounds");
  place.foreign = !touches_window(address.pointer(), bytes);
  if (place.foreign) return UMA_OK;
  UMA_TRY(process.space().find(address, place.entry));
  place.has_seam = bytes > place.entry.extent.end() - address;
  if (place.has_seam) return check_across_seams(process, place, bytes, write);
  return check_rights(process, place.entry, write);
}

uma_status copy(Process& process, const Place& to, const Place& from, size_t bytes,
                Delivery delivery) {
  if (to.has_seam || from.has_seam) return copy_across_seams(process, to, from, bytes, delivery);
  if (from.foreign) touch_pages(from.address.pointer(), bytes, false);
  if (to.foreign) touch_pages(to.address.pointer(), bytes, true);
  Queue& queue = process.queue();
  const bool posted = to.posts(delivery);
  // Small puts come by the million.
  if (posted && from.foreign && to.by_packets() && chunk_at(to.address, bytes) == bytes)
    return send_store(queue, nullptr, to, bytes_at(from.address.pointer(), bytes));
  if (bytes >= kEngineBytes && to.native() != nullptr && from.by_packets())
    return copy_by_engine(queue, to, from, bytes, CopyRecord::kGet);
  if (bytes >= kEngineBytes && from.native() != nullptr && to.by_packets() &&
      !(posted && process.observer().holds_records())) {
    return copy_by_engine(queue, from, to, bytes,
                          posted ? CopyRecord::kPostedPut : CopyRecord::kPut);
  }
  AddressSpace& space = process.space();
  // A managed block may need the service thread, which may be waiting for the pin.
  const auto is_managed = [](const Place& place) {
    return place.paged() && place.mode() == UMA_MANAGED;
  };
  if ((to.native() != nullptr && is_managed(from)) || (from.native() != nullptr && is_managed(to)))
    return copy_by_bounce(process, to, from, bytes, delivery);
  // An aperture's requests have tickets of their own, and are given only ordinary memory.
  const bool from_aperture = !from.foreign && from.entry.aperture != nullptr;
  if (from_aperture && to.foreign)
    return from.entry.aperture->load(to.address.pointer(), from.offset(), bytes);
  if (from_aperture || (!to.foreign && to.entry.aperture != nullptr && !from.local()))
    return copy_by_bounce(process, to, from, bytes, delivery);
  Pin pin(space);
  if (to.native() != nullptr || from.native() != nullptr)
    UMA_TRY(pin.hold(to.native(), from.native()));
  if (pin.came_too_late()) return copy(process, to.diverted(), from.diverted(), bytes, delivery);
  if (to.local() && from.local()) {
    copy_locally(to, from, bytes);
    return UMA_OK;
  }
  if (to.paged() || from.paged()) {
    if (to.local()) return space.pager_of(from.entry).read(to, from, bytes, delivery);
    if (from.local()) return space.pager_of(to.entry).write(to, from, bytes, delivery);
    return copy_by_bounce(process, to, from, bytes, delivery);
  }
  if (!from.local()) return read_remote(queue, to, from, bytes, posted);
  return write_remote(queue, to, static_cast<const std::byte*>(memory_of(from)), bytes, posted);
}

uma_status transfer(Process& process, void* destination, const void* source, size_t bytes,
                    Delivery delivery) {
  if (bytes == 0) return UMA_OK;
  return process.observer().observe(
      {MemoryAccess::kCopy, destination, bytes, delivery, source}, [&] {
        const VirtualAddress read = VirtualAddress::of(source);
        const VirtualAddress written = VirtualAddress::of(destination);
        Place to;
        Place from;
        UMA_TRY(in_context(locate(process, read, bytes, false, from), "read", read, bytes));
        UMA_TRY(in_context(locate(process, written, bytes, true, to), "write", written, bytes));
        const uma_status status = copy(process, to, from, bytes, delivery);
        if (status == UMA_OK || to.local() || from.local()) {
          return to.local() ? in_context(status, "read", from.address, bytes)
                            : in_context(status, "write", to.address, bytes);
        }
        return fail_while(status, "cannot copy %zu bytes from %p to %p", bytes, source,
                          destination);
      });
}

uma_status fill(Process& process, const Place& to, unsigned char value, size_t bytes,
                Delivery delivery) {
  if (to.has_seam) return fill_across_seams(process, to, value, bytes, delivery);
  if (to.paged()) return process.space().pager_of(to.entry).fill(to, value, bytes, delivery);
  if (!to.local()) return fill_remote(process.queue(), to, value, bytes, to.posts(delivery));
  Pin pin(process.space());
  UMA_TRY(pin.hold(to.native()));
  if (pin.came_too_late()) return fill(process, to.diverted(), value, bytes, delivery);
  plain_fill(memory_of(to), value, bytes);
  return UMA_OK;
}

uma_status fill(Process& process, void* destination, unsigned char value, size_t bytes,
                Delivery delivery) {
  if (bytes == 0) return UMA_OK;
  return process.observer().observe({MemoryAccess::kFill, destination, bytes, delivery}, [&] {
    Place to;
    uma_status status = locate(process, VirtualAddress::of(destination), bytes, true, to);
    if (status == UMA_OK) status = fill(process, to, value, bytes, delivery);
    return in_context(status, "write", to.address, bytes);
  });
}

uma_status atomic(Process& process, const Place& place, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old) {
  if (place.has_seam)
    return fail(UMA_ERROR_MISALIGNED, "it spans two devices' memory, so it cannot be atomic");
  if (place.local()) {
    Pin pin(process.space());
    UMA_TRY(pin.hold(place.native()));
    if (pin.came_too_late())
      return atomic(process, place.diverted(), op, bytes, operand, expected, old);
    apply_atomic(memory_of(place), op, bytes, operand, expected, old);
    return UMA_OK;
  }
  if (place.paged())
    return process.space().pager_of(place.entry).atomic(place, op, bytes, operand, expected, old);
  if (place.entry.aperture != nullptr)
    return place.entry.aperture->atomic(place.offset(), op, bytes, operand, expected, old);
  Ticket ticket = process.queue().take_ticket();
  submit_atomic(process.queue(), ticket, place, op, bytes, operand, expected);
  return ticket.finish({static_cast<std::byte*>(old), bytes});
}

void submit_atomic(Queue& queue, Ticket& ticket, const Place& place, AtomicOp op, size_t bytes,
                   const void* operand, const void* expected) {
  Operation operation = place.operation(Opcode::kAtomic, bytes);
  operation.argument = static_cast<uint8_t>(op);
  const size_t carried = operation.carried_bytes();
  queue.submit(ticket, RecordKind::kOperations,
               {bytes_of(operation), bytes_at(operand, bytes), bytes_at(expected, carried - bytes),
                padding_for(carried)});
}

uma_status atomic(Process& process, VirtualAddress address, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old) {
  const MemoryAccess access{.kind = MemoryAccess::kAtomic,
                            .destination = address.pointer(),
                            .bytes = bytes,
                            .delivery = Delivery::kWait,
                            .op = op,
                            .operand = operand,
                            .old = old};
  return process.observer().observe(access, [&] {
    Place place;
    uma_status status = locate(process, address, bytes, true, place);
    if (status == UMA_OK) status = atomic(process, place, op, bytes, operand, expected, old);
    return in_context(status, "update", address, bytes);
  });
}

}  // namespace uma::lib
