// HBM that a rank sets aside for a team, where peers put what cannot go straight to its buffer.
#pragma once

#include <uma/memory.h>

#include "libuma/collective/rounds.h"
#include "libuma/device/allocation.h"

namespace uma::lib {

inline constexpr size_t kLandingBytes = 16 * kMiB;

// Allocates it on first use. After its bytes comes the word that counts the ring's steps.
inline uma_status need_landing(Team& team) {
  if (team.landing != nullptr) return UMA_OK;
  // Not by uma_alloc, which under --strict would keep peers out.
  Process& process = team.process;
  program::Extent extent{};
  UMA_TRY(allocate(process, process.device().port(), kLandingBytes + sizeof(uint64_t), UMA_POSTED,
                   {}, extent));
  team.landing = static_cast<std::byte*>(extent.base.pointer());
  return UMA_OK;
}

// The two users, which fill in the rest of the signature.
uma_status alltoall(Team& team, Signature signature, const Blocks& dst, const Blocks& src,
                    size_t longest);
uma_status ring_allreduce(Team& team, Signature signature, void* dst, const void* src);

}  // namespace uma::lib
