// A window's synchronization. Active targets exchange empty messages; passive ones have lock words.
#include <uma/pools.h>
#include <uma/recovery.h>

#include <numeric>
#include <set>
#include <utility>

#include "compat/mpi/layer/window.h"

namespace uma::mpi {
namespace {

enum Tag { kPosted, kCompleted };

// A lock word that one holds alone has this value.
constexpr uint64_t kExclusive = uint64_t{1} << 63;
constexpr uint64_t kRankCheckIntervalNs = 1'000'000'000;

void notify(int rank, Tag tag, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(PMPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, comm, &request));
  check_mpi(PMPI_Request_free(&request));
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw Error{MPI_ERR_RMA_SYNC, otherwise};
}

// A failed write is this rank's to report, and must not keep the others out.
void give_back(uint64_t* word, uint64_t share) {
  const uma_status released = uma_fence_release();
  check(uma_fetch_add_u64(word, -share, nullptr));
  check(released);
}

}  // namespace

void Window::take_lock(uint64_t* word, bool exclusive) const {
  const uint64_t most_holders = exclusive ? 0 : kExclusive - 1;
  for (uint64_t expected = 0, seen = 0;; expected = seen) {
    check(uma_compare_swap_u64(word, expected, exclusive ? kExclusive : expected + 1, &seen));
    if (seen == expected) return check(uma_fence_acquire());
    while (seen > most_holders) {
      const uma_status status =
          uma_wait_u64(word, UMA_LE, most_holders, kRankCheckIntervalNs, &seen);
      if (status == UMA_ERROR_TIMEOUT) {
        check_ranks();
      } else {
        check(status);
      }
    }
  }
}

// A lock outlives its holder, and the word does not say who holds it.
void Window::check_ranks() const {
  std::set<int> asked;
  for (int rank = 0; rank < comm_.size; ++rank) {
    if (!asked.insert(parts_[rank].device).second) continue;
    uma_memory_info info{.size = sizeof info};
    if (uma_memory_query(parts_[rank].device, &info) != UMA_ERROR_NODE_LOST) continue;
    throw Error{MPI_ERR_OTHER, "UMA_ERROR_NODE_LOST: rank " + std::to_string(rank) +
                                   " may hold the lock, and is gone: " + uma_last_error()};
  }
  if (comm_.team != UMA_NO_TEAM) check(uma_team_check(comm_.team));
}

void Window::exclusively(int rank, const std::function<void()>& update) const {
  uint64_t* word = &locks_[rank].update;
  take_lock(word, true);
  try {
    update();
  } catch (...) {
    give_back(word, kExclusive);
    throw;
  }
  give_back(word, kExclusive);
}

void Window::synchronize() {
  check(uma_fence_release());
  check(uma_fence_acquire());
}

std::vector<int> Window::ranks_in(MPI_Group group) const {
  if (group == MPI_GROUP_NULL) throw Error{MPI_ERR_GROUP, "the group is MPI_GROUP_NULL"};
  int size = 0;
  check_mpi(PMPI_Group_size(group, &size));
  if (size == 0) return {};
  std::vector<int> members(size);
  std::vector<int> ranks(size);
  std::iota(members.begin(), members.end(), 0);
  MPI_Group all = MPI_GROUP_NULL;
  check_mpi(PMPI_Comm_group(comm_.handle, &all));
  const int code = PMPI_Group_translate_ranks(group, size, members.data(), all, ranks.data());
  PMPI_Group_free(&all);
  check_mpi(code);
  if (std::ranges::count(ranks, MPI_UNDEFINED) == 0) return ranks;
  throw Error{MPI_ERR_GROUP, "the group has a process that the window has not"};
}

void Window::post(MPI_Group origins, int assertions) {
  require(!exposure_, "the window is exposed already");
  const std::vector<int> ranks = ranks_in(origins);
  check(uma_fence_release());
  exposure_.emplace();
  for (const int rank : ranks) {
    check_mpi(PMPI_Irecv(nullptr, 0, MPI_BYTE, rank, kCompleted, comm_.handle,
                         &exposure_->emplace_back()));
    if ((assertions & MPI_MODE_NOCHECK) == 0) notify(rank, kPosted, comm_.handle);
  }
}

void Window::start(MPI_Group targets, int assertions) {
  require(!targets_, "an access epoch has started already");
  targets_ = ranks_in(targets);
  for (const int rank : *targets_) {
    if ((assertions & MPI_MODE_NOCHECK) != 0) break;
    check_mpi(PMPI_Recv(nullptr, 0, MPI_BYTE, rank, kPosted, comm_.handle, MPI_STATUS_IGNORE));
  }
  check(uma_fence_acquire());
}

void Window::complete() {
  require(targets_.has_value(), "it needs MPI_Win_start first");
  const uma_status released = uma_fence_release();
  for (const int rank : *targets_) notify(rank, kCompleted, comm_.handle);
  targets_.reset();
  check(released);
}

bool Window::finish_exposure(bool wait) {
  require(exposure_.has_value(), "it needs MPI_Win_post first");
  for (; !exposure_->empty(); exposure_->pop_back()) {
    int done = 1;
    MPI_Request* request = &exposure_->back();
    check_mpi(wait ? PMPI_Wait(request, MPI_STATUS_IGNORE)
                   : PMPI_Test(request, &done, MPI_STATUS_IGNORE));
    if (done == 0) return false;
  }
  exposure_.reset();
  check(uma_fence_acquire());
  return true;
}

void Window::lock(int type, int rank, int assertions) {
  if (rank == MPI_PROC_NULL) return;
  part(rank);
  if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE) {
    throw Error{MPI_ERR_LOCKTYPE, "a lock is MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE"};
  }
  require(holds_[rank] == Hold::kNone, "this process has locked that rank already");
  if ((assertions & MPI_MODE_NOCHECK) != 0) {
    check(uma_fence_acquire());
    holds_[rank] = Hold::kUnchecked;
  } else {
    take_lock(&locks_[rank].epoch, type == MPI_LOCK_EXCLUSIVE);
    holds_[rank] = type == MPI_LOCK_EXCLUSIVE ? Hold::kExclusive : Hold::kShared;
  }
}

void Window::unlock(int rank) {
  if (rank == MPI_PROC_NULL) return;
  part(rank);
  const Hold hold = std::exchange(holds_[rank], Hold::kNone);
  require(hold != Hold::kNone, "this process has not locked that rank");
  if (hold == Hold::kUnchecked) return check(uma_fence_release());
  give_back(&locks_[rank].epoch, hold == Hold::kExclusive ? kExclusive : 1);
}

// If it fails, it holds none.
void Window::lock_all(int assertions) {
  int rank = 0;
  try {
    for (; rank < comm_.size; ++rank) lock(MPI_LOCK_SHARED, rank, assertions);
  } catch (const Error&) {
    unlock_first(rank);
    throw;
  }
}

// One that fails does not keep the rest locked.
void Window::unlock_first(int ranks) {
  std::optional<Error> first;
  for (int rank = 0; rank < ranks; ++rank) {
    try {
      unlock(rank);
    } catch (const Error& error) {
      if (!first) first = error;
    }
  }
  if (first) throw Error{*first};
}

}  // namespace uma::mpi
