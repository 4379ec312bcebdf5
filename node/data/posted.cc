#include "node/data/posted.h"

#include <fmt/core.h>

namespace uma::node {

using program::QueueId;
using program::QuietRecord;

Requester::OnAnswer Posted::add(QueueId queue, NodeId destination) {
  ++waves_.back().requests;
  ++in_flight_[queue];
  return [self = shared_from_this(), queue, destination, wave = open_wave()](const Answer& answer) {
    if (answer.status != UMA_OK) {
      const uint64_t address = answer.failed_address.value;
      const std::string place =
          address != 0 ? fmt::format(" to fabric address {:#018x}", address) : "";
      self->note_failure(
          queue, wave, destination,
          {answer.status, fmt::format("a posted write{} failed: {}", place, answer.sentence)});
    }
    self->count_out(queue, wave);
  };
}

bool Posted::drops(QueueId queue, NodeId destination) {
  if (!failures_->timed_out(queue, destination)) return false;
  note_failure(queue, open_wave(), destination,
               {UMA_ERROR_TIMEOUT,
                fmt::format("a posted write to node {} was dropped: an earlier one had timed out",
                            destination)});
  return true;
}

void Posted::note_failure(QueueId queue, uint64_t wave, NodeId destination, Failure failure) {
  if (!failures_->note(queue, wave, destination, std::move(failure))) return;
  if (const auto program = program_.lock()) program->count_failure();
}

void Posted::count_out(QueueId queue, uint64_t wave) {
  if (const auto own = in_flight_.find(queue); --own->second == 0) in_flight_.erase(own);
  for (auto [entry, end] = queue_quiets_.equal_range(queue); entry != end;) {
    Quiet& quiet = entry->second;
    const bool done = wave <= quiet.wave && --quiet.own_requests == 0;
    if (done) answer(quiet);
    entry = done ? queue_quiets_.erase(entry) : std::next(entry);
  }
  --waves_[wave - first_wave_].requests;
  settle();
}

void Posted::quiet(QueueId queue, const QuietRecord& record, Completion completion) {
  const auto own = in_flight_.find(queue);
  Quiet quiet{queue, record, std::move(completion), open_wave(),
              own != in_flight_.end() ? own->second : 0};
  if (record.scope != QuietRecord::kQueue) {
    waves_.back().quiet = std::move(quiet);
  } else if (quiet.own_requests != 0) {
    queue_quiets_.emplace(queue, std::move(quiet));
  } else {
    return answer(quiet);
  }
  waves_.emplace_back();
  settle();
}

void Posted::answer(const Quiet& quiet) {
  const std::optional<Failure> failure =
      quiet.record.scope == QuietRecord::kDrain
          ? std::nullopt
          : failures_->take(quiet.queue, quiet.wave, quiet.record);
  failure ? quiet.completion.fail(*failure) : quiet.completion.succeed();
}

void Posted::settle() {
  for (; waves_.size() > 1 && waves_.front().requests == 0; ++first_wave_) {
    if (const auto& quiet = waves_.front().quiet) answer(*quiet);
    waves_.pop_front();
  }
}

}  // namespace uma::node
