// Orders go through the manager, so those that fall due while it is away wait for its return.
#include "tools/chaos/player.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "net/messages/status.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

using chaos::Fault;
using StatusAsJson = AsJson<messages::GetStatus>;

constexpr Duration kPollInterval = 20ms;

FabricShape shape_of(const messages::DaemonStates& states, unsigned ranks) {
  return {states.racks, states.planes, static_cast<unsigned>(states.switches.size()), ranks};
}

uint64_t sum_of(const Json& daemons, const char* key) {
  uint64_t sum = 0;
  for (const Json& daemon : daemons) sum += daemon.at(key).get<uint64_t>();
  return sum;
}

bool is_fatal(const chaos::Order& order) {
  return order.fault == Fault::kKill || order.fault == Fault::kRestart;
}

}  // namespace

Player::Player(Loop& loop, const Manager& manager, const Scenario& scenario, unsigned ranks,
               Timeline& timeline, std::function<void()> on_done)
    : Player(loop, manager, scenario, ranks, timeline, std::move(on_done),
             manager.call(messages::GetDaemonStates{})) {}

Player::Player(Loop& loop, const Manager& manager, const Scenario& scenario, unsigned ranks,
               Timeline& timeline, std::function<void()> on_done,
               const messages::DaemonStates& states)
    : scenario_(scenario),
      timeline_(timeline),
      on_done_(std::move(on_done)),
      observer_(timeline, states),
      steps_(make_plan(scenario, shape_of(states, ranks))),
      timer_(loop, [this] { tick(); }) {
  client_ = manager.connect(
      loop, {.on_up =
                 [this, returns = false](control::Channel& channel) mutable {
                   channel.set_dead_after(control::kNoTimeout);  // it may be frozen on purpose
                   if (std::exchange(returns, true)) timeline_.note("  the manager is back");
                   timer_.set_after({});
                 },
             .channel = {.on_close = [this](const Failure&) {
               manager_is_dying_ = false;
               if (!done_) timeline_.note("  the manager is gone");
             }}});
  started_ = scenario.start_programs == 0 && scenario.start_traffic_bytes == 0;
  timeline_.start();
  last_end_ = timeline_.started();
  timer_.set_after({});
}

bool Player::caught_up() const {
  const bool due = started_ && next_step_ < steps_.size() &&
                   timeline_.started() + steps_[next_step_].at <= Clock::now();
  return done_ || (!due && flights_ == 0);
}

bool Player::all_ended() const {
  return next_step_ == steps_.size() && flights_ == 0 && endings_.empty();
}

bool Player::struck(unsigned rank) const {
  return killed_ranks_.contains(rank) || std::ranges::any_of(ranks_on_, [&](const auto& node) {
           return observer_.was_lost(node.first) && node.second.contains(rank);
         });
}

void Player::tick() {
  if (done_) return;
  const TimePoint now = Clock::now();
  timer_.set(now + kPollInterval);
  if (!started_)
    return poll(asking_status_, StatusAsJson{}, std::bind_front(&Player::check_start, this));
  for (const Parcel& parcel : std::exchange(unsent_, {})) send(parcel);
  for (; next_step_ < steps_.size(); ++next_step_) {
    const Step& step = steps_[next_step_];
    timer_.set(std::min(now + kPollInterval, timeline_.started() + step.at));
    if (timeline_.started() + step.at > now) break;
    ++flights_;
    last_end_ = std::max(last_end_, now + step.lasts);
    const auto flight = std::make_shared<Flight>(Flight{step, step.deliveries.size()});
    for (const Delivery& delivery : step.deliveries) send({flight, &delivery});
  }
  while (!endings_.empty() && endings_.begin()->first <= now) {
    const auto ending = endings_.extract(endings_.begin());
    timeline_.note_at(ending.key() - timeline_.started(), "end of " + ending.mapped());
  }
  poll(asking_states_, messages::GetDaemonStates{},
       [this](const messages::DaemonStates& states) { observer_.look(states); });
  if (next_step_ == steps_.size()) judge(now);
}

// One call of each kind is in flight at a time.
template <class M, class OnResult>
void Player::poll(bool& asking, M message, OnResult on_result) {
  if (asking || client_->channel() == nullptr) return;
  asking = true;
  client_->channel()->call(message, [this, &asking, on_result](const auto& reply) {
    asking = false;
    if (reply.ok() && !done_) on_result(reply.result);
  });
}

void Player::check_start(const Json& status) {
  const uint64_t traffic = sum_of(status.at("switches"), "bytes_forwarded");
  if (!first_traffic_bytes_) timeline_.print("waiting for the scenario's start");
  first_traffic_bytes_ = std::min(traffic, first_traffic_bytes_.value_or(traffic));
  started_ = sum_of(status.at("nodes"), "programs") >= scenario_.start_programs &&
             traffic - *first_traffic_bytes_ >= scenario_.start_traffic_bytes;
  if (!started_) return;
  timeline_.start();
  last_end_ = timeline_.started();
  timer_.set_after({});
}

void Player::send(const Parcel& parcel) {
  const Delivery& delivery = *parcel.delivery;
  if (observer_.was_killed("manager")) {
    return hear(parcel, {{UMA_ERROR_NODE_LOST, "the manager is dead"}});
  }
  if (client_->channel() == nullptr) return unsent_.push_back(parcel);
  // The answer to a fatal order must not die with the manager: a second try would find no victim.
  const bool fatal = is_fatal(delivery.order);
  const bool ends_manager = fatal && delivery.role == messages::Role::kManager;
  if ((fatal && manager_is_dying_) || (ends_manager && fatal_calls_ != 0))
    return unsent_.push_back(parcel);
  manager_is_dying_ = manager_is_dying_ || ends_manager;
  fatal_calls_ += fatal ? 1 : 0;
  client_->channel()->call(delivery, [this, parcel, fatal, ends_manager](const auto& reply) {
    fatal_calls_ -= fatal ? 1 : 0;
    if (ends_manager && !reply.ok()) manager_is_dying_ = false;
    hear(parcel, reply);
  });
}

void Player::hear(const Parcel& parcel, const control::Reply<messages::Struck>& reply) {
  const Delivery& delivery = *parcel.delivery;
  const bool died_of_it =
      !reply.answered && delivery.role == messages::Role::kManager && is_fatal(delivery.order);
  const bool may_return = !observer_.was_killed(delivery.daemon());
  if (!died_of_it && may_return && (!reply.answered || reply.status == UMA_ERROR_NOT_READY)) {
    return unsent_.push_back(parcel);
  }
  Flight& flight = *parcel.flight;
  if (reply.ok() || died_of_it) {
    note_hit(parcel, reply.result);
  } else {
    // Most nodes have no such program or address; one that says more says why.
    const bool absent = reply.status == UMA_ERROR_NOT_MAPPED;
    if (flight.reason.empty() || !absent) flight.reason = reply.sentence;
    flight.excused = flight.excused || reply.status == UMA_ERROR_NODE_LOST || !may_return ||
                     (absent && (!killed_ranks_.empty() || observer_.any_lost()));
  }
  if (--flight.left != 0) return;
  --flights_;
  if (flight.hit) return;
  timeline_.note(fmt::format("skipped {}: {}", flight.step.name, flight.reason));
  if (failure_.empty() && (!flight.excused || steps_.size() == 1)) {
    failure_ = fmt::format("{} did not happen: {}", flight.step.name, flight.reason);
  }
}

void Player::note_hit(const Parcel& parcel, const messages::Struck& result) {
  const chaos::Order& order = parcel.delivery->order;
  const std::string daemon = parcel.delivery->daemon();
  if (order.fault == Fault::kKill && !order.for_programs) observer_.expect_death(daemon);
  if (is_fatal(order) || !order.for_programs) {
    for (const unsigned rank : result.ranks) {
      (is_fatal(order) ? killed_ranks_ : ranks_on_[daemon]).insert(rank);
    }
  }
  const Step& step = parcel.flight->step;
  // A daemon obeys just after it has answered.
  last_end_ = std::max(last_end_, Clock::now() + step.lasts + 2 * kPollInterval);
  if (std::exchange(parcel.flight->hit, true)) return;
  ++hits_;
  timeline_.note(step.name + step.settings);
  if (control::Channel* channel = client_->channel()) {
    channel->notify(messages::FaultNote{
        .kind = "chaos", .sentence = step.name + step.settings, .lasts_us = step.lasts / 1us});
  }
  if (step.lasts > 0s) {
    endings_.emplace(Clock::now() + step.lasts, step.name);
  } else if (order.fault == Fault::kHeal) {
    lasting_ = 0;
  } else if (!is_fatal(order) && order.fault != Fault::kReset) {
    ++lasting_;
  }
}

void Player::judge(TimePoint now) {
  if (now > last_end_ + scenario_.settle) {
    return finish(fmt::format("{:g} s after the last fault, {}", to_seconds(scenario_.settle),
                              flights_ != 0 ? "an order has not been answered" : trouble_));
  }
  if (!all_ended() || now < last_end_) return;
  if (observer_.was_killed("manager")) return finish({});
  poll(asking_status_, StatusAsJson{}, [this](const Json& status) {
    trouble_ = observer_.trouble(status);
    if (trouble_.empty()) finish({});
  });
}

void Player::finish(const std::string& failure) {
  done_ = true;
  if (failure_.empty()) failure_ = failure;
  if (on_done_) on_done_();
}

std::string Player::summary() const {
  std::string text = counted(hits_, "fault");
  if (hits_ != steps_.size()) text += fmt::format(" of {}", steps_.size());
  if (lasting_ != 0) text += fmt::format(", {} in force until a heal", lasting_);
  if (!done_) return text;
  if (observer_.was_killed("manager")) return text + "; with no manager, the fabric is unchecked";
  return text + (trouble_.empty() ? "; every daemon that was not killed is up and linked" : "");
}

}  // namespace uma::tools
