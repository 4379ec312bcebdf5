// Cuts multicast operations into requests, and gives the C calls for them.
#include "libuma/src/collective/multimem.h"

#include <uma/access.h>
#include <uma/multicast.h>

#include "libuma/src/collective/arguments.h"
#include "libuma/src/collective/overlap.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/memory/transfer.h"

namespace uma::lib {
namespace {

using collective::Action;
using collective::MultimemRecord;

// A store is of bytes, whatever they mean.
constexpr collective::Reduction kBytes{UMA_F8_E4M3, UMA_SUM};

void log_copies(const MultimemRecord& record, uint64_t group, size_t bytes) {
  const bool loads = record.action == Action::kLoadReduce;
  unsigned flags = check::kMulticast;
  // A reduction into the copies is atomic, and a word that is loaded from them may be a flag.
  if (record.action == Action::kReduce || (loads && bytes <= sizeof(uint64_t)))
    flags |= check::kAtomic;
  if (record.own_copy != 0) flags |= check::kVague;
  inspect::log({.kind = loads ? check::Kind::kRead : check::Kind::kWrite,
                .flags = static_cast<uint16_t>(flags),
                .address = record.offset,
                .bytes = bytes,
                .value = group});
}

// A copy of remote memory takes slots of its own, so it must not be made while holding one.
uma_status operate_on_remote(MulticastAperture& aperture, MultimemRecord record,
                             VirtualAddress buffer, size_t bytes) {
  std::vector<std::byte> copy(std::min(bytes, kMiB));
  const bool loads = record.action == Action::kLoadReduce;
  for (size_t done = 0, piece = 0; done < bytes; done += piece, record.offset += piece) {
    piece = std::min(bytes - done, kMiB - record.offset % kMiB);
    if (!loads) UMA_TRY(uma_copy(copy.data(), (buffer + done).pointer(), piece));
    UMA_TRY(aperture.operate(record, VirtualAddress::of(copy.data()), piece));
    if (loads) UMA_TRY(uma_copy((buffer + done).pointer(), copy.data(), piece));
  }
  return UMA_OK;
}

uma_status multimem(Action action, collective::Reduction reduction, const void* multicast,
                    const void* buffer, size_t count) {
  return with_session([&](Session& session) {
    const size_t width = reduction.element_bytes();
    UMA_TRY(check_buffer(action == Action::kLoadReduce ? "dst" : "src", buffer, count, width));
    if (count == 0) return UMA_OK;
    MulticastAperture* aperture = nullptr;
    MultimemRecord record{.action = action, .reduction = reduction};
    UMA_TRY(find_multicast(session, multicast, aperture, record.offset));
    if (record.offset % width != 0) {
      return fail(UMA_ERROR_MISALIGNED, "%p is not aligned to %zu bytes", multicast, width);
    }
    const size_t bytes = count * width;
    Place place{};
    UMA_TRY(aperture->check_range(record.offset, bytes));
    UMA_TRY(
        locate(session, VirtualAddress::of(buffer), bytes, action == Action::kLoadReduce, place));
    UMA_TRY(uma_fence_release());
    return place.local() ? aperture->operate(record, place.address, bytes)
                         : operate_on_remote(*aperture, record, place.address, bytes);
  });
}

}  // namespace

uma_status MulticastAperture::check_range(uint64_t offset, size_t bytes) const {
  if (offset <= name_.bytes && bytes <= name_.bytes - offset) return UMA_OK;
  return fail(UMA_ERROR_OUT_OF_BOUNDS,
              "%zu bytes from offset %zu are not within a multicast object of %zu bytes", bytes,
              offset, name_.bytes);
}

uma_status MulticastAperture::operate(MultimemRecord record, VirtualAddress buffer, size_t bytes) {
  const uint64_t start = record.offset;
  UMA_TRY(check_range(start, bytes));
  if (bytes == 0) return UMA_OK;
  const bool loads = record.action == Action::kLoadReduce;
  if (!loads && inspect::checks()) log_copies(record, name_.id, bytes);
  const collective::Reduction reduction = record.reduction;
  // Requests are cut at multiples of this, so that no aligned word is torn.
  const size_t step =
      record.action == Action::kStore
          ? collective::kMaxRequestBytes
          : collective::kMaxRequestBytes / reduction.carried_bytes() * reduction.element_bytes();
  const auto offset_of = [&](size_t i) { return std::clamp(i * step, start, start + bytes); };
  const auto place_of = [&](size_t i) { return (buffer + (offset_of(i) - start)).pointer(); };
  const auto send = [&](Call& call, size_t i) {
    record.group = name_.id;
    record.offset = offset_of(i);
    record.bytes = static_cast<uint32_t>(offset_of(i + 1) - record.offset);
    if (!loads) UMA_TRY(uma_copy(call.staging().data(), place_of(i), record.bytes));
    return call.send(collective::kMultimem, {bytes_of(record)});
  };
  const auto finish = [&](Call& call, size_t i) {
    UMA_TRY(call.wait());
    if (loads && inspect::checks()) {
      record.offset = offset_of(i);
      log_copies(record, name_.id, call.answer().size());
    }
    return loads ? uma_copy(place_of(i), call.answer().data(), call.answer().size()) : UMA_OK;
  };
  return overlap(port_, start / step, (start + bytes - 1) / step + 1, collective::kRequestWindow,
                 send, finish);
}

uma_status MulticastAperture::load(void* data, uint64_t offset, size_t bytes) {
  // libc's vector code reads past the end of a string.
  const size_t within = std::min(bytes, name_.bytes - std::min(offset, name_.bytes));
  std::fill_n(static_cast<std::byte*>(data) + within, bytes - within, std::byte{0});
  if (within == 0) return UMA_OK;
  return operate(
      {.offset = offset, .action = Action::kLoadReduce, .reduction = kBytes, .own_copy = 1},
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

uma_status find_multicast(Session& session, const void* pointer, MulticastAperture*& aperture,
                          uint64_t& offset) {
  Place place{};
  UMA_TRY(locate(session, VirtualAddress::of(pointer), 1, false, place));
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
  return multimem(Action::kStore, kBytes, multicast, src, bytes);
}

uma_status uma_multimem_reduce(void* multicast, const void* src, size_t count, uma_type type,
                               uma_op op) {
  uma::collective::Reduction reduction;
  UMA_TRY(check_reduction(type, op, reduction));
  return multimem(Action::kReduce, reduction, multicast, src, count);
}

uma_status uma_multimem_load_reduce(void* dst, const void* multicast, size_t count, uma_type type,
                                    uma_op op) {
  uma::collective::Reduction reduction;
  UMA_TRY(check_reduction(type, op, reduction));
  return multimem(Action::kLoadReduce, reduction, multicast, dst, count);
}
