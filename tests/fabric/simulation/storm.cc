#include "tests/fabric/simulation/storm.h"

#include <fmt/core.h>

namespace uma::sim {
namespace {

constexpr NodeId kVictim = 2;
constexpr size_t kEvents = 120;
constexpr uint64_t kSmallWindowBytes = 64 * kMiB;

// The others have a window in which the horizon moves often, and no address is used again.
bool wraps(uint64_t seed) { return seed % 5 != 0; }

Topology fabric_for(uint64_t seed) {
  Topology topology = fabric_of(Storm::kNodes, 1 + seed % 3);
  topology.peer_timeout = kPeerTimeout;
  topology.trusted_network = seed % 4 >= 2;
  topology.window.bytes = wraps(seed) ? kSmallWindowBytes : 4 * kGiB;
  return topology;
}

}  // namespace

uint64_t quick_seed_count() {
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
  return 400;
#else
  return 30;
#endif
}

Storm::Storm(const StormKind& kind, uint64_t seed)
    : kind_(kind),
      simulation_(fabric_for(seed), seed, seed % 2 == 0 ? 0.05 : 0),
      network_(simulation_.network()),
      // A new manager that no node has told of the horizon starts at the window's base again.
      allocations_(simulation_, verdict_, wraps(seed) || (kind.kills_nodes && !kind.victim_only)),
      requests_(simulation_, verdict_, allocations_) {}

void Storm::run() {
  await_buffers();
  verdict_.may_fail = [this](NodeId from, NodeId home) {
    return kind_.kills_nodes && (!kind_.victim_only || from == kVictim || home == kVictim);
  };
  const TimePoint end = network_.now() + kind_.length;
  for (size_t event = 0; event < kEvents && network_.now() < end; ++event) {
    if (pick(4) == 0) strike();
    work();
    // Mostly short pauses, so that faults meet packets in flight.
    const Duration pause = pick(8) == 0 ? kind_.length / 100 * static_cast<int>(pick(14))
                                        : 20us * static_cast<int>(pick(4));
    simulation_.run_for(std::min(pause, end - network_.now()));
  }
  recover();
}

void Storm::work() {
  const NodeId from = any_node();
  const NodeId home = any_node();
  const Opcode bulk = pick(2) == 0 ? Opcode::kStore : Opcode::kLoad;
  const size_t choice = pick(2000);
  if (choice == 0) {
    // More than a window, so that it waits for credit.
    for (int i = 0; i < 24; ++i) requests_.send(from, home, bulk, kMaxPayloadBytes);
  } else if (choice < 100) {
    requests_.send(from, home, bulk, 20000);  // striped over the planes
  } else if (choice < 340) {
    allocations_.allocate(from, home, pick(4) == 0 ? 100 : (1 + pick(16)) * kMiB);
  } else if (choice < 520) {
    allocations_.free_any(from);
  } else if (choice < 570) {
    allocations_.import_any(from);
  } else if (choice < 620) {
    allocations_.exit(from);
  } else {
    requests_.send(from, home, Opcode::kAtomic);
  }
}

void Storm::strike() {
  const Host manager = simulation_.manager_host();
  const Host host = kind_.victim_only ? kVictim : pick(manager + 1);
  const Host other = host < kNodes ? kNodes + pick(manager + 1 - kNodes) : any_node();
  const bool spared = kind_.spares_manager && (host == manager || other == manager);
  const bool mortal = host < kNodes ? kind_.kills_nodes : !spared;
  const auto [from, to] = pick(2) == 0 ? std::pair{host, other} : std::pair{other, host};
  const size_t choice = pick(10);
  if (!simulation_.running(host) || (choice == 0 && mortal)) {
    note("start", host, host);
    simulation_.start(host);
  } else if (choice == 1 && mortal) {
    note("kill", host, host);
    simulation_.kill(host);
  } else if (simulation_.frozen(host) || choice == 2) {
    simulation_.set_frozen(host, !simulation_.frozen(host));
    note(simulation_.frozen(host) ? "freeze" : "thaw", host, host);
  } else if (choice < 5 && !spared) {
    note("reset", from, to);
    network_.reset(from, to);
  } else if (choice < 8) {
    note("block", from, to);
    network_.set_blocked(from, to, true);
  } else {
    note("unblock", from, to);
    network_.set_blocked(from, to, false);
    network_.set_blocked(to, from, false);
  }
}

void Storm::recover() {
  note("heal", 0, 0);
  simulation_.heal();
  // Long enough for every verdict that the storm set going.
  simulation_.run_for(kind_.kills_nodes ? 2 * kPeerTimeout : 0s);
  await([this] { return simulation_.programs_idle(); }, "a call hangs");
  await([this] { return simulation_.ready(); }, "the fabric did not become ready again");
  verdict_.may_fail = nullptr;
  allocations_.check_held();

  for (NodeId node = 0; node < kNodes; ++node) allocations_.exit(node);
  await_buffers();
  for (NodeId from = 0; from < kNodes; ++from) {
    for (NodeId home = 0; home < kNodes; ++home) requests_.send(from, home, Opcode::kAtomic);
  }
  await([this] { return simulation_.programs_idle(); }, "a request hangs in the healed fabric");
  allocations_.check_held();

  requests_.exit_all();
  await([this] { return allocations_.all_returned(); }, "memory outlives all programs");
}

// A full window has room again once the releases of programs that have just ended arrive.
bool Storm::get_buffers() {
  for (int attempt = 0; !requests_.prepare(); ++attempt) {
    if (attempt == 10) return false;
    await([this] { return simulation_.programs_idle(); }, "an allocation hangs");
    if (attempt > 0) simulation_.run_for(kPeerTimeout / 4);
  }
  return true;
}

void Storm::await_buffers() {
  if (get_buffers()) return;
  // A lost node's leases stay held while older programs run, and may fill a small window.
  if (kind_.kills_nodes && simulation_.topology().window.bytes == kSmallWindowBytes) {
    requests_.exit_all();
    if (get_buffers()) return;
  }
  throw Failure(UMA_ERROR_TIMEOUT, "the fabric gives out no memory");
}

void Storm::await(const std::function<bool()>& done, const char* otherwise) {
  if (!simulation_.run_until(done, 2 * kPeerTimeout)) verdict_.fail(otherwise);
  verdict_.throw_if_broken();
}

void Storm::note(const char* what, Host host, Host other) {
  faults_.push_back({network_.now(), what, host, other});
}

std::string Storm::name_of(Host host) const {
  if (host == simulation_.manager_host()) return "manager";
  return host < kNodes ? fmt::format("node-{}", host) : fmt::format("switch-{}", host - kNodes);
}

std::string Storm::timeline() const {
  std::string text;
  for (const auto& [time, what, host, other] : faults_) {
    text += fmt::format("{:9.6f} s {}", to_seconds(time.time_since_epoch()), what);
    if (std::string_view(what) != "heal") text += " " + name_of(host);
    text += other == host ? "\n" : " " + name_of(other) + "\n";
  }
  return text;
}

}  // namespace uma::sim
