#include "libuma/device/allocation.h"

#include <uma/memory.h>

#include "libuma/device/device_numbers.h"
#include "libuma/device/lifetimes.h"
#include "libuma/device/queued_work.h"
#include "libuma/device/strict.h"
#include "libuma/support/on_unwind.h"
#include "protocol/program/mapping_records.h"

namespace uma::lib {
namespace {

uma_status drop_reference(Process& process, void* pointer, std::optional<FabricAddress> place) {
  const uint64_t logged = place ? place->value : logged_place(process, pointer);
  const VirtualAddress address =
      process.feature<Strict>().release(VirtualAddress::of(pointer), Strict::Hold::kReference);
  // The free goes by the manager, and must not overtake writes that go by a switch.
  process.queue().drain();
  process.observer().note(
      {.kind = check::Kind::kFree, .address = place ? 0 : address.value, .place = logged});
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
    if (status == UMA_OK) note_reference(process, check::Kind::kAllocate, extent, extent.base);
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
  auto& strict = process.feature<Strict>();
  const bool has_junk =
      strict.is_on() && (flags & UMA_UNINITIALIZED) != 0 && (flags & UMA_MODE_MASK) != UMA_MANAGED;
  flags &= ~UMA_UNINITIALIZED;
  UMA_TRY(check_allocation(bytes, flags));
  program::Extent extent{};
  const FlaggedAccesses undefined(has_junk ? check::kUndefined : check::Flag{});
  UMA_TRY(allocate(process, port, bytes, strict.allocation_flags(flags), {}, extent));
  if (has_junk) fill_with_junk(process, extent);
  strict.allocated(extent.base);
  process.feature<QueuedWork>().hold(extent.base, {extent.base, extent.bytes});
  pointer = extent.base.pointer();
  return UMA_OK;
}

uma_status free_memory(Process& process, void* pointer, std::optional<FabricAddress> place) {
  if (pointer == nullptr) return UMA_OK;
  auto& queued = process.feature<QueuedWork>();
  // Any other pointer is libuma's own, or one that the node will refuse.
  if (const std::optional<Span> memory = queued.let_go(VirtualAddress::of(pointer))) {
    // It fails only if the node is lost, and the memory with it.
    const auto later = [&process, pointer, place, origin = process.observer().caller()] {
      const Scoped blame(access_context.origin, &origin);
      guarded([&] { return drop_reference(process, pointer, place); });
    };
    OnUnwind still_held([&] { queued.hold(VirtualAddress::of(pointer), *memory); });
    std::vector<QueuedWork::Id> left = queued.await({&*memory, 1}, QueuedWork::Then::kDefer);
    still_held.dismiss();
    if (queued.defer(std::move(left), later)) {
      process.queue().drain();
      return UMA_OK;
    }
  }
  return drop_reference(process, pointer, place);
}

}  // namespace uma::lib
