// Cuts a collective call into rounds, and keeps a window of them in flight.
#pragma once

#include "libuma/collective/team.h"

namespace uma::lib {

// A caller's buffer: one block, or one for each rank. It may be remote, so only copy() reads it.
struct Blocks {
  Blocks() = default;
  Blocks(const void* first, size_t bytes_each)
      : base(VirtualAddress::of(first)), each(bytes_each) {}
  Blocks(const void* origin, const size_t* block_sizes, const size_t* block_offsets)
      : base(VirtualAddress::of(origin)), sizes(block_sizes), offsets(block_offsets) {}

  size_t size_of(size_t rank) const { return sizes != nullptr ? sizes[rank] : each; }
  // What a rank's block has of the `bytes` from `offset` on.
  MutableBytes piece(size_t rank, size_t offset, size_t bytes) const;

  VirtualAddress base;
  size_t each = 0;
  const size_t* sizes = nullptr;
  const size_t* offsets = nullptr;
};

// `longest` is the size of the longest block at any rank. It returns once every rank has called it,
// even if that is 0.
uma_status run_rounds(Team& team, Signature signature, const Blocks& dst, const Blocks& src,
                      size_t longest);

// Gives every rank all ranks' values, as one step of the call that `signature` names.
template <Plain T>
uma_status gather_values(Team& team, Signature signature, const T& mine, std::vector<T>& all) {
  all.resize(team.size());
  signature.pattern = Pattern::kGather;
  return run_rounds(team, signature, {all.data(), sizeof(T)}, {&mine, sizeof(T)}, sizeof(T));
}

// Runs `give_up` between two barriers, and even if the team has failed.
uma_status free_together(const char* name, uma_team handle, Collective collective,
                         const std::function<uma_status(Team&)>& give_up);

// Waits for all ranks, and fails at each if `status` is a failure at any.
uma_status agree(Team& team, Signature signature, uma_status status);

}  // namespace uma::lib
