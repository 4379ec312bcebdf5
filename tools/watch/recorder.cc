#include "tools/watch/recorder.h"

#include "base/wall_clock.h"
#include "net/messages/status.h"

namespace uma::tools {
namespace {

// When there are this many, every other one goes, and they come half as often.
constexpr size_t kMaxSamples = 512;
// Counters that a node takes with it when it dies are at most this old.
constexpr Duration kMaxInterval = 2s;
constexpr Duration kSpanInterval = 50ms;
constexpr size_t kMaxFaults = 4096;
// The manager waits 2 s for a stopped daemon.
constexpr Duration kAnswerLimit = 4s;

// A larger fabric is asked less often, since each daemon has to answer.
Duration least_interval(const Snapshot& snapshot) {
  return 1ms * (snapshot.nodes.size() + snapshot.gpus) * 2;
}

}  // namespace

Recorder::Recorder(Loop& loop, const Manager& manager, std::string title, bool traces)
    : loop_(loop),
      traces_(traces),
      baseline_(manager.status()),
      status_poll_(loop, [this] { ask_status(); }),
      spans_poll_(loop, [this] { ask_spans(); }) {
  recording_.title = std::move(title);
  recording_.began_us = baseline_.at("time_us");
  take_status(baseline_);
  interval_ = std::clamp(least_interval(*last_), interval_, kMaxInterval);
  if (traces) take_spans(manager.call(spans_request_));
  client_ = manager.connect(
      loop, {.on_up =
                 [this](control::Channel& channel) {
                   channel.set_dead_after(control::kNoTimeout);  // it may be frozen on purpose
                   if (std::exchange(manager_away_, false))
                     note_manager("back", "the manager is back");
                   status_poll_.timer.set_after(interval_);
                   if (traces_) spans_poll_.timer.set_after({});
                 },
             .channel = {.on_close = [this](const Failure&) {
               manager_away_ = true;
               note_manager("lost", "the manager is lost");
             }}});
  loop.run_until([this] { return client_->channel() != nullptr; }, Clock::now() + kAnswerLimit);
}

template <class M>
void Recorder::ask(Poll& poll, const M& message,
                   void (Recorder::*take)(const typename M::Result&)) {
  if (poll.in_flight || client_->channel() == nullptr) return;
  poll.in_flight = true;
  client_->channel()->call(
      message,
      [this, &poll, take](const auto& reply) {
        poll.in_flight = false;
        if (!finishing_) poll.timer.set_after(&poll == &spans_poll_ ? kSpanInterval : interval_);
        if (reply.ok()) (this->*take)(reply.result);
      },
      kAnswerLimit);
}

void Recorder::ask_status() {
  ask(status_poll_, AsJson<messages::GetStatus>{}, &Recorder::take_status);
}

void Recorder::ask_spans() {
  if (traces_) ask(spans_poll_, spans_request_, &Recorder::take_spans);
}

void Recorder::take_status(const Json& status) {
  Snapshot snapshot(status);
  for (const Json& fault : status.at("faults")) {
    if (fault.at("time_us") >= recording_.began_us) note(fault);
  }
  if (traces_ && last_) trace_.add_rates(*last_, snapshot);
  const Recording::Sample sample = next_sample(snapshot, Basis::of(status));

  // The last sample is always the latest, and moves on until it is far enough from the one before.
  std::vector<Recording::Sample>& samples = recording_.samples;
  if (samples.size() > 1 && samples.back().time_us < samples.end()[-2].time_us + spacing_us_) {
    samples.pop_back();
  }
  if (samples.size() >= kMaxSamples) {
    for (size_t index = 1; index < samples.size() / 2; ++index) samples[index] = samples[2 * index];
    samples.resize(samples.size() / 2);
    spacing_us_ = (snapshot.time_us - recording_.began_us) / samples.size();
    interval_ = std::min(2 * interval_, kMaxInterval);
  }
  samples.push_back(sample);
  recording_.status = status;
  last_ = std::move(snapshot);
}

// Where the basis changes, the totals rise only by what is sure to have happened.
Recording::Sample Recorder::next_sample(const Snapshot& snapshot, const Basis& basis) {
  using Sample = Recording::Sample;
  const Sample now{snapshot.time_us, snapshot.data_bytes(), snapshot.operation("migration").bytes,
                   snapshot.traps};
  const bool first = recording_.samples.empty();
  const Sample& from = first || basis == basis_                                ? sums_
                       : basis.manager_started_us != basis_.manager_started_us ? highest_
                                                                               : now;
  Sample sample = first ? Sample{} : recording_.samples.back();
  sample.time_us = now.time_us;
  for (const auto total : {&Sample::data_bytes, &Sample::migrated_bytes, &Sample::traps}) {
    sample.*total += now.*total - std::min(from.*total, now.*total);
    highest_.*total = std::max(highest_.*total, now.*total);
  }
  sums_ = now;
  basis_ = basis;
  return sample;
}

void Recorder::take_spans(const messages::GetSpans::Result& answers) {
  spans_request_.cursors.resize(answers.size());
  for (size_t node = 0; node < answers.size(); ++node) {
    const std::optional<messages::Spans>& answer = answers[node];
    if (!answer) continue;
    spans_request_.cursors[node] = answer->cursor;
    recording_.operations_left_out += answer->missed + trace_.add_spans(answer->spans);
  }
}

void Recorder::note(const Json& fault) {
  if (faults_.size() < kMaxFaults) faults_[{fault.at("time_us"), fault.at("sentence")}] = fault;
}

void Recorder::note_manager(const char* kind, const char* sentence) {
  note({{"kind", kind}, {"sentence", sentence}, {"time_us", wall_microseconds()}, {"count", 1}});
}

const Recording& Recorder::finish() {
  // An answer that is on its way may be from before the job's end.
  finishing_ = true;
  const auto await_answers = [this] {
    loop_.run_until([this] { return !status_poll_.in_flight && !spans_poll_.in_flight; },
                    Clock::now() + kAnswerLimit);
  };
  status_poll_.timer.cancel();
  spans_poll_.timer.cancel();
  await_answers();
  ask_status();
  ask_spans();
  await_answers();
  status_poll_.timer.cancel();
  spans_poll_.timer.cancel();
  client_.reset();

  Json& status = recording_.status;
  subtract(status, baseline_);
  status["faults"] = Json::array();
  for (const auto& [key, fault] : faults_) status["faults"].push_back(fault);
  if (manager_away_) status["time_us"] = wall_microseconds();
  recording_.find_sources();
  return recording_;
}

}  // namespace uma::tools
