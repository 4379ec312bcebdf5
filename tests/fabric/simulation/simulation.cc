#include "tests/fabric/simulation/simulation.h"

#include <sys/socket.h>

#include <algorithm>
#include <optional>

#include "fabricd/daemon.h"
#include "node/daemon.h"
#include "switchd/daemon.h"
#include "tests/fabric/simulation/platform.h"

namespace uma::sim {
namespace {

// Stands before a node's memory, and reports each access.
struct ObservedMemory final : Memory {
  uma_status open(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                  Access access, std::byte*& data) override {
    on_access(address, key);
    return inner->open(channel, address, key, bytes, access, data);
  }

  Memory* inner = nullptr;
  std::function<void(FabricAddress, GrantKey)> on_access;
};

}  // namespace

// One daemon, as its main() would have it.
struct Simulation::Process {
  Process(Network& network, Host host)
      : loop(std::make_unique<FakePlatform>(network, host)),
        platform(static_cast<FakePlatform&>(loop.platform())),
        accepted_before(network.accepted(host)) {}

  node::Node* joined_node() { return node ? node->node() : nullptr; }
  const control::ManagerLink* manager_link() const {
    if (node) return &node->manager();
    return plane ? &plane->manager() : nullptr;
  }
  bool must_start_over() const { return !manager && manager_link()->must_start_over(); }

  Loop loop;
  FakePlatform& platform;
  size_t accepted_before;
  control::DaemonOptions options;
  ObservedMemory memory;
  // It is one of these three.
  std::optional<node::Daemon> node;
  std::optional<switchd::Daemon> plane;
  std::optional<fabricd::Daemon> manager;
  std::list<std::shared_ptr<FakeProgram>> programs;
  TimePoint next_timer;
  bool frozen = false;
};

Topology fabric_of(size_t nodes, unsigned planes) {
  Topology topology;
  topology.nodes.assign(nodes, {.hbm_bytes = kGiB, .host_bytes = 0});
  topology.planes = planes;
  topology.medium = "tcp";
  topology.pool_bays = 0;
  return topology;
}

Simulation::Simulation(Topology topology, uint64_t seed, double damage)
    : topology_(std::move(topology)),
      network_(manager_host() + 1, seed, damage),
      processes_(manager_host() + 1) {
  heal();
  const bool came_up = run_until([this] { return ready(); });
  UMA_ASSERT(came_up);
}

Simulation::~Simulation() {
  for (Host host = 0; host < processes_.size(); ++host) kill(host);
}

bool Simulation::frozen(Host host) const { return running(host) && processes_[host]->frozen; }

void Simulation::set_frozen(Host host, bool frozen) { processes_[host]->frozen = frozen; }

bool Simulation::manager_ignores_a_node() const {
  const fabricd::Registry& registry = processes_[manager_host()]->manager->registry();
  for (NodeId node = 0; node < node_count(); ++node) {
    const fabricd::Member& member = registry.nodes()[node];
    const bool is_member =
        member.state == fabricd::Member::State::kJoined && member.epoch == epoch_of(node);
    if (!is_member && known_epoch(node, node) != Epoch::kNone) return registry.settled();
  }
  return false;
}

void Simulation::kill(Host host) {
  if (host == manager_host() && running(host) && manager_ignores_a_node()) {
    manager_forgot_a_node_ = true;
  }
  network_.set_silent(host, true);
  processes_[host].reset();
  network_.set_silent(host, false);
}

void Simulation::start(Host host) {
  kill(host);
  Process& process = *(processes_[host] = std::make_unique<Process>(network_, host));
  control::DaemonOptions& options = process.options;
  options.host_identity = options.listen = Network::name_of(host);
  options.manager = Network::name_of(manager_host()) + ":1";
  if (host < node_count()) {
    options.number = static_cast<unsigned>(host);
    process.memory.on_access = [this, &process](FabricAddress address, GrantKey key) {
      if (on_access) on_access(process.node->epoch(), address, key);
    };
    process.node.emplace(process.loop, options, [&process](Memory& memory) -> Memory& {
      process.memory.inner = &memory;
      return process.memory;
    });
  } else if (host < manager_host()) {
    options.number = static_cast<unsigned>(host - node_count());
    process.plane.emplace(process.loop, options);
  } else {
    options.listen = options.manager;
    process.manager.emplace(process.loop, options, topology_);
  }
}

void Simulation::heal() {
  for (Host host = 0; host < processes_.size(); ++host) {
    if (!running(host)) start(host);
    set_frozen(host, false);
    for (Host other = 0; other < processes_.size(); ++other) {
      network_.set_blocked(host, other, false);
    }
  }
}

std::weak_ptr<FakeProgram> Simulation::attach(NodeId node) {
  if (!running(node) || frozen(node)) return {};
  Process& process = *processes_[node];
  const node::Node* joined = process.joined_node();
  if (joined == nullptr || joined->context().planes.routes(node).planes.empty()) return {};

  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
    throw_errno("cannot connect a program");
  }
  Fd socket(ends[0]);
  node::ProgramConnection connection{
      .socket = Fd(ends[1]),
      .hello = {.version = program::kVersion, .purpose = program::Hello::kAttach, .size = 1}};
  process.node->receive(connection);
  process.platform.note_descriptors();
  return process.programs.emplace_back(std::make_shared<FakeProgram>(
      node, epoch_of(node), std::move(socket), [this, node] { run_programs_node(node); }));
}

void Simulation::exit(const std::weak_ptr<FakeProgram>& program) {
  const auto ending = program.lock();
  if (!ending) return;
  Process& process = *processes_[ending->node()];
  process.programs.remove(ending);
  process.platform.note_descriptors();
}

// At once, so that the ring never fills.
void Simulation::run_programs_node(NodeId node) {
  processes_[node]->platform.note_descriptors();
  if (!frozen(node)) turn(node);
}

bool Simulation::programs_idle() const {
  return std::ranges::all_of(processes_, [](const auto& process) {
    return !process || std::ranges::all_of(process->programs, &FakeProgram::idle);
  });
}

Epoch Simulation::epoch_of(NodeId node) const {
  return running(node) ? processes_[node]->node->epoch() : Epoch::kNone;
}

Epoch Simulation::known_epoch(NodeId observer, NodeId node) const {
  const node::Node* joined = running(observer) ? processes_[observer]->joined_node() : nullptr;
  return joined != nullptr ? joined->context().members[node].epoch : Epoch::kNone;
}

bool Simulation::is_allocated(const program::Extent& extent) const {
  const NodeId home = extent.address.node();
  const node::Node* joined = running(home) ? processes_[home]->joined_node() : nullptr;
  return joined != nullptr && joined->hbm().check({}, extent.address, extent.key, 1,
                                                  Access::kRead) != UMA_ERROR_NOT_MAPPED;
}

uint64_t Simulation::used_bytes(NodeId node) const {
  const node::Node* joined = running(node) ? processes_[node]->joined_node() : nullptr;
  return joined != nullptr ? joined->hbm().usage(0).used_bytes : 0;
}

Transport& Simulation::transport(NodeId node) {
  processes_[node]->next_timer = network_.now();
  return processes_[node]->joined_node()->transport();
}

const switchd::Switch& Simulation::plane(Plane number) const {
  return *processes_[switch_host(number)]->plane->plane();
}

bool Simulation::ready() const {
  if (!running(manager_host())) return false;
  const fabricd::Registry& registry = processes_[manager_host()]->manager->registry();
  for (Host host = 0; host < manager_host(); ++host) {
    if (!running(host)) return false;
    const Process& process = *processes_[host];
    const fabricd::Member& member =
        (process.node ? registry.nodes() : registry.switches())[process.options.number];
    const Epoch epoch = process.node ? process.node->epoch() : process.plane->epoch();
    if (!process.manager_link()->joined() || member.caller == nullptr || member.epoch != epoch) {
      return false;
    }
  }
  for (NodeId from = 0; from < node_count(); ++from) {
    const node::Context& context = processes_[from]->joined_node()->context();
    for (NodeId to = 0; to < node_count(); ++to) {
      if (context.members[to].lost || context.members[to].epoch != epoch_of(to) ||
          context.planes.routes(to).planes.size() != topology_.planes) {
        return false;
      }
    }
  }
  return true;
}

void Simulation::check_bounds(Host host) {
  Process& process = *processes_[host];
  if (node::Node* joined = process.joined_node()) {
    UMA_ASSERT(joined->transport().home().retained_bytes() <= node_count() * kPairWindowBytes);
  } else if (const switchd::Switch* fabric = process.plane ? process.plane->plane() : nullptr) {
    // Credit bounds what each connection has in a queue, of requests and of replies.
    const size_t connections = network_.accepted(host) - process.accepted_before;
    for (NodeId node = 0; node < node_count(); ++node) {
      UMA_ASSERT(fabric->queued_bytes(node) <= connections * 2 * kLaneWindowBytes);
    }
  }
}

TimePoint Simulation::next_turn(Host host) const {
  const Process* process = processes_[host].get();
  if (process == nullptr || process->frozen) return kNever;
  if (process->platform.descriptors_used()) return network_.now();
  return std::min(process->next_timer, network_.next_arrival(host));
}

void Simulation::turn(Host host) {
  Process& process = *processes_[host];
  if (process.must_start_over()) return;
  process.next_timer = process.loop.run_until_idle();
  // That is left to run_until(), since one of its programs may have asked for this turn.
  if (process.must_start_over()) process.next_timer = network_.now();
  check_bounds(host);
  for (const auto& program : process.programs) {
    if (program->poll()) process.platform.note_descriptors();
  }
}

bool Simulation::run_until(const std::function<bool()>& done, Duration limit) {
  const TimePoint deadline = network_.now() + limit;
  while (!done()) {
    TimePoint next = kNever;
    for (Host host = 0; host < processes_.size(); ++host) next = std::min(next, next_turn(host));
    // The clock jumps to the next event, which is what makes seconds of idle time cheap.
    network_.advance_to(std::min(next, deadline));
    if (next > deadline) return false;
    for (Host host = 0; host < processes_.size(); ++host) {
      if (next_turn(host) > network_.now()) continue;
      turn(host);
      if (!processes_[host]->must_start_over()) continue;
      ++start_overs_;
      start(host);
    }
  }
  return true;
}

void Simulation::run_for(Duration time) {
  run_until([] { return false; }, time);
}

}  // namespace uma::sim
