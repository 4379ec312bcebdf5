// The manager, and the daemons' side of their dealings with it.
#include "net/link/dialer.h"
#include "tests/fabric/simulation/simulation.h"

namespace uma::sim {
namespace {

using fabricd::Caller;
using fabricd::Member;
using fabricd::Membership;

constexpr Duration kJoinInterval = 250ms;

void tell(const Caller& caller, const std::function<void(Joiner&)>& message) {
  const auto& seat = static_cast<const Seat&>(caller);
  seat.end->post([daemon = seat.daemon, message] { message(*daemon); });
}

}  // namespace

bool Line::due(Network& network) {
  const bool now = dial_at <= network.now();
  if (now) {
    dial_at = network.now() + backoff;
    backoff = std::min(2 * backoff, Dialer::kMaxBackoff);
  }
  network.wake_by(dial_at);
  return now;
}

Joiner::Joiner(Simulation& simulation, Host host, Caller::Role role, unsigned number)
    : simulation_(simulation),
      network_(simulation.network()),
      host_(host),
      application_{role, number, simulation.new_epoch()} {}

void Joiner::tend_manager_line() {
  if (line_.end && !line_.end->turn()) {
    line_ = {};
    joined_ = false;
  }
  const Host manager = simulation_.manager_host();
  if (!line_.end && line_.due(network_) && simulation_.answers(host_, manager)) {
    auto [near, far] = network_.connect(host_, manager);
    line_.end = std::move(near);
    line_.end->carry_messages();
    seat_ = &simulation_.manager().accept(*this, std::move(far));
    manager_ = &simulation_.manager();
    join_at_ = network_.now();
  }
  if (line_.end && join_at_ <= network_.now()) join();
}

void Joiner::join() {
  join_at_ = kNever;
  application_.returning = has_topology_;
  line_.end->post([manager = manager_, seat = seat_, application = application_, horizon = horizon_,
                   leases = leases_] { manager->join(*seat, application, horizon, leases); });
}

void Joiner::finish_join(uma_status status) {
  joined_ = status == UMA_OK;
  has_topology_ = has_topology_ || joined_;
  must_start_over = status == UMA_ERROR_STALE_HANDLE;
  if (!joined_) join_at_ = network_.now() + kJoinInterval;
}

void Joiner::ask_for_lease(uint64_t bytes) {
  if (!joined_) return;
  line_.end->post([manager = manager_, seat = seat_, bytes] { manager->lease(*seat, bytes); });
}

ManagerDaemon::ManagerDaemon(Simulation& simulation)
    : network_(simulation.network()),
      membership_(simulation.topology(), network_.now(),
                  {.on_lost =
                       [this](Caller::Role role, unsigned number, const Member&) {
                         if (role != Caller::Role::kNode) return;
                         roster_.changed(static_cast<NodeId>(number));
                         window_.end_all(static_cast<NodeId>(number), true);
                       },
                   .on_dismissed =
                       [](const Caller& caller, const Failure& reason) {
                         static_cast<const Seat&>(caller).end->link().close(reason);
                       }}),
      roster_(membership_.nodes()),
      window_(simulation.topology().window),
      give_up_on_absent_at_(network_.now() + fabricd::Roster::patience(simulation.topology())) {}

Seat& ManagerDaemon::accept(Joiner& daemon, std::unique_ptr<End> end) {
  Seat& seat = seats_.emplace_back();
  seat.daemon = &daemon;
  seat.end = std::move(end);
  seat.end->carry_messages();
  return seat;
}

void ManagerDaemon::turn() {
  const TimePoint now = network_.now();
  seats_.remove_if([&](const Seat& seat) {
    if (seat.end->turn()) return false;
    membership_.closed(seat, *seat.end->link().failure(), now);
    return true;
  });
  if (membership_.deadline() <= now) membership_.expire(now);
  if (give_up_on_absent_at_ <= now) {
    give_up_on_absent_at_ = kNever;
    membership_.give_up_on_absent();
    roster_.give_up_on_absent();
  }
  if (const Entries changes = roster_.take_changes(); !changes.empty()) {
    tell_all([changes](Joiner& daemon) { daemon.learn(changes); });
  }
  network_.wake_by(std::min(membership_.deadline(), give_up_on_absent_at_));
}

void ManagerDaemon::tell_all(const std::function<void(Joiner&)>& message) const {
  for (const Seat& seat : seats_) {
    if (seat.role != Caller::Role::kOperator) tell(seat, message);
  }
}

void ManagerDaemon::join(Seat& seat, const Membership::Application& application, uint64_t horizon,
                         std::span<const Range> leases) {
  try {
    membership_.join(seat, application);
  } catch (const Failure& refusal) {
    return tell(seat, [status = refusal.status()](Joiner& daemon) { daemon.finish_join(status); });
  }
  tell(seat, [](Joiner& daemon) { daemon.finish_join(UMA_OK); });
  tell(seat, [all = roster_.whole()](Joiner& daemon) { daemon.learn(all); });
  if (seat.role != Caller::Role::kNode) return;
  roster_.changed(seat.node());
  if (!window_.restore(seat.node(), horizon, leases)) {
    return membership_.expel(seat, "another node has its addresses");
  }
  tell(seat, [known = window_.horizon()](Joiner& daemon) { daemon.learn_horizon(known); });
}

void ManagerDaemon::lease(const Seat& seat, uint64_t bytes) {
  if (seat.role != Caller::Role::kNode || !membership_.settled(network_.now())) return;
  const uint64_t before = window_.horizon();
  const Range lease{window_.advance(bytes).value(), bytes};
  const bool claimed = window_.claim(lease.base, bytes, seat.node());
  UMA_ASSERT(claimed);
  if (const uint64_t horizon = window_.horizon(); horizon != before) {
    tell_all([horizon](Joiner& daemon) { daemon.learn_horizon(horizon); });
  }
  tell(seat, [lease](Joiner& daemon) { daemon.add_lease(lease); });
}

}  // namespace uma::sim
