// Runs a kernel on the fabric.
#pragma once

#include <atomic>
#include <optional>

#include "ptx/code/launch.h"
#include "ptx/code/region.h"

namespace uma::cuda {

// What the kernels of one context may reach. Several threads call it at once.
class AddressView {
 public:
  virtual ~AddressView() = default;

  // Empty if the address is not mapped, or this GPU has no access.
  virtual std::optional<ptx::Region> find(uint64_t address) const = 0;
  // Where the address is, to follow a colon: "it is 16 bytes past the end of the 4096 bytes from
  // cudaMalloc at 0x...", or "it is in ... on device 1, and peer access is not enabled".
  virtual std::string describe(uint64_t address) const = 0;
  // Rises whenever something that find() has given stops being true.
  virtual uint64_t version() const = 0;
};

// Returns when every block has ended and its writes have landed, or at the first fault, whose
// sentence names the kernel, block, thread and source line. A kMemory fault has a uma_status.
// `device` is libuma's number. The calling thread does the work, with helpers for a large grid.
// Setting `cancel` ends it soon.
std::optional<ptx::Fault> run_kernel(int device, const AddressView& addresses,
                                     const ptx::Launch& launch, const std::atomic<bool>& cancel);

}  // namespace uma::cuda
