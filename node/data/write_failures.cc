#include "node/data/write_failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace uma::node {

using program::QueueId;
using program::QuietRecord;

bool WriteFailures::note(QueueId queue, uint64_t wave, NodeId destination, Failure failure) {
  const bool is_timeout = failure.status() == UMA_ERROR_TIMEOUT;
  auto entry = std::ranges::find_if(
      failed_, [&](const Failed& failed) { return failed.queue == queue && failed.wave == wave; });
  const bool is_new = entry == failed_.end();
  if (is_new) {
    if (failed_.size() == kMaxKept) {
      const auto old = std::ranges::find(failed_, false, &Failed::is_untold);
      failed_.erase(old != failed_.end() ? old : failed_.begin());
    }
    entry =
        failed_.insert(failed_.end(), {queue, wave, Clock::now(), destination, std::move(failure)});
  }
  if (is_timeout && std::ranges::count(entry->timed_out, destination) == 0)
    entry->timed_out.push_back(destination);
  may_drop_ = may_drop_ || is_timeout;
  return is_new;
}

bool WriteFailures::timed_out(QueueId queue, NodeId destination) const {
  return may_drop_ && std::ranges::any_of(failed_, [&](const Failed& failed) {
           return failed.concerns(queue, {}) && failed.is_untold() &&
                  std::ranges::count(failed.timed_out, destination) != 0;
         });
}

bool WriteFailures::Failed::concerns(QueueId asker, const QuietRecord& quiet) const {
  if (queue == asker) return true;
  // Its writes are dropped until some queue has heard of this.
  if (queue == program::kEveryQueue && is_untold() && !timed_out.empty()) return true;
  if (quiet.scope != QuietRecord::kProcess) return false;
  if (queue == program::kEveryQueue) {
    const bool was_at_work = time.time_since_epoch() / 1ns >= quiet.work_began_ns;
    return is_untold() || (was_at_work && std::ranges::count(told, asker) == 0);
  }
  return is_untold() && program::is_host_thread(queue) && program::is_host_thread(asker);
}

std::optional<Failure> WriteFailures::take(QueueId queue, uint64_t wave, const QuietRecord& quiet) {
  const Failed* first = nullptr;
  for (Failed& failed : failed_) {
    if (failed.wave > wave || !failed.concerns(queue, quiet)) continue;
    failed.told.push_back(queue);
    if (first == nullptr || (failed.queue == queue && first->queue != queue)) first = &failed;
  }
  if (first == nullptr) return std::nullopt;
  Failure failure = first->failure;
  std::erase_if(failed_,
                [&](const Failed& failed) { return failed.queue == queue && failed.wave <= wave; });
  may_drop_ = std::ranges::any_of(failed_, [](const Failed& failed) {
    return failed.is_untold() && !failed.timed_out.empty();
  });
  return failure;
}

std::vector<WriteFailures::Uncollected> WriteFailures::uncollected() const {
  std::vector<Uncollected> all;
  std::set<NodeId> nodes;
  for (const Failed& failed : failed_) {
    if (!failed.is_untold()) continue;
    if (nodes.insert(failed.destination).second) {
      all.push_back({failed.failure.what(), failed.time,
                     std::ranges::count(failed.timed_out, failed.destination) != 0});
    }
    for (const NodeId node : failed.timed_out) {
      if (nodes.insert(node).second)
        all.push_back(
            {fmt::format("a posted write to node {} timed out", node), failed.time, true});
    }
  }
  return all;
}

}  // namespace uma::node
