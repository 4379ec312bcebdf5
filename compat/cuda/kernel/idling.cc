#include "compat/cuda/kernel/idling.h"

#include <thread>

#include "protocol/check/scheduler.h"

namespace uma::cuda {
namespace {

// Nothing tells a GPU that its memory has changed. Naps of a share of the wait so far make it only
// that much longer.
constexpr int kNapDivisor = 8;
constexpr Duration kLongestNap = 2ms;
// Some waits count their turns, and look for an abort only after thousands.
constexpr Duration kSpinBetweenNaps = 10us;
constexpr Duration kNoteInterval = 100ms;

}  // namespace

void Idling::note_wait(TimePoint now) {
  if (noted_since_ == TimePoint{}) {
    noted_since_ = now;
    next_note_ = now + kNoteInterval;
  }
  if (now > next_note_) tell(now);
}

void Idling::go_on() {
  since_ = {};
  if (worker_.may_be_waiting()) {
    note_wait(Clock::now());
  } else {
    end();
  }
}

void Idling::pause(bool counts) {
  const TimePoint now = Clock::now();
  if (since_ == TimePoint{}) {
    since_ = now;
    yields_ = 0;
  }
  note_wait(now);
  if (now - since_ < SpinPolicy::kWindow || yields_ < SpinPolicy::kYields) {
    ++yields_;
    sched_yield();
  } else if (now > next_nap_) {
    const Duration nap =
        std::min({(now - since_) / kNapDivisor, kLongestNap, worker_.next_wake() - now});
    auto* scheduler = uma_scheduler();
    scheduler != nullptr ? scheduler->nap(nap) : std::this_thread::sleep_for(nap);
    const TimePoint awake = Clock::now();
    next_nap_ = awake + (counts ? std::min(awake - now, kLongestNap) : kSpinBetweenNaps);
  }
}

void Idling::tell(TimePoint now) {
  next_note_ = now + kNoteInterval;
  const std::vector<std::string> sentences = worker_.describe_waits(notes_.size() - 1);
  for (size_t index = 0; index < notes_.size(); ++index) {
    if (index < sentences.size()) {
      const uma_status status = uma_wait_note_set(&notes_[index], to_seconds(now - noted_since_),
                                                  sentences[index].c_str());
      if (status == UMA_ERROR_NO_FABRIC)
        throw ptx::Fault{ptx::Fault::kMemory, sentences[index] + ": " + uma_last_error(), status};
    } else {
      uma_wait_note_end(std::exchange(notes_[index], nullptr));
    }
  }
}

void Idling::end() {
  if (std::exchange(noted_since_, {}) == TimePoint{}) return;
  for (uma_wait_note*& note : notes_) uma_wait_note_end(std::exchange(note, nullptr));
}

}  // namespace uma::cuda
