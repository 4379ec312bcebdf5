#include "compat/cuda/core/context.h"

#include <cinttypes>
#include <cstdio>

namespace uma::cuda::api {

Context::Context(const Device& gpu, unsigned context_flags, uint64_t number)
    : Object(0, number), device(gpu), id(new_handle()), flags(context_flags) {}

void Context::check_healthy() const {
  if (sticky_error_ == cudaSuccess) return;
  const std::lock_guard lock(failure_mutex_);
  fail(sticky_error_, "device %d failed earlier: %s", device.ordinal, failure_.c_str());
}

void Context::poison(cudaError_t error, const std::string& sentence) {
  const std::lock_guard lock(failure_mutex_);
  if (stopping) return;
  failure_ = sentence;
  const char* name = runtime_error_name(error);
  std::fprintf(stderr, "uma: %s on device %d of node %d: %s\n", name != nullptr ? name : "an error",
               device.ordinal, node_of(device.number), sentence.c_str());
  sticky_error_ = error;
  stopping = true;
}

CUmemAccess_flags Context::access_to(const Range& range) const {
  if (range.kind == Range::kOpened && peers[range.user]) return CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  if (range.rights) return static_cast<CUmemAccess_flags>((*range.rights)[device.ordinal].load());
  if (range.kind == Range::kRegistered && (range.flags & cudaHostRegisterReadOnly) != 0)
    return CU_MEM_ACCESS_FLAGS_PROT_READ;
  const bool is_for_peers = range.kind == Range::kDevice || range.kind == Range::kVariable;
  return !is_for_peers || range.user == device.ordinal || peers[range.user]
             ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
             : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

std::optional<ptx::Region> Context::region_of(const Range& range) const {
  const CUmemAccess_flags access = access_to(range);
  if (access == CU_MEM_ACCESS_FLAGS_PROT_NONE) return {};
  return ptx::Region{range.begin, range.reach(), range.target, range.path,
                     access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
}

std::string Context::describe(uint64_t address) const {
  const RangePointer range = address_map().find(address);
  if (!range) return address_map().describe_gap(address);
  const uint64_t offset = address - range->begin;
  std::string place = offset < range->bytes
                          ? text("it is at offset %" PRIu64 " of ", offset)
                          : text("it is %" PRIu64 " bytes past the end of ", offset - range->bytes);
  place += range->name();
  if (range->node >= 0) place += text(" on node %d", range->node);
  switch (access_to(*range)) {
    case CU_MEM_ACCESS_FLAGS_PROT_READWRITE:
      return place;
    case CU_MEM_ACCESS_FLAGS_PROT_READ:
      return place + text(", which device %d may only read", device.ordinal);
    default:
      if (!range->rights || range->kind == Range::kOpened)
        return place + text(" on device %d, and peer access is not enabled", range->user);
      return place + text(", and %s has not given device %d access",
                          range->kind == Range::kPooled ? "cudaMemPoolSetAccess" : "cuMemSetAccess",
                          device.ordinal);
  }
}

}  // namespace uma::cuda::api
