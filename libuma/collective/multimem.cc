// Cuts multicast operations into requests, and gives the C calls for them.
#include "libuma/collective/multimem.h"

#include <uma/multicast.h>

#include <functional>

#include "libuma/collective/arguments.h"
#include "libuma/device/fences.h"
#include "libuma/device/transfer.h"
#include "libuma/port/overlap.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

using collective::Action;
using collective::MultimemRecord;

check::Operation operation_of(const MultimemRecord& record, size_t bytes) {
  if (record.action != Action::kReduce) return check::Operation::kSet;
  const collective::Reduction& how = record.reduction;
  const bool adds = how.type <= UMA_U64 && how.op == UMA_SUM && bytes == how.element_bytes();
  return adds ? check::Operation::kAdd : check::Operation::kOther;
}

// The buffer passes through ordinary memory, so that its copies hold no ticket of the aperture's.
uma_status operate_on_remote(Process& process, MulticastAperture& aperture, MultimemRecord record,
                             VirtualAddress buffer, size_t bytes) {
  std::vector<std::byte> bounce(std::min(bytes, kMiB));
  const bool loads = record.action == Action::kLoadReduce;
  for (size_t done = 0, piece = 0; done < bytes; done += piece, record.offset += piece) {
    piece = std::min(bytes - done, kMiB - record.offset % kMiB);
    if (!loads) UMA_TRY(copy(process, bounce.data(), (buffer + done).pointer(), piece));
    UMA_TRY(aperture.operate(record, VirtualAddress::of(bounce.data()), piece));
    if (loads) UMA_TRY(copy(process, (buffer + done).pointer(), bounce.data(), piece));
  }
  return UMA_OK;
}

}  // namespace

uma_status multimem(Process& process, AsyncQueue* queue, Action action,
                    collective::Reduction reduction, const void* multicast, const void* buffer,
                    size_t count) {
  const size_t width = reduction.element_bytes();
  UMA_TRY(check_buffer(action == Action::kLoadReduce ? "dst" : "src", buffer, count, width));
  if (count == 0) return UMA_OK;
  MulticastAperture* aperture = nullptr;
  MultimemRecord record{.action = action, .reduction = reduction};
  UMA_TRY(find_multicast(process, multicast, aperture, record.offset));
  if (record.offset % width != 0) {
    return fail(UMA_ERROR_MISALIGNED, "%p is not aligned to %zu bytes", multicast, width);
  }
  const size_t bytes = count * width;
  Place place{};
  UMA_TRY(aperture->check_range(record.offset, bytes));
  UMA_TRY(locate(process, VirtualAddress::of(buffer), bytes, action == Action::kLoadReduce, place));
  if (queue == nullptr) {
    // PTX's multimem instructions are relaxed.
    const Scoped unlogged(access_context.is_unlogged,
                          access_context.is_unlogged || process.observer().checks_strictly());
    UMA_TRY(release(process));
  } else if (queue->may_defer(place)) {
    return aperture->submit(*queue, record, place.address, bytes);
  }
  return place.local() ? aperture->operate(record, place.address, bytes)
                       : operate_on_remote(process, *aperture, record, place.address, bytes);
}

// One operation, cut at multiples of the largest request so that no aligned word is torn.
class MulticastAperture::Requests {
 public:
  Requests(MulticastAperture& aperture, const MultimemRecord& record, VirtualAddress buffer,
           size_t bytes)
      : process_(aperture.process_),
        whole_(record),
        buffer_(buffer),
        bytes_(bytes),
        step_(record.action == Action::kStore
                  ? collective::kMaxRequestBytes
                  : collective::kMaxRequestBytes / record.reduction.carried_bytes() *
                        record.reduction.element_bytes()) {
    whole_.group = aperture.name_.id;
  }

  bool loads() const { return whole_.action == Action::kLoadReduce; }
  size_t first() const { return whole_.offset / step_; }
  size_t end() const { return (whole_.offset + bytes_ - 1) / step_ + 1; }
  const MultimemRecord& whole() const { return whole_; }

  MultimemRecord record(size_t index) const {
    MultimemRecord part = whole_;
    part.offset = offset_of(index);
    part.bytes = static_cast<uint32_t>(offset_of(index + 1) - part.offset);
    return part;
  }
  void* buffer(size_t index) const {
    return (buffer_ + (offset_of(index) - whole_.offset)).pointer();
  }

  uma_status send(Ticket& ticket, size_t index) const {
    const MultimemRecord part = record(index);
    if (!loads()) UMA_TRY(copy(process_, ticket.staging().data(), buffer(index), part.bytes));
    process_.queue().submit(ticket, collective::kMultimem, {bytes_of(part)});
    return UMA_OK;
  }

 private:
  uint64_t offset_of(size_t index) const {
    return std::clamp(index * step_, whole_.offset, whole_.offset + bytes_);
  }

  Process& process_;
  MultimemRecord whole_;
  VirtualAddress buffer_;
  size_t bytes_;
  size_t step_;
};

uma_status MulticastAperture::check_range(uint64_t offset, size_t bytes) const {
  if (offset <= name_.bytes && bytes <= name_.bytes - offset) return UMA_OK;
  return fail(UMA_ERROR_OUT_OF_BOUNDS,
              "%zu bytes from offset %zu are not within a multicast object of %zu bytes", bytes,
              offset, name_.bytes);
}

void MulticastAperture::note(const MultimemRecord& record, const void* data, size_t bytes) const {
  if (!process_.observer().is_watching()) return;
  const bool loads = record.action == Action::kLoadReduce;
  check::Event event{.kind = loads ? check::Kind::kRead : check::Kind::kWrite,
                     .space = check::Space::kMulticast,
                     .operation = operation_of(record, bytes),
                     .flags = access_context.flags,
                     .address = (base_ + record.offset).value,
                     .place = record.offset,
                     .bytes = bytes,
                     .word = record.group};
  const bool is_word = bytes <= sizeof event.value;
  // A reduction into the copies is atomic, and a word that is loaded from them may be a flag.
  if (record.action == Action::kReduce || (loads && is_word)) event.flags |= check::kAtomic;
  if (record.own_copy != 0) event.flags |= check::kVague;
  if (data != nullptr && is_word && !touches_window(data, bytes)) {
    event.flags |= check::kValued;
    std::memcpy(&event.value, data, bytes);
  }
  process_.observer().note(event);
}

uma_status MulticastAperture::operate(MultimemRecord record, VirtualAddress buffer, size_t bytes) {
  UMA_TRY(check_range(record.offset, bytes));
  if (bytes == 0) return UMA_OK;
  const Requests requests(*this, record, buffer, bytes);
  if (!requests.loads()) note(requests.whole(), buffer.pointer(), bytes);
  const auto finish = [&](Ticket& ticket, size_t index) {
    UMA_TRY(ticket.wait());
    if (!requests.loads()) return UMA_OK;
    const Bytes answer = ticket.answer();
    note(requests.record(index), nullptr, answer.size());
    return copy(process_, requests.buffer(index), answer.data(), answer.size());
  };
  return overlap(process_.queue(), requests.first(), requests.end(), collective::kRequestWindow,
                 std::bind_front(&Requests::send, &requests), finish);
}

uma_status MulticastAperture::submit(AsyncQueue& queue, MultimemRecord record,
                                     VirtualAddress buffer, size_t bytes) {
  const Requests requests(*this, record, buffer, bytes);
  for (size_t index = requests.first(); index < requests.end(); ++index) {
    std::vector<MutableBytes> results;
    if (requests.loads())
      results.emplace_back(static_cast<std::byte*>(requests.buffer(index)),
                           requests.record(index).bytes);
    UMA_TRY(queue.submit([&](Ticket& ticket) { return requests.send(ticket, index); },
                         std::move(results)));
  }
  return UMA_OK;
}

uma_status MulticastAperture::load(void* data, uint64_t offset, size_t bytes) {
  // libc's vector code reads past the end of a string.
  const size_t within = std::min(bytes, name_.bytes - std::min(offset, name_.bytes));
  std::fill_n(static_cast<std::byte*>(data) + within, bytes - within, std::byte{0});
  if (within == 0) return UMA_OK;
  return operate(
      {.offset = offset, .action = Action::kLoadReduce, .reduction = kPlainBytes, .own_copy = 1},
      VirtualAddress::of(data), within);
}

uma_status MulticastAperture::store(uint64_t offset, const void* data, size_t bytes) {
  return operate({.offset = offset, .action = Action::kStore}, VirtualAddress::of(data), bytes);
}

uma_status MulticastAperture::atomic(uint64_t /*offset*/, AtomicOp /*op*/, size_t /*bytes*/,
                                     const void* /*operand*/, const void* /*expected*/,
                                     void* /*old*/) {
  return fail(UMA_ERROR_UNSUPPORTED,
              "an atomic on a multicast pointer has no one old value; use uma_multimem_reduce");
}

uma_status find_multicast(Process& process, const void* pointer, MulticastAperture*& aperture,
                          uint64_t& offset) {
  Place place{};
  UMA_TRY(locate(process, VirtualAddress::of(pointer), 1, false, place));
  aperture = place.foreign ? nullptr : dynamic_cast<MulticastAperture*>(place.entry.aperture);
  if (aperture == nullptr) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "%p is not a multicast pointer", pointer);
  }
  offset = place.address - place.entry.extent.base;
  return UMA_OK;
}

}  // namespace uma::lib

using namespace uma::lib;

uma_status uma_multimem_store(void* multicast, const void* src, size_t bytes) {
  return with_process([&](Process& process) {
    return multimem(process, nullptr, Action::kStore, kPlainBytes, multicast, src, bytes);
  });
}

uma_status uma_multimem_reduce(void* multicast, const void* src, size_t count, uma_type type,
                               uma_op op) {
  uma::collective::Reduction reduction;
  UMA_TRY(check_reduction(type, op, reduction));
  return with_process([&](Process& process) {
    return multimem(process, nullptr, Action::kReduce, reduction, multicast, src, count);
  });
}

uma_status uma_multimem_load_reduce(void* dst, const void* multicast, size_t count, uma_type type,
                                    uma_op op) {
  uma::collective::Reduction reduction;
  UMA_TRY(check_reduction(type, op, reduction));
  return with_process([&](Process& process) {
    return multimem(process, nullptr, Action::kLoadReduce, reduction, multicast, dst, count);
  });
}
