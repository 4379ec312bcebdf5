#include "libuma/src/memory/transfer.h"

#include <uma/memory.h>

#include <algorithm>

#include "base/words.h"
#include "libuma/src/inspect/accesses.h"
#include "libuma/src/memory/pager.h"
#include "libuma/src/trap/window.h"
#include "libuma/src/wrap/plain.h"
#include "libuma/src/wrap/staging.h"
#include "protocol/semantic/atomics.h"

namespace uma::lib {
namespace {

using inspect::memory_of;
using program::CopyRecord;

// From this size on, the node reads or writes HBM itself, which saves a copy through the ring.
constexpr size_t kEngineBytes = 16 * kKiB;
// A fill is waited for, so a small one goes as a store, which can be posted.
constexpr size_t kSmallFillBytes = 256;
constexpr size_t kBounceBytes = kMiB;

uint64_t offset_of(const Place& place) { return place.address - place.entry.extent.base; }

// Calls in flight, oldest first. It gets as deep as spare slots allow, and always one.
class Pipeline {
 public:
  struct Stage {
    Call call;
    size_t offset;
  };

  explicit Pipeline(Port& port) : port_(port) { stages_[0].call = Call(port); }

  // The next stage. If its call is in flight, it is the oldest.
  Stage& next() {
    if (next_ == depth_ && growing_ && depth_ < stages_.size()) {
      stages_[depth_].call = Call::spare(port_);
      growing_ = static_cast<bool>(stages_[depth_].call);
      if (growing_) ++depth_;
    }
    next_ %= depth_;
    return stages_[next_++];
  }

  template <class Finish>
  uma_status drain(Finish finish) {
    for (size_t i = 0; i < depth_; ++i) {
      Stage& stage = stages_[(next_ + i) % depth_];
      if (stage.call.in_flight()) UMA_TRY(finish(stage));
    }
    return UMA_OK;
  }

 private:
  Port& port_;
  std::array<Stage, 12> stages_{};
  size_t depth_ = 1;
  size_t next_ = 0;
  bool growing_ = true;
};

// One packet's worth. It is posted if there is no call.
uma_status send_store(Port& port, Call* call, const Place& to, const void* data, size_t bytes) {
  const Operation store = to.operation(Opcode::kStore, bytes);
  const Parts body{bytes_of(store), bytes_at(data, bytes), padding_for(bytes)};
  return call != nullptr ? call->send(RecordKind::kOperations, body)
                         : port.post(store.address.node(), body);
}

uma_status write_remote(Port& port, const Place& to, const std::byte* data, size_t bytes,
                        bool posted) {
  if (to.entry.aperture != nullptr) return to.entry.aperture->store(offset_of(to), data, bytes);
  if (posted) {
    for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
      chunk = chunk_at(to.address + done, bytes - done);
      UMA_TRY(send_store(port, nullptr, to + done, data + done, chunk));
    }
    return UMA_OK;
  }
  Pipeline pipeline(port);
  for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
    chunk = chunk_at(to.address + done, bytes - done);
    Call& call = pipeline.next().call;
    if (call.in_flight()) UMA_TRY(call.wait());
    UMA_TRY(send_store(port, &call, to + done, data + done, chunk));
  }
  return pipeline.drain([](Pipeline::Stage& stage) { return stage.call.wait(); });
}

// Stores what `call` has loaded, with the same call if it has to wait.
uma_status pass_on(Port& port, Call& call, const Place& to, Bytes data, bool posted) {
  if (to.local()) {
    write_words(memory_of(to), data.data(), data.size());
    return UMA_OK;
  }
  if (to.entry.aperture != nullptr)
    return to.entry.aperture->store(offset_of(to), data.data(), data.size());
  UMA_TRY(send_store(port, posted ? nullptr : &call, to, data.data(), data.size()));
  return posted ? UMA_OK : call.wait();
}

uma_status read_remote(Port& port, const Place& to, const Place& from, size_t bytes, bool posted) {
  Aperture* aperture = from.entry.aperture;
  if (aperture != nullptr && to.foreign)
    return aperture->load(to.address.pointer(), offset_of(from), bytes);
  const auto finish = [&](Pipeline::Stage& stage) {
    UMA_TRY(stage.call.wait());
    return pass_on(port, stage.call, to + stage.offset, stage.call.answer(), posted);
  };
  // As memmove does, so that no byte is overwritten before it is read.
  const bool downward = to.address - from.address < bytes;
  Pipeline pipeline(port);
  for (size_t left = bytes, chunk = 0; left > 0; left -= chunk) {
    chunk = downward ? std::min(left, (from.address.value + left - 1) % kMaxPayloadBytes + 1)
                     : chunk_at(from.address + (bytes - left), left);
    Pipeline::Stage& stage = pipeline.next();
    if (stage.call.in_flight()) UMA_TRY(finish(stage));
    stage.offset = downward ? left - chunk : bytes - left;
    if (aperture != nullptr) {
      const MutableBytes data = stage.call.staging().first(chunk);
      UMA_TRY(aperture->load(data.data(), offset_of(from) + stage.offset, chunk));
      UMA_TRY(pass_on(port, stage.call, to + stage.offset, data, posted));
    } else {
      const Operation load = (from + stage.offset).operation(Opcode::kLoad, chunk);
      UMA_TRY(stage.call.send(RecordKind::kOperations, {bytes_of(load)}));
    }
  }
  return pipeline.drain(finish);
}

uma_status copy_by_engine(Port& port, const Place& local, const Place& remote, size_t bytes,
                          CopyRecord::Kind kind) {
  const CopyRecord record{local.fabric_address(),
                          local.entry.extent.key,
                          remote.fabric_address(),
                          remote.entry.extent.key,
                          bytes,
                          kind};
  const uma_status status = port.call(RecordKind::kCopy, {bytes_of(record)});
  if (kind == CopyRecord::kPostedPut) port.note_posted();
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

// Neither side is local, and a pager serves at least one. It goes as memmove does.
uma_status copy_by_bounce(Session& session, const Place& to, const Place& from, size_t bytes,
                          Completion completion) {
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
    UMA_TRY(copy(session, bounce, from + offset, chunk, completion));
    UMA_TRY(copy(session, to + offset, bounce, chunk, completion));
  }
  return UMA_OK;
}

uma_status fill_remote(Port& port, const Place& to, unsigned char value, size_t bytes,
                       bool posted) {
  const bool by_stores = bytes <= kSmallFillBytes || to.entry.aperture != nullptr;
  std::array<std::byte, kSmallFillBytes> pattern;
  pattern.fill(std::byte{value});
  const size_t unit = by_stores ? kSmallFillBytes : kMaxFillBytes;
  for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
    chunk = std::min(bytes - done, unit - (to.address.value + done) % unit);
    Operation operation = (to + done).operation(Opcode::kFill, chunk);
    operation.argument = value;
    UMA_TRY(by_stores ? write_remote(port, to + done, pattern.data(), chunk, posted)
                      : port.call(RecordKind::kOperations, {bytes_of(operation)}));
  }
  return UMA_OK;
}

uma_status check_rights(const AddressSpace& space, const Entry& entry, bool write) {
  if (!write || entry.writable()) return UMA_OK;
  return fail(UMA_ERROR_ACCESS_DENIED, "it was %s read-only",
              space.is_private(entry.extent.base) ? "mapped" : "imported");
}

uma_status check_across_seams(AddressSpace& space, const Place& place, size_t bytes, bool write) {
  for (Entry entry = place.entry;;) {
    const bool last = bytes <= entry.extent.end() - place.address;
    if (!last && !entry.extent.joined()) return fail_out_of_bounds(entry.extent);
    UMA_TRY(check_rights(space, entry, write));
    if (last) return UMA_OK;
    UMA_TRY(space.find(entry.extent.end(), entry));
  }
}

// The entry that has the byte at `offset`, and how many bytes it has from there on, or down.
uma_status find_piece(Session& session, const Place& whole, size_t offset, bool write,
                      bool downward, Place& piece, size_t& bytes) {
  piece = whole + offset;
  if (!whole.has_seam) return UMA_OK;
  UMA_TRY(locate(session, piece.address, 1, write, piece));
  bytes =
      std::min(bytes, downward ? offset_of(piece) + 1 : piece.entry.extent.end() - piece.address);
  return UMA_OK;
}

// It goes as memmove does.
uma_status copy_across_seams(Session& session, const Place& to, const Place& from, size_t bytes,
                             Completion completion) {
  const bool downward = to.address - from.address < bytes;
  for (size_t left = bytes, chunk = 0; left > 0; left -= chunk) {
    const size_t nearest = downward ? left - 1 : bytes - left;
    Place written;
    Place read;
    chunk = left;
    UMA_TRY(find_piece(session, to, nearest, true, downward, written, chunk));
    UMA_TRY(find_piece(session, from, nearest, false, downward, read, chunk));
    const size_t offset = downward ? left - chunk : nearest;
    written.address = to.address + offset;
    read.address = from.address + offset;
    UMA_TRY(copy(session, written, read, chunk, completion));
  }
  return UMA_OK;
}

uma_status fill_across_seams(Session& session, const Place& to, unsigned char value, size_t bytes,
                             Completion completion) {
  for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
    Place piece;
    chunk = bytes - done;
    UMA_TRY(find_piece(session, to, done, true, false, piece, chunk));
    UMA_TRY(fill(session, piece, value, chunk, completion));
  }
  return UMA_OK;
}

}  // namespace

bool Place::posts(Completion completion) const {
  if (completion != Completion::kByMode) return completion == Completion::kPost;
  return !foreign && (entry.extent.flags & UMA_MODE_MASK) == UMA_POSTED;
}

uma_status locate(Session& session, VirtualAddress address, size_t bytes, bool write,
                  Place& place) {
  place.address = address;
  place.has_seam = false;
  if (address.value == 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "the pointer is null");
  if (address.value + bytes < bytes)
    return fail(UMA_ERROR_OUT_OF_BOUNDS, "the size is out of bounds");
  place.foreign = !touches_window(address.pointer(), bytes);
  if (place.foreign) return UMA_OK;
  UMA_TRY(session.space().find(address, place.entry));
  place.has_seam = bytes > place.entry.extent.end() - address;
  if (place.has_seam) return check_across_seams(session.space(), place, bytes, write);
  return check_rights(session.space(), place.entry, write);
}

uma_status copy(Session& session, const Place& to, const Place& from, size_t bytes,
                Completion completion) {
  if (to.has_seam || from.has_seam) return copy_across_seams(session, to, from, bytes, completion);
  Port& port = session.port();
  const bool posted = to.posts(completion);
  if (bytes >= kEngineBytes && to.native() != nullptr && from.by_packets())
    return copy_by_engine(port, to, from, bytes, CopyRecord::kGet);
  if (bytes >= kEngineBytes && from.native() != nullptr && to.by_packets() &&
      !(posted && inspect::shakes())) {
    return copy_by_engine(port, from, to, bytes,
                          posted ? CopyRecord::kPostedPut : CopyRecord::kPut);
  }
  AddressSpace& space = session.space();
  // A managed block may need the service thread, which may be waiting for the pin.
  const auto is_managed = [](const Place& place) {
    return place.paged() && (place.entry.extent.flags & UMA_MODE_MASK) == UMA_MANAGED;
  };
  if ((to.native() != nullptr && is_managed(from)) || (from.native() != nullptr && is_managed(to)))
    return copy_by_bounce(session, to, from, bytes, completion);
  Pin pin(space);
  if (to.native() != nullptr || from.native() != nullptr)
    UMA_TRY(pin.hold(to.native(), from.native()));
  if (to.local() && from.local()) {
    copy_locally(to, from, bytes);
    return UMA_OK;
  }
  if (to.paged() || from.paged()) {
    if (to.local()) return space.pager_of(from.entry).read(to, from, bytes, completion);
    if (from.local()) return space.pager_of(to.entry).write(to, from, bytes, completion);
    return copy_by_bounce(session, to, from, bytes, completion);
  }
  if (!from.local()) return read_remote(port, to, from, bytes, posted);
  return write_remote(port, to, static_cast<const std::byte*>(memory_of(from)), bytes, posted);
}

uma_status transfer(Session& session, void* destination, const void* source, size_t bytes,
                    Completion completion) {
  if (bytes == 0) return UMA_OK;
  if (inspect::logs()) return inspect::transfer(session, destination, source, bytes, completion);
  const VirtualAddress read = VirtualAddress::of(source);
  const VirtualAddress written = VirtualAddress::of(destination);
  Place to;
  Place from;
  UMA_TRY(in_context(locate(session, read, bytes, false, from), "read", read, bytes));
  UMA_TRY(in_context(locate(session, written, bytes, true, to), "write", written, bytes));
  const uma_status status = copy(session, to, from, bytes, completion);
  if (status == UMA_OK || to.local() || from.local()) {
    return to.local() ? in_context(status, "read", from.address, bytes)
                      : in_context(status, "write", to.address, bytes);
  }
  return fail_while(status, "cannot copy %zu bytes from %p to %p", bytes, source, destination);
}

uma_status fill(Session& session, const Place& to, unsigned char value, size_t bytes,
                Completion completion) {
  if (to.has_seam) return fill_across_seams(session, to, value, bytes, completion);
  if (to.paged()) return session.space().pager_of(to.entry).fill(to, value, bytes, completion);
  if (!to.local()) return fill_remote(session.port(), to, value, bytes, to.posts(completion));
  Pin pin(session.space());
  UMA_TRY(pin.hold(to.native()));
  plain_fill(memory_of(to), value, bytes);
  return UMA_OK;
}

uma_status fill(Session& session, void* destination, unsigned char value, size_t bytes,
                Completion completion) {
  if (bytes == 0) return UMA_OK;
  if (inspect::logs()) return inspect::fill(session, destination, value, bytes, completion);
  Place to;
  uma_status status = locate(session, VirtualAddress::of(destination), bytes, true, to);
  if (status == UMA_OK) status = fill(session, to, value, bytes, completion);
  return in_context(status, "write", to.address, bytes);
}

uma_status atomic(Session& session, const Place& place, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old) {
  if (place.has_seam)
    return fail(UMA_ERROR_MISALIGNED, "it spans two devices' memory, so it cannot be atomic");
  if (place.local()) {
    Pin pin(session.space());
    UMA_TRY(pin.hold(place.native()));
    apply_atomic(memory_of(place), op, bytes, operand, expected, old);
    return UMA_OK;
  }
  if (place.paged())
    return session.space().pager_of(place.entry).atomic(place, op, bytes, operand, expected, old);
  if (place.entry.aperture != nullptr)
    return place.entry.aperture->atomic(offset_of(place), op, bytes, operand, expected, old);
  Operation operation = place.operation(Opcode::kAtomic, bytes);
  operation.argument = static_cast<uint8_t>(op);
  const size_t carried = operation.carried_bytes();
  return session.port().call(RecordKind::kOperations,
                             {bytes_of(operation), bytes_at(operand, bytes),
                              bytes_at(expected, carried - bytes), padding_for(carried)},
                             {static_cast<std::byte*>(old), bytes});
}

uma_status atomic(Session& session, VirtualAddress address, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old) {
  if (inspect::logs()) return inspect::atomic(session, address, op, bytes, operand, expected, old);
  Place place;
  uma_status status = locate(session, address, bytes, true, place);
  if (status == UMA_OK) status = atomic(session, place, op, bytes, operand, expected, old);
  return in_context(status, "update", address, bytes);
}

}  // namespace uma::lib
