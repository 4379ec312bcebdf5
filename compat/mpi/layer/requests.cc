// Requests with staged buffers: the calls that start, complete and free them move the data.
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "compat/mpi/layer/staging.h"

namespace uma::mpi {
namespace {

struct Operation {
  void finish(int code, const MPI_Status& status) {
    if (std::exchange(is_active, false)) staging.store(code, &status);
  }

  Staging staging;
  bool is_active;
};

using Operations = std::unordered_map<MPI_Request, Operation>;

struct Table {
  std::mutex mutex;
  std::mutex settling;  // no thread returns while another still copies what it has waited for
  Operations by_request;
  Operations freed;  // by the program while active; the library still has them
};

// Never destroyed: the library may use a freed request's buffer until it has ended.
Table& table = *new Table;
// They spare programs without fabric buffers the lock.
constinit std::atomic<bool> any_tracked{false};
constinit std::atomic<bool> any_freed{false};

// Takes the staged ones among some requests out of the table for the length of a call. Once the
// library has completed a request, another thread may be given the same handle.
class Claim {
 public:
  Claim(Call& call, int count, MPI_Request* requests) : call_(call), requests_(requests) {
    if (!any_tracked.load(std::memory_order_relaxed) || requests == nullptr) return;
    const std::lock_guard lock(table.mutex);
    for (int index = 0; index < count; ++index) {
      if (auto node = table.by_request.extract(requests[index])) {
        claimed_.push_back({index, std::move(node)});
      }
    }
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (empty()) return;
    const std::lock_guard lock(table.mutex);
    for (auto& [index, node] : claimed_) {
      if (requests_[index] != MPI_REQUEST_NULL) table.by_request.insert(std::move(node));
    }
    any_tracked = !table.by_request.empty();
  }

  bool empty() const { return claimed_.empty(); }

  // The program's statuses, or others if it ignores them.
  MPI_Status* statuses(MPI_Status* given, MPI_Status* ignore, int count) {
    if (given != ignore || empty()) return given;
    own_statuses_.resize(count);
    return own_statuses_.data();
  }

  // A buffer that fails does not keep the other requests from theirs; raise() reports it.
  void finish(int index, int code, const MPI_Status& status) {
    const auto entry = std::ranges::lower_bound(claimed_, index, {}, &Claimed::index);
    if (entry == claimed_.end() || entry->index != index) return;
    try {
      entry->node.mapped().finish(code, status);
    } catch (const Error& error) {
      error_ = error;
    }
  }

  // For the calls that give each request a status and an error of its own.
  void finish_each(int code, int count, const int* indices, const MPI_Status* statuses) {
    int error_class = MPI_SUCCESS;
    if (code != MPI_SUCCESS) PMPI_Error_class(code, &error_class);
    if (error_class != MPI_SUCCESS && error_class != MPI_ERR_IN_STATUS) return;
    for (int i = 0; i < count; ++i) {
      const int own_code = code == MPI_SUCCESS ? code : statuses[i].MPI_ERROR;
      if (own_code != MPI_ERR_PENDING) finish(indices ? indices[i] : i, own_code, statuses[i]);
    }
  }

  // The request's own communicator may have been freed, so MPI_COMM_WORLD answers.
  int result(int code) const { return error_ ? call_.raise(*error_) : code; }

  void load() {
    for (auto& [index, node] : claimed_) node.mapped().staging.load();
  }
  void activate() {
    for (auto& [index, node] : claimed_) node.mapped().is_active = true;
  }

  // True if the one request is active, and now the layer's to complete.
  bool adopt() {
    if (empty() || !claimed_[0].node.mapped().is_active) return false;
    const std::lock_guard lock(table.mutex);
    table.freed.insert(std::move(claimed_[0].node));
    any_freed = true;
    *requests_ = MPI_REQUEST_NULL;
    return true;
  }

 private:
  struct Claimed {
    int index;
    Operations::node_type node;
  };

  Call& call_;
  MPI_Request* requests_;
  std::vector<Claimed> claimed_;
  std::vector<MPI_Status> own_statuses_;
  std::optional<Error> error_;
};

// Each wait has a test, which takes a flag before the statuses.

struct One {
  int operator()(Call& call, auto library, MPI_Request* request, MPI_Status* status) const {
    int done = 1;
    const auto wait = [&](MPI_Request* one, int*, MPI_Status* own) { return library(one, own); };
    return (*this)(call, wait, request, &done, status);
  }
  int operator()(Call& call, auto library, MPI_Request* request, int* done,
                 MPI_Status* status) const {
    Claim claim(call, 1, request);
    status = claim.statuses(status, MPI_STATUS_IGNORE, 1);
    const int code = library(request, done, status);
    if (!claim.empty() && done != nullptr && *done != 0) claim.finish(0, code, *status);
    return claim.result(code);
  }
};

struct Any {
  int operator()(Call& call, auto library, int count, MPI_Request* requests, int* index,
                 auto... flag_and_status) const {
    Claim claim(call, count, requests);
    MPI_Status*& status = std::get<MPI_Status*&>(std::tie(flag_and_status...));
    status = claim.statuses(status, MPI_STATUS_IGNORE, 1);
    if (!claim.empty() && index != nullptr) *index = MPI_UNDEFINED;
    const int code = library(count, requests, index, flag_and_status...);
    if (!claim.empty() && index != nullptr) claim.finish(*index, code, *status);
    return claim.result(code);
  }
};

struct All {
  int operator()(Call& call, auto library, int count, MPI_Request* requests,
                 MPI_Status* statuses) const {
    int done = 1;
    const auto wait = [&](int, MPI_Request*, int*, MPI_Status* own) {
      return library(count, requests, own);
    };
    return (*this)(call, wait, count, requests, &done, statuses);
  }
  int operator()(Call& call, auto library, int count, MPI_Request* requests, int* done,
                 MPI_Status* statuses) const {
    Claim claim(call, count, requests);
    statuses = claim.statuses(statuses, MPI_STATUSES_IGNORE, count);
    const int code = library(count, requests, done, statuses);
    if (!claim.empty() && (code != MPI_SUCCESS || *done != 0)) {
      claim.finish_each(code, count, nullptr, statuses);
    }
    return claim.result(code);
  }
};

struct Some {
  int operator()(Call& call, auto library, int count, MPI_Request* requests, int* done,
                 int* indices, MPI_Status* statuses) const {
    Claim claim(call, count, requests);
    statuses = claim.statuses(statuses, MPI_STATUSES_IGNORE, count);
    const int code = library(count, requests, done, indices, statuses);
    if (!claim.empty() && done != nullptr && *done != MPI_UNDEFINED) {
      claim.finish_each(code, *done, indices, statuses);
    }
    return claim.result(code);
  }
};

struct GetStatus {
  int operator()(Call& call, auto library, MPI_Request request, int* done,
                 MPI_Status* status) const {
    const auto test = [&](MPI_Request*, int*, MPI_Status* own) {
      return library(request, done, own);
    };
    return One{}(call, test, &request, done, status);
  }
};

struct Start {
  int operator()(Call& call, auto library, MPI_Request* request) const {
    return (*this)(call, [&](int, MPI_Request*) { return library(request); }, 1, request);
  }
  int operator()(Call& call, auto library, int count, MPI_Request* requests) const {
    Claim claim(call, count, requests);
    claim.load();
    const int code = library(count, requests);
    if (code == MPI_SUCCESS) claim.activate();
    return code;
  }
};

struct Free {
  int operator()(Call& call, auto library, MPI_Request* request) const {
    Claim claim(call, 1, request);
    return claim.adopt() ? MPI_SUCCESS : library(request);
  }
};

// Removes those that have ended, and gives what went wrong with their buffers.
std::vector<Error> finish_ended(Operations& operations) {
  std::vector<Error> errors;
  for (auto entry = operations.begin(); entry != operations.end();) {
    MPI_Request request = entry->first;
    MPI_Status status{};
    int done = 0;
    const int code = PMPI_Test(&request, &done, &status);
    const auto current = entry++;
    if (done == 0) continue;
    if (request != MPI_REQUEST_NULL) PMPI_Request_free(&request);
    try {
      operations.extract(current).mapped().finish(code, status);
    } catch (const Error& error) {
      errors.push_back(error);
    } catch (const std::bad_alloc&) {
      errors.push_back({MPI_ERR_NO_MEM, "this process is out of memory"});
    }
  }
  return errors;
}

}  // namespace

void track(MPI_Request request, Staging staging, Form form) {
  // Libraries give one shared handle to all the sends and collectives that end at once.
  if (int done = 0; form == Form::kImmediate && !staging.needs_status()) {
    const int code = PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return staging.store(code, nullptr);
  }
  staging.hold_datatypes();
  const std::lock_guard lock(table.mutex);
  table.by_request.insert_or_assign(request,
                                    Operation{std::move(staging), form == Form::kImmediate});
  any_tracked = true;
}

// The program learns from some later message that such a receive is complete.
void settle_freed_requests() {
  // A test may run an error handler, whose own calls come here again.
  static constinit thread_local bool is_settling = false;
  if (!any_freed.load(std::memory_order_acquire) || is_settling) return;
  std::vector<Error> errors;
  {
    const std::lock_guard turn(table.settling);
    Operations freed;
    std::unique_lock lock(table.mutex);
    freed.swap(table.freed);
    lock.unlock();
    is_settling = true;
    errors = finish_ended(freed);
    is_settling = false;
    lock.lock();
    table.freed.merge(freed);
    any_freed = !table.freed.empty();
  }
  // They are no failure of the call that happens to find them.
  for (const Error& error : errors) Call("a request given to MPI_Request_free").raise(error);
}

std::span<const Entry> request_entries() {
  static const Entry entries[] = {
      UMA_MPI_ENTRY(Wait, One),          UMA_MPI_ENTRY(Test, One),
      UMA_MPI_ENTRY(Waitany, Any),       UMA_MPI_ENTRY(Testany, Any),
      UMA_MPI_ENTRY(Waitall, All),       UMA_MPI_ENTRY(Testall, All),
      UMA_MPI_ENTRY(Waitsome, Some),     UMA_MPI_ENTRY(Testsome, Some),
      UMA_MPI_ENTRY(Start, Start),       UMA_MPI_ENTRY(Startall, Start),
      UMA_MPI_ENTRY(Request_free, Free), UMA_MPI_ENTRY(Request_get_status, GetStatus),
  };
  return entries;
}

}  // namespace uma::mpi
