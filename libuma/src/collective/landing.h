// HBM that a rank sets aside for a team, where peers put what cannot go straight to its buffer.
#pragma once

#include <uma/memory.h>
#include <uma/recovery.h>

#include "libuma/src/api/api.h"
#include "libuma/src/collective/rounds.h"
#include "libuma/src/error.h"

namespace uma::lib {

inline constexpr size_t kLandingBytes = 16 * kMiB;

// Allocates it on first use. After its bytes comes the word that counts the ring's steps.
inline uma_status need_landing(Team& team) {
  if (team.landing != nullptr) return UMA_OK;
  // Not by uma_alloc, which under --strict would keep peers out.
  Session& session = *Session::current();
  program::Extent extent{};
  UMA_TRY(allocate(session, session.port_id(), kLandingBytes + sizeof(uint64_t), UMA_POSTED, {},
                   extent));
  team.landing = static_cast<std::byte*>(extent.base.pointer());
  return UMA_OK;
}

// Runs a put to a peer. One on this node is written natively, and may die in the middle of it.
template <class Put>
uma_status put_to_peer(Put put) {
  uma_status status = UMA_OK;
  auto body = [&] { status = put(); };
  UMA_TRY(uma_try([](void* run) { (*static_cast<decltype(body)*>(run))(); }, &body));
  return status;
}

// The two users, which fill in the rest of the signature.
uma_status alltoall(Team& team, Signature signature, const Blocks& dst, const Blocks& src,
                    size_t longest);
uma_status ring_allreduce(Team& team, Signature signature, void* dst, const void* src);

}  // namespace uma::lib
