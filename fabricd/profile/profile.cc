#include "fabricd/profile/profile.h"

#include <algorithm>

#include "base/wall_clock.h"
#include "net/messages/kernel_traffic.h"
#include "protocol/profile/groups.h"

namespace uma::fabricd {
namespace {

using messages::ProfileCounters;

constexpr Duration kSurveyPatience = 1s;
constexpr size_t kMaxAllocations = 2048;
constexpr size_t kMaxJobs = 32;
constexpr size_t kMaxSites = 256;
constexpr size_t kMaxKernelLines = 512;

// Adds counters to a sum of the same type, field by field.
template <class T>
void add_up(T& sum, T& part) {
  if constexpr (std::is_integral_v<T>) {
    sum += part;
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (auto& [key, value] : part) add_up(sum[key], value);
  } else if constexpr (requires { sum.resize(0); }) {
    sum.resize(std::max(sum.size(), part.size()));
    for (size_t index = 0; index < part.size(); ++index) add_up(sum[index], part[index]);
  } else if constexpr (std::is_same_v<T, messages::JobTraps>) {
    sum.programs += part.programs;
    sum.traps += part.traps;
    sum.trap_nanoseconds += part.trap_nanoseconds;
    sum.max_trap_nanoseconds = std::max(sum.max_trap_nanoseconds, part.max_trap_nanoseconds);
    add_up(sum.sites, part.sites);
  } else {
    sum.visit_fields([&](const char*, auto&... sums) {
      part.visit_fields([&](const char*, auto&... parts) { (add_up(sums, parts), ...); });
    });
  }
}

// Keeps the entries that have the most of `amount`.
template <class T>
void keep_most(std::map<std::string, T>& entries, size_t limit, uint64_t T::* amount) {
  if (entries.size() <= limit) return;
  std::vector<std::pair<uint64_t, std::string>> ranks;
  ranks.reserve(entries.size());
  for (const auto& [key, entry] : entries) ranks.emplace_back(entry.*amount, key);
  std::ranges::sort(ranks, std::greater{});
  for (size_t index = limit; index < ranks.size(); ++index) entries.erase(ranks[index].second);
}

void trim_jobs(std::map<std::string, messages::JobTraps>& jobs) {
  keep_most(jobs, kMaxJobs, &messages::JobTraps::trap_nanoseconds);
  for (auto& [name, job] : jobs) keep_most(job.sites, kMaxSites, &messages::TrapSite::nanoseconds);
}

ProfileCounters counters_in(const std::string& text) {
  return control::Document::parse(text).as<ProfileCounters>(messages::GetNodeReport::kMethod);
}

// Calls every node that is up with message_for(node), and then `done` with the answers by node.
template <class MessageFor, class OnAnswers>
void survey(const Registry& registry, const MessageFor& message_for, OnAnswers done) {
  struct Survey {
    std::vector<std::optional<typename decltype(message_for(0))::Result>> answers;
    OnAnswers done;
    size_t left = 1;

    void count_out() {
      if (--left == 0) done(answers);
    }
  };
  const std::vector<Member>& nodes = registry.nodes();
  const auto state = std::make_shared<Survey>(Survey{{}, std::move(done)});
  state->answers.resize(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (nodes[node].caller == nullptr) continue;
    ++state->left;
    nodes[node].caller->channel->call(
        message_for(node),
        [state, node](const auto& reply) {
          if (reply.ok()) state->answers[node] = reply.result;
          state->count_out();
        },
        kSurveyPatience);
  }
  state->count_out();
}

}  // namespace

Profile::Profile(Registry& registry)
    : registry_(registry), started_us_(wall_microseconds()), last_seen_(registry.nodes().size()) {
  registry.serve<messages::GetTraps>(std::bind_front(&Profile::give_traps, this));
  registry.serve<messages::GetSpans>(std::bind_front(&Profile::give_spans, this));
  registry.listen<messages::FaultNote>([this](const Caller& caller, messages::FaultNote fault) {
    if (caller.role == Caller::Role::kNode) fault.node = caller.number;
    note(std::move(fault));
  });
}

void Profile::give_traps(const Caller& /*caller*/, messages::GetTraps request,
                         const Responder<messages::Traps>& responder) const {
  survey(
      registry_, [&](size_t) { return request; },
      [responder](std::vector<std::optional<messages::Traps>>& answers) {
        messages::Traps sum;
        for (auto& answer : answers) {
          if (answer) add_up(sum, *answer);
        }
        trim_jobs(sum.jobs);
        responder.reply(sum);
      });
}

void Profile::give_spans(const Caller& /*caller*/, const messages::GetSpans& request,
                         const Responder<messages::GetSpans::Result>& responder) const {
  survey(
      registry_,
      [&cursors = request.cursors](size_t node) {
        return messages::GetNodeSpans{node < cursors.size() ? cursors[node] : std::nullopt};
      },
      [responder](const messages::GetSpans::Result& answers) { responder.reply(answers); });
}

void Profile::complete(messages::Status& status, std::map<NodeId, messages::NodeReport> reports) {
  ProfileCounters sum = of_lost_nodes_;
  std::vector<messages::AllocationUse>& allocations = status.allocations;
  for (const messages::NodeStatus& entry : status.nodes) {
    const NodeId node = entry.id;
    messages::NodeReport& report = reports[node];
    std::ranges::move(report.busiest, std::back_inserter(allocations));
    // One that was lost since it answered is in the sum already.
    const Member& member = registry_.nodes()[node];
    if (member.state != Member::State::kJoined || entry.epoch != member.epoch) continue;
    if (entry.report) {
      report.profile.managed = report.managed;
      last_seen_[node] = control::Document::of(report.profile).text();
      inherited_nodes_ += to_inherit_.erase(node);
    } else if (!last_seen_[node].empty()) {
      report.profile = counters_in(last_seen_[node]);
    }
    add_up(sum, report.profile);
  }
  trim_jobs(sum.jobs);
  keep_busiest(sum.kernels, kMaxKernelLines);
  const Topology& topology = registry_.topology();
  status.profile = {std::move(sum), 1U << profile::group_bits(topology.gpu_count()),
                    inherited_nodes_};

  std::ranges::stable_sort(allocations, std::greater{}, [](const messages::AllocationUse& use) {
    return use.bytes_read + use.bytes_written;
  });
  allocations.resize(std::min(allocations.size(), kMaxAllocations));
  status.faults.assign(faults_.begin(), faults_.end());
  status.topology.name = topology.name;
  for (const TrunkSpec& trunk : topology.trunks) {
    status.topology.trunks.emplace_back(trunk.rack_a, trunk.rack_b);
  }
  status.manager.started_us = started_us_;
  status.time_us = wall_microseconds();
}

// The losses of daemons explain the rest, so failed operations make room first.
void Profile::note(messages::FaultNote fault) {
  if (fault.time_us == 0) fault.time_us = wall_microseconds();
  if (fault.lasts_us == uint64_t{0}) fault.lasts_us.reset();
  faults_.push_back(std::move(fault));
  if (faults_.size() <= kMaxFaults) return;
  const auto newer_half = faults_.begin() + kMaxFaults / 2;
  const auto failure =
      std::find_if(faults_.begin(), newer_half,
                   [](const messages::FaultNote& old) { return old.kind.starts_with("failed_"); });
  faults_.erase(failure != newer_half ? failure : faults_.begin());
}

void Profile::note_loss(Caller::Role role, unsigned number, const Member& member) {
  away_.insert(name_of(role, number));
  note({"lost", member.why});
}

void Profile::on_joined(const Caller& caller, const messages::Join& join) {
  // Only a daemon that has been a member brings a topology.
  if (caller.role == Caller::Role::kNode && met_.insert(caller.node()).second && join.topology) {
    to_inherit_.insert(caller.node());
  }
  const std::string name = name_of(caller.role, caller.number);
  if (away_.erase(name) == 0) return;
  note({"back", name + " is back"});
}

void Profile::on_node_lost(NodeId node, Epoch /*epoch*/) {
  note_loss(Caller::Role::kNode, node, registry_.nodes()[node]);
  to_inherit_.erase(node);
  if (last_seen_[node].empty()) return;
  ProfileCounters counters = counters_in(std::exchange(last_seen_[node], {}));
  // It holds nothing now.
  counters.managed.resident_bytes = counters.managed.spilled_bytes = 0;
  add_up(of_lost_nodes_, counters);
  trim_jobs(of_lost_nodes_.jobs);
  keep_busiest(of_lost_nodes_.kernels, kMaxKernelLines);
}

void Profile::on_switch_lost(unsigned number) {
  note_loss(Caller::Role::kSwitch, number, registry_.switches()[number]);
}

}  // namespace uma::fabricd
