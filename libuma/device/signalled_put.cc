#include "libuma/device/signalled_put.h"

#include "libuma/device/transfer.h"
#include "libuma/support/arguments.h"

namespace uma::lib {
namespace {

// A put and an update of a word that follows it.
class Signalled {
 public:
  Signalled(Process& process, AtomicOp op) : process_(process), op_(op) {}

  uma_status locate_all(void* destination, const void* source, size_t bytes, uint64_t* word) {
    UMA_TRY(check_aligned(word, sizeof *word));
    UMA_TRY(find(word, sizeof *word, true, word_));
    to_ = from_ = word_;
    if (bytes == 0) return UMA_OK;
    UMA_TRY(find(destination, bytes, true, to_));
    UMA_TRY(find(source, bytes, false, from_));
    if (from_.foreign) touch_pages(source, bytes, false);
    return UMA_OK;
  }

  // At most one packet's worth, from `offset`.
  uma_status put(size_t offset, size_t bytes, uint64_t value) {
    const void* data = (from_.address + offset).pointer();
    if (!shares_a_packet()) {
      UMA_TRY(transfer(process_, (to_.address + offset).pointer(), data, bytes, Delivery::kWait));
      uint64_t old = 0;
      return atomic(process_, word_.address, op_, sizeof value, &value, nullptr, &old);
    }
    Pin pin(process_.space());
    if (bytes != 0) UMA_TRY(pin.hold(from_.native()));
    if (from_.local() && !pin.came_too_late()) {
      data = memory_of(from_ + offset);
    } else {
      bounce_.resize(bytes);
      UMA_TRY(transfer(process_, bounce_.data(), data, bytes, Delivery::kWait));
      data = bounce_.data();
    }
    const Operation store = (to_ + offset).operation(Opcode::kStore, bytes);
    Operation update = word_.operation(Opcode::kAtomic, sizeof value);
    update.argument = static_cast<uint8_t>(op_);
    update.chained = 1;
    return process_.queue().post(store.address.node(),
                                 {bytes_of(store), bytes_at(data, bytes), padding_for(bytes),
                                  bytes_of(update), bytes_of(value)});
  }

  // The update is chained to the store, and so is skipped if that fails.
  bool shares_a_packet() const {
    return to_.by_packets() && word_.by_packets() && !to_.entry.diverted && !word_.entry.diverted &&
           to_.fabric_address().node() == word_.fabric_address().node();
  }

 private:
  uma_status find(const void* pointer, size_t bytes, bool write, Place& place) {
    const VirtualAddress address = VirtualAddress::of(pointer);
    return in_context(locate(process_, address, bytes, write, place), write ? "write" : "read",
                      address, bytes);
  }

  Process& process_;
  AtomicOp op_;
  Place to_{};
  Place from_{};
  Place word_{};
  std::vector<std::byte> bounce_;
};

}  // namespace

uma_status put_signal(Process& process, void* destination, const void* source, size_t bytes,
                      uint64_t* word, AtomicOp op, uint64_t value) {
  const MemoryAccess access{
      MemoryAccess::kSignalledPut, destination, bytes, Delivery::kPost, source, word, op, &value};
  return process.observer().observe(access, [&] {
    Signalled put(process, op);
    UMA_TRY(put.locate_all(destination, source, bytes, word));
    // A home knows only of the packet at hand, so all but the last must be known to have landed.
    // That one starts at a multiple of the packet size, so that no aligned word is split.
    const uintptr_t start = VirtualAddress::of(destination).value;
    const size_t lead =
        bytes <= kMaxPayloadBytes ? 0 : round_down(start + bytes - 1, kMaxPayloadBytes) - start;
    UMA_TRY(copy(process, destination, source, lead));
    return put.put(lead, bytes - lead, value);
  });
}

uma_status put_counted(Process& process, void* destination, const void* source, size_t bytes,
                       uint64_t* word) {
  const uint64_t count = bytes;
  const MemoryAccess access{MemoryAccess::kSignalledPut,
                            destination,
                            bytes,
                            Delivery::kPost,
                            source,
                            word,
                            AtomicOp::kAdd,
                            &count};
  return process.observer().observe(access, [&] {
    Signalled put(process, AtomicOp::kAdd);
    UMA_TRY(put.locate_all(destination, source, bytes, word));
    for (size_t done = 0, chunk = 0; done < bytes; done += chunk) {
      chunk = chunk_at(VirtualAddress::of(destination) + done, bytes - done);
      UMA_TRY(put.put(done, chunk, chunk));
    }
    return UMA_OK;
  });
}

}  // namespace uma::lib
