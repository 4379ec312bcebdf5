#include "node/node.h"

#include <fmt/core.h>
#include <uma/fabric.h>

#include "net/daemon/cluster.h"
#include "net/messages/status.h"
#include "net/messages/waits.h"
#include "node/collective/services.h"
#include "node/managed/service.h"
#include "node/memory/capacity.h"
#include "node/memory/host_guard.h"
#include "node/memory/sharing.h"
#include "node/profile/service.h"
#include "node/waits/waits.h"

namespace uma::node {

Node::Node(Loop& loop, const control::DaemonOptions& options, Epoch epoch,
           control::ManagerLink& manager, const WrapMemory& wrap_memory)
    : options_(options),
      members_(manager.topology().nodes.size()),
      hbm_(static_cast<NodeId>(options.number), manager.topology().nodes[options.number].gpus,
           manager.topology().nodes[options.number].hbm_bytes, loop.random()),
      meter_(manager.topology(), hbm_),
      transport_({static_cast<NodeId>(options.number), epoch, members_.size(),
                  manager.topology().planes, manager.topology().peer_timeout},
                 wrap_memory ? wrap_memory(meter_) : meter_, plane_handlers()),
      pacer_(loop, manager.topology(), static_cast<NodeId>(options.number)),
      context_{loop,
               manager.topology(),
               static_cast<NodeId>(options.number),
               epoch,
               hbm_,
               transport_.planes(),
               transport_.requester(),
               pacer_,
               manager,
               members_,
               meter_},
      leases_(context_),
      uplinks_(context_, options) {
  members_[context_.id].epoch = epoch;
  const NodeSpec& spec = context_.topology.nodes[context_.id];
  if (spec.host_bytes != 0) hbm_.add_device(kHostDevice, spec.host_bytes);
  if (spec.is_bay()) {
    hbm_.add_device(kPoolDevice, options.pool_bytes, options.quota_bytes);
  } else if (spec.is_pool()) {
    hbm_.add_device(kPoolDevice, spec.pool_bytes, spec.quota_bytes);
  }
  auto data_path = std::make_unique<DataPath>(context_);
  data_path_ = data_path.get();
  services_.push_back(std::move(data_path));
  auto events = std::make_unique<Events>(context_);
  services_.push_back(make_sharing(context_, hbm_, leases_, *events));
  services_.push_back(make_capacity(context_, hbm_));
  services_.push_back(std::move(events));
  auto diversions = std::make_unique<Diversions>(loop);
  diversions_ = diversions.get();
  services_.push_back(std::move(diversions));
  if (options.host_root) {
    services_.push_back(
        make_host_guard(context_, hbm_, *diversions_, HostMemory(*options.host_root)));
  }
  auto chaos = std::make_unique<Chaos>(context_, hbm_, *diversions_, transport_.home());
  chaos_ = chaos.get();
  services_.push_back(std::move(chaos));
  services_.push_back(make_profile_service(context_));
  services_.push_back(make_managed_service(context_, hbm_));
  auto teams = make_team_service(context_, [this] { return data_path_->is_draining(); });
  auto multicast = make_multicast_service(context_, *teams);
  services_.push_back(std::move(teams));
  services_.push_back(std::move(multicast));
  services_.push_back(make_counter_service(context_));
  services_.push_back(make_wait_service(context_));
  for (size_t kind = 0; kind < servers_.size(); ++kind) {
    for (const auto& service : services_) {
      if (service->serves(static_cast<RecordKind>(kind))) servers_[kind] = service.get();
    }
  }
  manager.listen<messages::Members>([this](const messages::Members& news) {
    for (const messages::MemberNews& entry : news.nodes) learn_member(entry);
  });
  manager.serve<messages::GetNodeReport>([this](messages::GetNodeReport) { return report(); });
  manager.serve<messages::GetNodeWaits>([this](messages::GetNodeWaits) { return waits(); });
}

Planes::Handlers Node::plane_handlers() {
  return {
      .on_packet =
          [this](Plane plane, const PacketHeader& header, Bytes body) {
            for (const auto& service : services_) service->on_packet(plane, header, body);
          },
      .on_route_change =
          [this](Plane plane, NodeId node) {
            if (node == context_.id) tell_planes();
            for (const auto& service : services_) service->on_route_change(plane, node);
          },
  };
}

void Node::tell_planes() {
  const size_t up = context_.planes.routes(context_.id).planes.size();
  probed_ = probed_ || up != 0;
  context_.manager.notify(messages::PlanesUp{up});
}

void Node::describe(messages::Join& join) const {
  for (const auto& service : services_) service->before_join();
  join.addresses = leases_.held();
  for (size_t index = 0; index < members_.size(); ++index) {
    const auto node = static_cast<NodeId>(index);
    if (members_[node].lost) {
      join.lost.push_back({node, members_[node].epoch});
    } else if (members_[node].epoch != Epoch::kNone && context_.topology.nodes[node].is_bay()) {
      join.bays.push_back(node);
    }
  }
}

void Node::on_manager_joined() {
  leases_.on_manager_joined();
  tell_planes();
  for (const auto& service : services_) service->on_manager_joined();
}

void Node::learn_member(const messages::MemberNews& news) {
  const auto& [node, epoch, lost] = news;
  if (node == context_.id) return;
  Member& member = members_.at(node);
  if (member.epoch != epoch && epoch != Epoch::kNone) {
    lose_member(node, fmt::format("node {} has restarted", node));
    member = {.epoch = epoch};
    transport_.set_member(node, epoch);
  }
  if (!lost.empty()) return lose_member(node, lost);
  // A new manager takes it for a newcomer if it never heard that the last one had admitted it.
  if (member.lost) context_.manager.notify(messages::AlreadyLost{node, member.epoch});
}

void Node::lose_member(NodeId node, const std::string& why) {
  Member& member = members_[node];
  if (member.epoch == Epoch::kNone || member.lost) return;
  member.lost = true;
  member.why = why;
  context_.requester.fail_all(node, UMA_ERROR_NODE_LOST, why);
  for (const auto& service : services_) service->on_node_lost(node, member.epoch);
}

Buffer Node::welcome(uint32_t slabs) const {
  const Topology& topology = context_.topology;
  Buffer message = Buffer::with_capacity(sizeof(program::Welcome) +
                                         members_.size() * sizeof(program::NodeEntry));
  message.append(bytes_of(program::Welcome{
      .version = program::kVersion,
      .probe_state = probed_ ? UMA_PROBE_DONE : UMA_PROBE_IN_PROGRESS,
      .node = context_.id,
      .node_count = static_cast<uint32_t>(members_.size()),
      .slab_count = slabs,
      .cluster = control::cluster_uuid(options_.key),
      .window_base = {topology.window.base},
      .window_bytes = topology.window.bytes,
      .peer_timeout_ns = static_cast<uint64_t>(topology.peer_timeout / 1ns),
      .gpu_model = topology.gpu.model == GpuSpec::kGb200 ? UMA_GPU_GB200 : UMA_GPU_H100}));
  for (const NodeSpec& node : topology.nodes) {
    message.append(bytes_of(program::NodeEntry{node.gpus, node.clique, node.hbm_bytes}));
  }
  return message;
}

void Node::receive(ProgramConnection& connection) {
  if (connection.hello.purpose == program::Hello::kAttach && probed_) {
    attach(connection);
  } else if (connection.hello.purpose == program::Hello::kSurvey) {
    answer_survey(connection.socket.get(), connection.uid, waits());
  } else {
    send_message(connection.socket.get(), welcome(0).bytes());
  }
}

// A name that the topology does not list belongs to one user, like the default channel.
ChannelId Node::channel_of(const ProgramConnection& connection) const {
  const std::string name = connection.hello.channel;
  const ChannelSpec* shared = context_.topology.find_channel(name);
  if (shared != nullptr && !shared->admits(connection.uid)) {
    throw Failure(
        UMA_ERROR_ACCESS_DENIED,
        fmt::format("channel \"{}\" does not admit user {}; see \"channels\" in the topology", name,
                    connection.uid));
  }
  const std::string full = (shared != nullptr ? "*" : std::to_string(connection.uid)) + "/" + name;
  const ClusterKey::Digest digest =
      options_.key.hash("channel", bytes_at(full.data(), full.size()));
  ChannelId channel{};
  std::memcpy(&channel, digest.data(), sizeof channel);
  return channel;
}

void Node::attach(ProgramConnection& connection) {
  const program::Hello& hello = connection.hello;
  if (hello.gpu >= hbm_.gpus() || hello.rank >= hello.size) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "the program named a GPU or rank that does not exist");
  }
  if (programs_.size() >= kMaxPrograms) {
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("node {} has its limit of {} programs", context_.id, kMaxPrograms));
  }
  Identity identity{connection.pid,
                    PortId::of(context_.id, hello.gpu),
                    channel_of(connection),
                    hello.job,
                    hello.rank,
                    hello.size,
                    hello.incarnation,
                    connection.uid,
                    hello.channel};

  const bool isolated = context_.topology.gpus_isolated();
  const uint32_t first_gpu = isolated ? hello.gpu : 0;
  const uint32_t count = isolated ? 1 : hbm_.gpus();
  Attached attached;
  std::vector<int> files;
  for (uint32_t gpu = first_gpu; gpu < first_gpu + count; ++gpu) {
    files.push_back(attached.slabs.emplace_back(hbm_.slab(identity.channel, gpu))->file.get());
  }
  const bool has_host = hbm_.has_device(kHostDevice);
  if (has_host) attached.slabs.push_back(hbm_.slab(identity.channel, kHostDevice));
  const Fd segment = make_sealed_memfd("uma-rings", sizeof(program::Segment));
  Fd doorbell = make_doorbell();
  const int socket = connection.socket.get();
  bool sent = send_message(socket, welcome(count + (has_host ? 1 : 0)).bytes(),
                           std::array{segment.get(), doorbell.get()});
  for (uint32_t done = 0; sent && done < count; done += kMaxFdsPerMessage) {
    sent = send_message(
        socket, bytes_of(program::SlabMessage{first_gpu + done}),
        std::span(files).subspan(done, std::min<size_t>(count - done, kMaxFdsPerMessage)));
  }
  if (sent && has_host) {
    sent = send_message(socket, bytes_of(program::SlabMessage{kHostDevice}),
                        std::array{attached.slabs.back()->file.get()});
  }
  if (!sent) throw_errno("the node cannot pass its descriptors");

  attached.program = std::make_shared<Program>(context_.loop, static_cast<Program::Owner&>(*this),
                                               std::move(identity), std::move(connection.socket),
                                               segment, std::move(doorbell));
  Program& program = *attached.program;
  programs_.emplace(&program, std::move(attached));
  for (const auto& service : services_) service->on_program_attached(program);
}

bool Node::on_record(Program& program, const RecordHeader& header, Bytes body) {
  const auto kind = static_cast<size_t>(header.kind);
  Service* service = kind < servers_.size() ? servers_[kind] : nullptr;
  if (service == nullptr) throw Failure(UMA_ERROR_PROTOCOL, "it wrote a record of no known kind");
  if (service != data_path_) {
    data_path_->flush();
    if (diversions_->holds_back(program)) return false;
    chaos_->admit(program, header, body);
  }
  return service->on_record(program, header, body);
}

void Node::on_pause(Program& /*program*/) { data_path_->flush(); }

void Node::on_abandoned(Program& program) {
  for (const auto& service : services_) service->on_program_abandoned(program);
}

void Node::on_gone(Program& program) {
  for (const auto& service : services_) service->on_program_gone(program);
  programs_.erase(&program);
}

messages::NodeReport Node::report() const {
  const Planes& planes = context_.planes;
  messages::NodeReport status{{.packets_sent = planes.sent().packets,
                               .bytes_sent = planes.sent().bytes,
                               .packets_received = planes.received().packets,
                               .bytes_received = planes.received().bytes,
                               .replays_suppressed = transport_.home().replays(),
                               .programs = programs_.size()}};
  uplinks_.report(status);
  for (const auto& service : services_) service->report(status);
  return status;
}

messages::NodeWaits Node::waits() const {
  messages::NodeWaits waits;
  for (const auto& service : services_) service->explain_waits(waits);
  return waits;
}

}  // namespace uma::node
