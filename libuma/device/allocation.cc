#include "libuma/device/allocation.h"

#include <uma/memory.h>

#include "libuma/device/device_numbers.h"
#include "libuma/device/queued_work.h"
#include "libuma/device/strict.h"
#include "libuma/support/on_unwind.h"
#include "protocol/program/mapping_records.h"

namespace uma::lib {
namespace {

uma_status drop_reference(Process& process, void* pointer) {
  const VirtualAddress address =
      process.feature<Strict>().release(VirtualAddress::of(pointer), Strict::Hold::kReference);
  // The free goes by the manager, and must not overtake writes that go by a switch.
  process.queue().drain();
  process.observer().note(check::Kind::kFree, address.value);
  const uma_status status = process.queue().call(RecordKind::kFree, {bytes_of(address)});
  return status == UMA_OK ? UMA_OK : fail_while(status, "cannot free %p", pointer);
}

}  // namespace

uma_status ask_for_memory(Process& process, RecordKind kind, Bytes record,
                          program::Extent& extent) {
  const auto ask = [&] { return process.queue().call(kind, {record}, writable_bytes_of(extent)); };
  const uma_status status = ask();
  return status == UMA_ERROR_OUT_OF_MEMORY && process.feature<QueuedWork>().hurry() ? ask()
                                                                                    : status;
}

uma_status check_allocation(size_t bytes, unsigned flags) {
  const unsigned mode = flags & UMA_MODE_MASK;
  if (mode > UMA_MANAGED || (flags & ~(UMA_MODE_MASK | UMA_PRIVATE)) != 0) {
    return fail(UMA_ERROR_INVALID_ARGUMENT,
                "flags %#x are not one mode, with or without UMA_PRIVATE", flags);
  }
  if (bytes == 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "an allocation needs at least one byte");
  if (bytes > kMaxDeviceBytes)
    return fail(UMA_ERROR_OUT_OF_MEMORY, "%zu bytes are more than any GPU has", bytes);
  return UMA_OK;
}

uma_status allocate(Process& process, PortId port, size_t bytes, unsigned flags,
                    VirtualAddress base, program::Extent& extent, uint32_t shape) {
  const uint64_t revocations = process.space().revocations();
  uma_status status =
      ask_for_memory(process, RecordKind::kAllocate,
                     bytes_of(program::AllocateRecord{port, flags, bytes, base, shape}), extent);
  if (status == UMA_OK) {
    status = process.space().install(extent, revocations);
    if (status == UMA_OK) note_mapping(process, check::Kind::kAllocate, extent);
    if (status == UMA_OK) return UMA_OK;
    process.queue().call(RecordKind::kFree, {bytes_of(extent.base)});
  }
  return fail_while(status, "cannot allocate %zu bytes on %s", bytes,
                    name_of_device(process.gpus(), port).c_str());
}

uma_status find_whole(Process& process, program::Extent& extent) {
  if ((extent.shape & program::Extent::kStriped) == 0) return UMA_OK;
  return process.queue().call(program::kLookupWhole, {bytes_of(program::LookupRecord{extent.base})},
                              writable_bytes_of(extent));
}

uma_status allocate_for_program(Process& process, PortId port, size_t bytes, unsigned flags,
                                void*& pointer) {
  UMA_TRY(check_allocation(bytes, flags));
  program::Extent extent{};
  auto& strict = process.feature<Strict>();
  UMA_TRY(allocate(process, port, bytes, strict.allocation_flags(flags), {}, extent));
  strict.allocated(extent.base);
  process.feature<QueuedWork>().hold(extent.base, {extent.base, extent.bytes});
  pointer = extent.base.pointer();
  return UMA_OK;
}

uma_status free_memory(Process& process, void* pointer) {
  if (pointer == nullptr) return UMA_OK;
  auto& queued = process.feature<QueuedWork>();
  // Any other pointer is libuma's own, or one that the node will refuse.
  if (const std::optional<Span> memory = queued.let_go(VirtualAddress::of(pointer))) {
    // It fails only if the node is lost, and the memory with it.
    const auto later = [&process, pointer] {
      guarded([&] { return drop_reference(process, pointer); });
    };
    OnUnwind still_held([&] { queued.hold(VirtualAddress::of(pointer), *memory); });
    std::vector<QueuedWork::Id> left = queued.await({&*memory, 1}, QueuedWork::Then::kDefer);
    still_held.dismiss();
    if (queued.defer(std::move(left), later)) {
      process.queue().drain();
      return UMA_OK;
    }
  }
  return drop_reference(process, pointer);
}

void note_mapping(Process& process, check::Kind kind, const program::Extent& extent) {
  if (!process.observer().sees_accesses()) return;
  process.observer().note(
      {.kind = kind,
       .address = extent.base.value,
       .place = extent.address.value,
       .bytes = extent.bytes,
       .value = extent.flags,
       .word = static_cast<uint32_t>(process.gpus().index_of(extent.address.port()))});
}

}  // namespace uma::lib
