// What a kernel needs under `uma run --check`: memory that does not trap, and a recorder.
#pragma once

#include "compat/cuda/kernel/checker.h"
#include "compat/cuda/kernel/run.h"
#include "ptx/warp/recorder.h"

namespace uma::cuda {

// Every pointer of the fabric then traps. This leads a direct region to libuma's own mapping of it,
// or else to requests.
ptx::Region without_traps(ptx::Region region);

// All of a kernel's threads may share it.
class KernelRecorder final : public ptx::Recorder {
 public:
  // Its life brackets the kernel's events in those of the calling thread's stream.
  KernelRecorder(const AddressView& addresses, const ptx::Launch& launch, uint64_t workspace);
  KernelRecorder(const KernelRecorder&) = delete;
  KernelRecorder& operator=(const KernelRecorder&) = delete;
  ~KernelRecorder() override;

  // For the threads that run warps, whose accesses libuma must not log again.
  const check::Role& role() const { return role_; }

  std::optional<ptx::Placement> locate(uint64_t address) override;
  uint64_t label(std::string_view function, std::string_view file, uint32_t line) override;
  void append(std::span<check::Event> events) override;

 private:
  const AddressView& addresses_;
  check::Role role_;
};

}  // namespace uma::cuda
