#include "compat/nvshmem/shared_state.h"

#include <uma_cuda.h>

#include <atomic>
#include <cstdio>
#include <string>

#include "compat/shmem/src/ending.h"

const uma::shmem::Dialect uma::shmem::kDialect{"nvshmem", "NVSHMEM", true, nvshmem::heed_kernels};

namespace uma::nvshmem {
namespace {

using uma_nvshmem::Complaint;

[[gnu::constructor]] void show_state_to_kernels() {
  shared.state.own = -1;
  shared.state.heaps = shared.heaps;
  shared.state.teams = shared.teams;
  umaCudaProvideVariable("uma_nvshmem_state_1", &shared, sizeof shared);
}

std::string sentence_of(const Complaint& complaint) {
  const std::string number = std::to_string(complaint.value);
  char text[32];
  std::snprintf(text, sizeof text, "%p", reinterpret_cast<void*>(complaint.value));
  const std::string address = text;
  switch (complaint.kind) {
    case Complaint::kNoPe:
      return "there is no PE " + number;
    case Complaint::kNotSymmetric:
      if (shared.state.heap_bytes == 0) {
        return "there is no symmetric heap yet; call nvshmem_barrier_all after cudaSetDevice";
      }
      if (shared.state.offset_of(reinterpret_cast<void*>(complaint.value)) <
          shared.state.heap_bytes) {
        return "the bytes at " + address + " go past the end of the symmetric heap";
      }
      return address + " is not symmetric: it is not from nvshmem_malloc";
    case Complaint::kMisaligned:
      return address + " is not aligned to its type";
    case Complaint::kNoTeam:
      return number + " is no team, or has been destroyed";
    case Complaint::kComparison:
      return "cmp is " + number + ", which is none of NVSHMEM_CMP_EQ, NE, LT, LE, GT and GE";
    case Complaint::kSignalOp:
      return "sig_op is " + number + ", which is neither NVSHMEM_SIGNAL_SET nor NVSHMEM_SIGNAL_ADD";
    default:
      return "dest, at " + address + ", overlaps source";
  }
}

}  // namespace

SharedState shared;

void heed_kernels() {
  Complaint& complaint = shared.state.complaint;
  const uint32_t kind = std::atomic_ref(complaint.kind).load(std::memory_order_acquire);
  if (kind == Complaint::kNone) return;
  if (kind == Complaint::kExit)
    shmem::end_job(static_cast<int>(complaint.value), shmem::Handlers::kSkip);
  const auto& [bx, by, bz] = complaint.block;
  const auto& [tx, ty, tz] = complaint.thread;
  named(complaint.routine)
      .fail("in block (%u,%u,%u), thread (%u,%u,%u) of a kernel: %s", bx, by, bz, tx, ty, tz,
            sentence_of(complaint).c_str());
}

}  // namespace uma::nvshmem
