// The C calls for barriers and collectives: they check their arguments and pick the rounds.
#include <algorithm>

#include "libuma/collective/arguments.h"
#include "libuma/collective/landing.h"
#include "libuma/device/fences.h"
#include "libuma/device/transfer.h"

namespace uma::lib {
namespace {

// A barrier `is_split` if the thread goes on to other work before it departs.
uma_status arrive(Team& team, bool is_split) {
  const uma_status released = release(team.process);
  // After a timeout, the others could read memory that lives and lacks this rank's writes.
  if (released == UMA_ERROR_TIMEOUT && team.size() > 1) return team.abandon_call(released);
  // Any other failed write is this rank's to report. It still arrives, or the others would wait for
  // ever.
  if (team.size() > 1) {
    const collective::RoundRecord record{team.seat_name(), {}};
    team.note_meeting(check::Kind::kArrive);
    UMA_TRY(team.process.port().check());
    Queue& queue = team.process.queue();
    team.arrival = is_split ? queue.lasting_ticket() : Ticket();
    if (!team.arrival) team.arrival = queue.take_ticket();
    queue.submit(team.arrival, collective::kRound, {bytes_of(record)});
  }
  team.has_arrived = true;
  return released;
}

uma_status depart(Team& team) {
  team.has_arrived = false;
  Ticket arrival = std::exchange(team.arrival, {});
  if (arrival) UMA_TRY(await_ranks(team, arrival));
  team.note_meeting(check::Kind::kDepart);
  acquire(team.process);
  return UMA_OK;
}

uma_status check_root(const Team& team, int root) {
  if (root >= 0 && static_cast<uint32_t>(root) < team.size()) return UMA_OK;
  return fail(UMA_ERROR_INVALID_ARGUMENT, "the root is %d, but the team has ranks 0 to %u", root,
              team.size() - 1);
}

// Checks a reduction's arguments, and completes its signature.
uma_status prepare(const Team& team, Signature& signature, const void* dst, const void* src,
                   const uma_type& type, const uma_op& op, size_t& bytes) {
  UMA_TRY(check_reduction(type, op, signature.reduction));
  const size_t width = signature.reduction.element_bytes();
  UMA_TRY(
      check_buffer("src", src, signature.amount, width * (signature.scatters() ? team.size() : 1)));
  if (signature.pattern != Pattern::kReduceToRoot || team.rank == signature.root) {
    UMA_TRY(check_buffer("dst", dst, signature.amount, width));
  }
  bytes = signature.amount * width;
  return UMA_OK;
}

uma_status run_reduction(Team& team, Signature signature, void* dst, const void* src,
                         const uma_type& type, const uma_op& op, bool by_ring = false) {
  size_t bytes = 0;
  UMA_TRY(prepare(team, signature, dst, src, type, op, bytes));
  if (by_ring && team.size() > 1) return ring_allreduce(team, signature, dst, src);
  return run_rounds(team, signature, {dst, bytes}, {src, bytes}, bytes);
}

// Finds the longest block anywhere, and fails at every rank if any pair disagrees on a size.
uma_status compare_sizes(Team& team, const Blocks& dst, const Blocks& src, size_t& longest) {
  struct Finding {
    uint64_t longest, peer, sent, expected;
  };
  const Signature signature{.collective = Collective::kAllToAllV, .pattern = Pattern::kTranspose};
  std::vector<size_t> coming(team.size());
  UMA_TRY(run_rounds(team, signature, {coming.data(), sizeof(size_t)}, {src.sizes, sizeof(size_t)},
                     sizeof(size_t)));
  Finding mine{.longest = std::ranges::max(coming)};
  for (size_t peer = 0; peer < team.size(); ++peer) {
    if (coming[peer] != dst.sizes[peer]) mine = {0, peer, coming[peer], dst.sizes[peer]};
  }
  std::vector<Finding> findings;
  UMA_TRY(gather_values(team, signature, mine, findings));
  for (size_t rank = 0; rank < team.size(); ++rank) {
    const Finding& finding = findings[rank];
    if (finding.sent != finding.expected) {
      return fail(UMA_ERROR_MISMATCH,
                  "in uma_alltoallv, rank %u sends %zu bytes to rank %u, which expects %zu",
                  team.places[finding.peer].job_rank, finding.sent, team.places[rank].job_rank,
                  finding.expected);
    }
    longest = std::max(longest, finding.longest);
  }
  return UMA_OK;
}

uma_status check_blocks(const Team& team, const char* name, const Blocks& blocks) {
  if (blocks.sizes == nullptr || blocks.offsets == nullptr) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "the sizes or offsets of %s are null", name);
  }
  return check_buffer(name, blocks.base.pointer(),
                      *std::max_element(blocks.sizes, blocks.sizes + team.size()), 1);
}

}  // namespace
}  // namespace uma::lib

using namespace uma::lib;

size_t uma_type_size(uma_type type) {
  const uma::collective::Reduction reduction{number_of(type), UMA_SUM};
  return reduction.valid() ? reduction.element_bytes() : 0;
}

uma_status uma_barrier(uma_team team) {
  return with_team(__func__, team, [](Team& self) {
    const uma_status arrived = arrive(self, false);
    if (self.has_arrived) UMA_TRY(depart(self));
    return arrived;
  });
}

uma_status uma_barrier_arrive(uma_team team) {
  return with_team(__func__, team, [](Team& self) { return arrive(self, true); });
}

uma_status uma_barrier_wait(uma_team team) {
  return with_team(__func__, team, depart, Phase::kBarrierWait);
}

uma_status uma_barrier_test(uma_team team) {
  const auto test = [](Team& self) {
    if (!self.arrival || self.arrival.ready()) return depart(self);
    return fail(UMA_ERROR_NOT_READY, "not every rank has arrived at the barrier");
  };
  return with_team(__func__, team, test, Phase::kBarrierWait);
}

uma_status uma_broadcast(uma_team team, void* dst, const void* src, size_t bytes, int root) {
  return with_team(__func__, team, [&](Team& self) {
    UMA_TRY(check_root(self, root));
    const Signature signature{
        Collective::kBroadcast, Pattern::kBroadcast, {}, static_cast<uint32_t>(root), bytes};
    const bool is_root = self.rank == signature.root;
    UMA_TRY(check_buffer("dst", dst, bytes, 1));
    if (is_root) UMA_TRY(check_buffer("src", src, bytes, 1));
    UMA_TRY(run_rounds(self, signature, {dst, bytes}, {src, bytes}, bytes));
    return is_root && dst != src ? copy(self.process, dst, src, bytes) : UMA_OK;
  });
}

uma_status uma_allgather(uma_team team, void* dst, const void* src, size_t bytes_each) {
  return with_team(__func__, team, [&](Team& self) {
    UMA_TRY(check_buffer("dst", dst, bytes_each, self.size()));
    UMA_TRY(check_buffer("src", src, bytes_each, 1));
    return run_rounds(self, {Collective::kAllGather, Pattern::kGather, {}, 0, bytes_each},
                      {dst, bytes_each}, {src, bytes_each}, bytes_each);
  });
}

uma_status uma_alltoall(uma_team team, void* dst, const void* src, size_t bytes_each) {
  return with_team(__func__, team, [&](Team& self) {
    UMA_TRY(check_buffer("dst", dst, bytes_each, self.size()));
    UMA_TRY(check_buffer("src", src, bytes_each, self.size()));
    return alltoall(self, {.collective = Collective::kAllToAll, .amount = bytes_each},
                    {dst, bytes_each}, {src, bytes_each}, bytes_each);
  });
}

uma_status uma_alltoallv(uma_team team, void* dst, const size_t* dst_bytes,
                         const size_t* dst_offsets, const void* src, const size_t* src_bytes,
                         const size_t* src_offsets) {
  return with_team(__func__, team, [&](Team& self) {
    const Blocks to(dst, dst_bytes, dst_offsets);
    const Blocks from(src, src_bytes, src_offsets);
    UMA_TRY(check_blocks(self, "dst", to));
    UMA_TRY(check_blocks(self, "src", from));
    size_t longest = 0;
    UMA_TRY(compare_sizes(self, to, from, longest));
    return alltoall(self, {.collective = Collective::kAllToAllV}, to, from, longest);
  });
}

uma_status uma_allreduce(uma_team team, void* dst, const void* src, size_t count, uma_type type,
                         uma_op op) {
  return with_team(__func__, team, [&](Team& self) {
    return run_reduction(self, {Collective::kAllReduce, Pattern::kReduceToAll, {}, 0, count}, dst,
                         src, type, op, allreduce_algorithm(team) == UMA_ALGORITHM_RING);
  });
}

uma_status uma_reduce(uma_team team, void* dst, const void* src, size_t count, uma_type type,
                      uma_op op, int root) {
  return with_team(__func__, team, [&](Team& self) {
    UMA_TRY(check_root(self, root));
    return run_reduction(
        self, {Collective::kReduce, Pattern::kReduceToRoot, {}, static_cast<uint32_t>(root), count},
        dst, src, type, op);
  });
}

uma_status uma_reduce_scatter(uma_team team, void* dst, const void* src, size_t count_each,
                              uma_type type, uma_op op) {
  return with_team(__func__, team, [&](Team& self) {
    return run_reduction(self,
                         {Collective::kReduceScatter, Pattern::kReduceScatter, {}, 0, count_each},
                         dst, src, type, op);
  });
}
