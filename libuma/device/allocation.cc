#include "libuma/device/allocation.h"

#include <uma/memory.h>

#include "libuma/device/device_numbers.h"
#include "libuma/device/strict.h"
#include "protocol/program/mapping_records.h"

namespace uma::lib {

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
  uma_status status = process.queue().call(
      RecordKind::kAllocate, {bytes_of(program::AllocateRecord{port, flags, bytes, base, shape})},
      writable_bytes_of(extent));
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
  pointer = extent.base.pointer();
  return UMA_OK;
}

uma_status free_memory(Process& process, void* pointer) {
  if (pointer == nullptr) return UMA_OK;
  const VirtualAddress address =
      process.feature<Strict>().release(VirtualAddress::of(pointer), Strict::Hold::kReference);
  // The free goes by the manager, and must not overtake writes that go by a switch.
  process.queue().drain();
  process.observer().note(check::Kind::kFree, address.value);
  const uma_status status = process.queue().call(RecordKind::kFree, {bytes_of(address)});
  return status == UMA_OK ? UMA_OK : fail_while(status, "cannot free %p", pointer);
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
