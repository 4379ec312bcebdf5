#include "compat/nccl/group.h"

#include <future>
#include <thread>
#include <utility>

namespace uma::nccl {
namespace {

struct Group {
  int depth = 0;
  std::optional<Error> error;
  std::vector<Operation> operations;
  std::vector<Job> jobs;
};
thread_local Group open_group;

void run_job(Job& job) {
  // What it holds, such as a turn, ends before anyone can see that it is done.
  const std::optional<Error> error = attempt(std::exchange(job.run, {}));
  if (error) job.communicators.front()->fail(*error);
  for (const auto& communicator : job.communicators) --communicator->open_jobs;
}

void unmake(const Job& job) {
  if (job.made == nullptr) return;
  job.communicators.front()->close();
  *job.made = nullptr;
}

ncclResult_t run_jobs(std::vector<Job>& jobs) {
  ncclResult_t result = ncclSuccess;
  std::vector<std::pair<Job*, std::future<void>>> awaited;
  for (Job& job : jobs) {
    for (const auto& communicator : job.communicators) ++communicator->open_jobs;
    if (job.is_blocking) {
      const auto how = jobs.size() == 1 ? std::launch::deferred : std::launch::async;
      awaited.emplace_back(&job, std::async(how, run_job, std::ref(job)));
    } else {
      std::thread([own = std::move(job)]() mutable { run_job(own); }).detach();
      result = ncclInProgress;
    }
  }
  std::optional<Error> first_error;
  for (auto& [job, done] : awaited) {
    done.get();
    Communicator& first = *job->communicators.front();
    std::optional<Error> error = first.tell_failure();
    if (!error && job->made != nullptr && first.size() == 0)
      error = Error{ncclInvalidUsage, "the communicator was aborted before it was formed"};
    if (error) unmake(*job);
    if (!first_error) first_error = error;
  }
  if (first_error) throw Error(*first_error);
  return result;
}

}  // namespace

void start_group() { ++open_group.depth; }

ncclResult_t end_group() {
  if (open_group.depth == 0) throw Error{ncclInvalidUsage, "no group is open"};
  if (--open_group.depth != 0) return ncclSuccess;
  Group group = std::exchange(open_group, {});
  if (!group.error) group.error = attempt([&] { launch(std::move(group.operations)); });
  if (!group.error) return run_jobs(group.jobs);
  for (const Job& job : group.jobs) unmake(job);
  throw Error(*group.error);
}

void spoil_group(const Error& error) {
  if (open_group.depth != 0 && !open_group.error) open_group.error = error;
}

ncclResult_t submit(std::vector<Operation> operations) {
  start_group();
  std::ranges::move(operations, std::back_inserter(open_group.operations));
  return end_group();
}

ncclResult_t submit(Job job) {
  start_group();
  open_group.jobs.push_back(std::move(job));
  return end_group();
}

}  // namespace uma::nccl
