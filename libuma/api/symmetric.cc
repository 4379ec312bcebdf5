// uma_alloc_all and uma_free_all: one range of addresses, and one table of all its mappings.
#include "libuma/api/symmetric.h"

#include <cinttypes>

#include "libuma/collective/rounds.h"
#include "libuma/device/allocation.h"
#include "libuma/device/strict.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

namespace {

// What each rank tells the others after allocating.
struct Grant {
  uma_status status;
  uint32_t reserved;
  FabricAddress address;
  GrantKey key;
};

template <class T>
uma_status exchange(const char* call, uma_team team, const T& own, std::vector<T>& all) {
  const std::string reason = own.status != UMA_OK ? last_sentence() : "";
  UMA_TRY(with_team(call, team, [&](Team& self) {
    return gather_values(self, {Collective::kAllocAll}, own, all);
  }));
  if (own.status != UMA_OK) return fail(own.status, "%s", reason.c_str());
  for (size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].status == UMA_OK) continue;
    return fail(all[rank].status, "%s failed on rank %zu with %s", call, rank,
                uma_status_name(all[rank].status));
  }
  return UMA_OK;
}

uma_status agree_on_range(Reservation& reservation, uma_team team, Wish own, VirtualAddress& base) {
  if (own.status == UMA_OK && uma_team_rank(team) == 0) {
    own.status = reservation.make(program::span_of(own.bytes) * uma_team_size(team), own.base);
  }
  std::vector<Wish> wishes;
  UMA_TRY(exchange("uma_alloc_all", team, own, wishes));
  const Wish& first = wishes[0];
  for (size_t rank = 1; rank < wishes.size(); ++rank) {
    const Wish& wish = wishes[rank];
    if (wish.bytes == first.bytes && wish.flags == first.flags) continue;
    return fail(UMA_ERROR_MISMATCH,
                "in uma_alloc_all, rank 0 asks for %" PRIu64
                " bytes with flags %#x, but rank %zu for %" PRIu64 " bytes with flags %#x",
                first.bytes, first.flags, rank, wish.bytes, wish.flags);
  }
  base = first.base;
  return UMA_OK;
}

}  // namespace

uma_status lib::require_team(uma_team team) {
  return uma_team_size(team) > 0 ? UMA_OK
                                 : fail(UMA_ERROR_INVALID_ARGUMENT, "there is no team %d", team);
}

uma_status lib::exchange_wishes(const char* call, uma_team team, const Wish& own,
                                std::vector<Wish>& all) {
  return exchange(call, team, own, all);
}

uma_status lib::allocate_parts(const char* call, Process& process, uma_team team,
                               std::span<const program::Extent> parts) {
  const size_t own_rank = uma_team_rank(team);
  program::Extent own = parts[own_rank];
  const uma_status allocated = own.bytes == 0
                                   ? UMA_OK
                                   : allocate(process, process.device().port(), own.bytes,
                                              own.flags, own.base, own, own.shape);
  std::vector<Grant> grants;
  if (const uma_status status =
          exchange(call, team, Grant{allocated, 0, own.address, own.key}, grants);
      status != UMA_OK) {
    if (allocated == UMA_OK) uma_free(own.base.pointer());
    return status;
  }

  if (own.bytes != 0) process.feature<QueuedWork>().hold(own.base, {own.base, own.bytes});
  AddressSpace& space = process.space();
  for (size_t rank = 0; rank < grants.size(); ++rank) {
    program::Extent extent = parts[rank];
    if (rank == own_rank || extent.bytes == 0) continue;
    extent.address = grants[rank].address;
    extent.key = grants[rank].key;
    // The node must know who maps its memory. If either fails, say because that rank has exited
    // already, the first touch reports it.
    if (space.is_native(extent.address.port())) {
      space.open(extent.base, extent.key);
    } else {
      space.install(extent, space.revocations());
    }
  }
  return UMA_OK;
}

bool lib::keep_parts_for_work(Process& process, std::span<const Span> parts, size_t own) {
  if (process.feature<QueuedWork>().await(parts, QueuedWork::Then::kDefer).empty()) return false;
  for (size_t rank = 0; rank < parts.size(); ++rank) {
    if (rank == own || parts[rank].bytes == 0) continue;
    // It fails for a rank that is gone, and the barrier will say so.
    uma_handle handle;
    void* reference = nullptr;
    if (uma_export(parts[rank].base.pointer(), &handle) == UMA_OK &&
        uma_import(&handle, 0, &reference) == UMA_OK) {
      uma_free(reference);
    }
  }
  return true;
}

uma_status uma_alloc_all(uma_team team, size_t bytes, unsigned flags, void** ptrs) {
  return with_process([&](Process& process) {
    UMA_TRY(require_team(team));
    const uma_status valid = ptrs != nullptr ? check_allocation(bytes, flags)
                                             : fail(UMA_ERROR_INVALID_ARGUMENT, "ptrs is null");
    auto& strict = process.feature<Strict>();
    flags = strict.allocation_flags(flags);
    VirtualAddress base;
    Reservation reservation(process.space());
    UMA_TRY(agree_on_range(reservation, team, {valid, flags, bytes}, base));

    const uint64_t stride = program::span_of(bytes);
    std::vector<program::Extent> parts(uma_team_size(team));
    for (size_t rank = 0; rank < parts.size(); ++rank)
      parts[rank] = {.base = base + rank * stride, .bytes = bytes, .flags = flags};
    UMA_TRY(allocate_parts("uma_alloc_all", process, team, parts));
    const size_t own = uma_team_rank(team);
    strict.allocated(parts[own].base);
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      ptrs[rank] = parts[rank].base.pointer();
      if (rank != own) ptrs[rank] = strict.relocate_peer(parts[rank].base).pointer();
    }
    return UMA_OK;
  });
}

uma_status uma_free_all(uma_team team, void** ptrs) {
  if (ptrs == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "ptrs is null");
  bool kept = false;
  // What fails here fails again below, where the other ranks are not left waiting.
  with_process([&](Process& process) {
    UMA_TRY(require_team(team));
    const size_t own = uma_team_rank(team);
    const auto memory = process.feature<QueuedWork>().held(VirtualAddress::of(ptrs[own]));
    if (!memory) return UMA_OK;
    std::vector<Span> parts(uma_team_size(team));
    for (size_t rank = 0; rank < parts.size(); ++rank)
      parts[rank] = Span::of(ptrs[rank], memory->bytes);
    kept = keep_parts_for_work(process, parts, own);
    return UMA_OK;
  });
  return free_together(__func__, team, Collective::kFreeAll, [&](const Team& self) {
    Process& process = *Process::current();
    for (uint32_t rank = 0; rank < self.size(); ++rank) {
      if (rank == self.rank) continue;
      const VirtualAddress shared =
          process.feature<Strict>().release(VirtualAddress::of(ptrs[rank]), Strict::Hold::kPeer);
      if (!kept) process.space().forget(shared);
    }
    return uma_free(ptrs[self.rank]);
  });
}
