#include "compat/shmem/src/active_sets.h"

#include <uma/interop.h>
#include <uma/uma.h>

#include <algorithm>

#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

// A node's table of teams is shared by its PEs. A set beyond these has a team for one call only.
constexpr size_t kMaxKeptSets = 64;

// What a pSync array holds while a team forms. It is all zero before and after.
struct SyncArray {
  uint64_t arrived;  // counted at the first PE
  uint64_t released;
  std::byte letter[SHMEM_SYNC_SIZE * sizeof(long) - 2 * sizeof(uint64_t)];
};
static_assert(SHMEM_SYNC_VALUE == 0);

// Only the set's own PEs take part, so they meet through their pSync arrays.
struct Meeting {
  const Call& call;
  Group group;
  long* sync;

  SyncArray& at(int index) const {
    return *reinterpret_cast<SyncArray*>(
        runtime(call).writable(call, sync, sizeof(SyncArray), group.members.at(index)));
  }

  void await(uint64_t& word, uint64_t value) const {
    call.check(uma_wait_u64(&word, UMA_GE, value, UMA_FOREVER, nullptr));
    call.check(uma_swap_u64(&word, 0, nullptr));
  }

  void barrier() const {
    call.check(uma_fence_release());
    if (group.own != 0) {
      call.check(uma_fetch_add_u64(&at(0).arrived, 1, nullptr));
      return await(at(group.own).released, 1);
    }
    await(at(0).arrived, group.members.size - 1);
    for (int index = 1; index < group.members.size; ++index) {
      call.check(uma_swap_u64(&at(index).released, 1, nullptr));
    }
  }

  void gather(std::byte* all, const std::byte* own, size_t bytes_each) const {
    for (size_t done = 0; done < bytes_each; done += sizeof(SyncArray::letter)) {
      const size_t bytes = std::min(bytes_each - done, sizeof(SyncArray::letter));
      call.check(uma_copy(at(group.own).letter, own + done, bytes));
      barrier();
      for (int index = 0; index < group.members.size; ++index) {
        call.check(uma_copy(all + index * bytes_each + done, at(index).letter, bytes));
      }
      barrier();
      call.check(uma_memset(at(group.own).letter, 0, bytes));
    }
  }

  uma_team form() {
    const auto exchange = [](void* all, const void* own, size_t bytes_each, void* self) {
      static_cast<Meeting*>(self)->gather(static_cast<std::byte*>(all),
                                          static_cast<const std::byte*>(own), bytes_each);
      return 0;
    };
    uma_team team = UMA_NO_TEAM;
    call.check(uma_team_create(group.own, group.members.size, exchange, this, &team));
    return team;
  }
};

Group group_of(const Call& call, const ActiveSet& set) {
  const Runtime& job = runtime(call);
  const int log_stride = set.size == 1 ? 0 : set.log_stride;
  if (set.start < 0 || set.size < 1 || log_stride < 0 || log_stride > 30 ||
      set.start + (int64_t{set.size - 1} << log_stride) >= job.size) {
    call.fail("PE_start %d, logPE_stride %d and PE_size %d are no active set of PEs 0 to %d",
              set.start, set.log_stride, set.size, job.size - 1);
  }
  const Members members{set.start, 1 << log_stride, set.size};
  const int own = members.index_of(job.own);
  if (own < 0) {
    call.fail("this PE is not in the active set with PE_start %d, logPE_stride %d and PE_size %d",
              set.start, set.log_stride, set.size);
  }
  return {members, own, UMA_WORLD};
}

}  // namespace

ActiveSets::ActiveSets(uma_team world, bool has_threads) {
  uint32_t anywhere = has_threads ? 1 : 0;
  require(uma_allreduce(world, &anywhere, &anywhere, 1, UMA_U32, UMA_OR));
  by_sync_array_ = anywhere != 0;
}

ActiveSets::~ActiveSets() {
  for (const auto& [key, team] : kept_) uma_team_destroy(team);
}

ActiveSets::Lease ActiveSets::lease(const Call& call, const ActiveSet& active) {
  Group group = group_of(call, active);
  if (!by_sync_array_ && active.size == runtime(call).size) return {group, false};
  const Key key{group.members, by_sync_array_ ? active.sync : nullptr};
  std::unique_lock lock(mutex_);
  if (const auto entry = kept_.find(key); entry != kept_.end()) {
    group.fabric = entry->second;
    return {group, false};
  }
  uint32_t full = kept_.size() >= kMaxKeptSets ? 1 : 0;
  lock.unlock();

  group.fabric = Meeting{call, group, active.sync}.form();
  // All keep the team or none does. After this, every pSync array is clean again too.
  call.check(uma_allreduce(group.fabric, &full, &full, 1, UMA_U32, UMA_OR));
  lock.lock();
  if (full == 0) kept_[key] = group.fabric;
  return {group, full != 0};
}

}  // namespace uma::shmem
