#include "fabricd/profile/profile.h"

#include <algorithm>

#include "protocol/profile/groups.h"
#include "protocol/profile/wall_clock.h"

namespace uma::fabricd {
namespace {

constexpr Duration kSurveyPatience = 1s;
constexpr size_t kMaxAllocations = 2048;
constexpr size_t kMaxJobs = 32;
constexpr size_t kMaxSites = 256;

// Adds counters to a sum of the same shape. A key that starts with "max_" keeps the most.
void add_up(Json& sum, const Json& part, std::string_view key = {}) {
  if (part.is_object()) {
    if (sum.is_null()) sum = Json::object();
    for (const auto& item : part.items()) add_up(sum[item.key()], item.value(), item.key());
  } else if (part.is_array()) {
    for (size_t index = 0; index < part.size(); ++index) add_up(sum[index], part[index]);
  } else if (part.is_number()) {
    const uint64_t before = sum.is_null() ? 0 : sum.get<uint64_t>();
    const uint64_t more = part;
    sum = key.starts_with("max_") ? std::max(before, more) : before + more;
  }
}

// Of an object's entries, keeps those with the most under `key`.
void keep_most(Json& object, size_t limit, const char* key) {
  if (object.size() <= limit) return;
  std::vector<std::pair<uint64_t, std::string>> ranks;
  for (const auto& item : object.items()) ranks.emplace_back(item.value().at(key), item.key());
  std::ranges::sort(ranks, std::greater{});
  for (size_t index = limit; index < ranks.size(); ++index) object.erase(ranks[index].second);
}

void trim_jobs(Json& profile) {
  Json& jobs = profile["jobs"];
  if (jobs.is_null()) jobs = Json::object();
  keep_most(jobs, kMaxJobs, "trap_nanoseconds");
  for (Json& job : jobs) keep_most(job.at("sites"), kMaxSites, "nanoseconds");
}

Json take(Json& entry, const char* key) {
  Json value = std::move(entry[key]);
  entry.erase(key);
  return value;
}

Json numbers_in(const Json& object) {
  Json numbers = Json::object();
  for (const auto& item : object.items()) {
    if (item.value().is_number()) numbers[item.key()] = item.value();
  }
  return numbers;
}

Json outline(const Topology& topology) {
  Json trunks = Json::array();
  for (const TrunkSpec& trunk : topology.trunks) trunks.push_back({trunk.rack_a, trunk.rack_b});
  return {{"name", topology.name}, {"trunks", std::move(trunks)}};
}

// Calls every node that is up, and then `done` with a list of the answers, null where there is
// none.
void survey(const Registry& registry, const std::string& method,
            const std::function<Json(size_t node)>& params, std::function<void(Json&)> done) {
  struct Survey {
    Json answers;
    std::function<void(Json&)> done;
    size_t left = 1;

    void count_out() {
      if (--left == 0) done(answers);
    }
  };
  const std::vector<Member>& nodes = registry.nodes();
  const auto state = std::make_shared<Survey>(Survey{Json::array_t(nodes.size()), std::move(done)});
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (nodes[node].caller == nullptr) continue;
    ++state->left;
    nodes[node].caller->channel->call(
        method, params(node),
        [state, node](const control::Reply& reply) {
          state->answers[node] = reply.result;
          state->count_out();
        },
        kSurveyPatience);
  }
  state->count_out();
}

}  // namespace

Profile::Profile(Registry& registry)
    : registry_(registry),
      started_us_(profile::wall_microseconds()),
      last_seen_(registry.nodes().size()) {
  registry.serve("profile.traps", [this](const Caller&, const Json& params,
                                         const Respond& respond) { give_traps(params, respond); });
  registry.serve("profile.spans",
                 [this](const Caller&, const Json& params, const Respond& respond) {
                   give_spans(params.at("cursors"), respond);
                 });
  registry.listen("profile.fault", [this](const Caller& caller, const Json& params) {
    Json fault{{"kind", params.at("kind").get<std::string>()},
               {"sentence", params.at("sentence").get<std::string>()},
               {"time_us", params.value("time_us", profile::wall_microseconds())},
               {"count", params.value("count", uint64_t{1})}};
    if (const uint64_t lasts = params.value("lasts_us", uint64_t{0})) fault["lasts_us"] = lasts;
    if (caller.role == Caller::Role::kNode) fault["node"] = caller.number;
    note(std::move(fault));
  });
}

void Profile::give_traps(const Json& params, const Respond& respond) const {
  survey(
      registry_, "profile.traps", [&](size_t) { return params; },
      [respond](const Json& answers) {
        Json sum = Json::object();
        for (const Json& answer : answers) add_up(sum, answer);
        trim_jobs(sum);
        respond(sum);
      });
}

// `cursors` has, for each node, the "cursor" of its last answer.
void Profile::give_spans(const Json& cursors, const Respond& respond) const {
  survey(
      registry_, "profile.spans",
      [&](size_t node) {
        return node < cursors.size() && cursors[node].is_object() ? cursors[node] : Json::object();
      },
      [respond](const Json& answers) { respond(answers); });
}

void Profile::complete(Json& status) {
  Json sum = of_lost_nodes_;
  for (const char* key : {"operations", "latency", "traffic", "programs"}) {
    if (!sum.contains(key)) sum[key] = Json::object();
  }
  Json::array_t allocations;
  for (Json& entry : status.at("nodes")) {
    const size_t node = entry.at("id");
    Json counters = take(entry, "profile");
    for (Json& allocation : take(entry, "busiest")) allocations.push_back(std::move(allocation));
    // One that was lost since it answered is in the sum already.
    const Member& member = registry_.nodes()[node];
    if (member.state != Member::State::kJoined || entry.at("epoch") != member.epoch) continue;
    if (!counters.is_null()) {
      counters["managed"] = numbers_in(entry.value("managed", Json::object()));
      last_seen_[node] = Json::to_cbor(counters);
      inherited_nodes_ += to_inherit_.erase(static_cast<NodeId>(node));
    } else if (!last_seen_[node].empty()) {
      counters = Json::from_cbor(last_seen_[node]);
    }
    add_up(sum, counters);
  }
  trim_jobs(sum);
  sum["gpus_per_group"] = 1U << profile::group_bits(registry_.topology().gpu_count());
  sum["inherited_nodes"] = inherited_nodes_;
  status["profile"] = std::move(sum);

  std::ranges::stable_sort(allocations, std::greater{}, [](const Json& allocation) {
    return allocation.at("bytes_read").get<uint64_t>() +
           allocation.at("bytes_written").get<uint64_t>();
  });
  allocations.resize(std::min(allocations.size(), kMaxAllocations));
  status["allocations"] = std::move(allocations);
  status["faults"] = faults_;
  status["topology"] = outline(registry_.topology());
  status["manager"]["started_us"] = started_us_;
  status["time_us"] = profile::wall_microseconds();
}

// The losses of daemons explain the rest, so failed operations make room first.
void Profile::note(Json fault) {
  faults_.push_back(std::move(fault));
  if (faults_.size() <= kMaxFaults) return;
  const auto newer_half = faults_.begin() + kMaxFaults / 2;
  const auto failure = std::find_if(faults_.begin(), newer_half, [](const Json& old) {
    return old.at("kind").get_ref<const std::string&>().starts_with("failed_");
  });
  faults_.erase(failure != newer_half ? failure : faults_.begin());
}

void Profile::note_loss(Caller::Role role, unsigned number, const Member& member) {
  away_.insert(name_of(role, number));
  note({{"kind", "lost"},
        {"sentence", member.why},
        {"time_us", profile::wall_microseconds()},
        {"count", 1}});
}

void Profile::on_joined(const Caller& caller, const Json& params) {
  // Only a daemon that has been a member brings a topology.
  if (caller.role == Caller::Role::kNode && met_.insert(caller.node()).second &&
      params.contains("topology")) {
    to_inherit_.insert(caller.node());
  }
  const std::string name = name_of(caller.role, caller.number);
  if (away_.erase(name) == 0) return;
  note({{"kind", "back"},
        {"sentence", name + " is back"},
        {"time_us", profile::wall_microseconds()},
        {"count", 1}});
}

void Profile::on_node_lost(NodeId node, Epoch /*epoch*/) {
  note_loss(Caller::Role::kNode, node, registry_.nodes()[node]);
  to_inherit_.erase(node);
  if (last_seen_[node].empty()) return;
  Json counters = Json::from_cbor(std::exchange(last_seen_[node], {}));
  // It holds nothing now.
  for (const char* key : {"resident_bytes", "spilled_bytes"}) counters["managed"].erase(key);
  add_up(of_lost_nodes_, counters);
  trim_jobs(of_lost_nodes_);
}

void Profile::on_switch_lost(unsigned number) {
  note_loss(Caller::Role::kSwitch, number, registry_.switches()[number]);
}

}  // namespace uma::fabricd
