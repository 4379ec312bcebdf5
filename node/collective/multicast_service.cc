// The multicast objects that this node's programs hold: their life cycle, and their requests.
#include <fmt/core.h>

#include <list>

#include "node/collective/bindings.h"
#include "node/collective/services.h"
#include "node/core/meter.h"

namespace uma::node {
namespace {

using namespace collective;

// A bind or a map that waits for the devices.
struct DeviceWait {
  Completion done;
  Patience failed_team;
  Patience no_manager;
};

struct Group {
  messages::GroupState state;  // as the manager last gave it; it has no bytes until then
  std::map<const Program*, unsigned> references;
  unsigned opening = 0;  // calls in flight that may add a reference
  std::list<DeviceWait> waits;
  bool awaiting = false;  // one call to the manager serves all of them
  // Once all devices are added.
  std::optional<RequestStream> stream;
  std::vector<std::byte> node_set;
  std::optional<NodeId> lost_node;
};

Failure failure_at(uma_status status, PortId device, uint64_t offset) {
  const NodeId node = device.node();
  if (status == UMA_ERROR_NODE_LOST) {
    return {status, fmt::format("node {} has a copy of the multicast object, and is lost", node)};
  }
  if (status == UMA_ERROR_SWITCH_LOST) {
    return {status, "no switch reaches all nodes of the multicast object; see `uma status`"};
  }
  if (status == UMA_ERROR_POISONED || status == UMA_ERROR_OUT_OF_MEMORY) {
    return {status, explain_refusal(status, node)};
  }
  if (status != UMA_ERROR_NOT_MAPPED) return {status, "the multicast object has been released"};
  const std::string gpu =
      device.device() == Bindings::kSomeDevice ? "a GPU" : fmt::format("GPU {}", device.device());
  return {status, fmt::format("{} of node {} has no memory bound to the multicast object in the "
                              "range from offset {}, or that memory was freed",
                              gpu, node, offset)};
}

class MulticastService : public Service {
 public:
  MulticastService(const Context& context, const Teams& teams)
      : context_(context),
        teams_(teams),
        bindings_(context),
        timer_(context.loop, [this] { tick(); }) {
    // A manager that has just started waits to hear from every node.
    report_groups();
  }

  bool serves(RecordKind kind) const override { return kind == kGroup || kind == kMultimem; }

  bool on_record(Program& program, const RecordHeader& header, Bytes body) override {
    if (header.slot == program::kNoSlot) throw Failure(UMA_ERROR_PROTOCOL, "it posted a call");
    if (header.kind == kGroup) {
      take_step(program, body_as<GroupRecord>(body), program.completion(header));
    } else {
      operate(program, context_.gpu_of(header), body_as<MultimemRecord>(body),
              program.completion(header));
    }
    return true;
  }

  void on_packet(Plane plane, const PacketHeader& header, Bytes body) override {
    Request request;
    Answer answer;
    Bytes payload;
    if (read_packet(header, body, Message::kRequest, request, payload)) {
      bindings_.serve(plane, header.source.node(), request, payload);
    } else if (read_packet(header, body, Message::kAnswer, answer, payload)) {
      const auto entry = streams_.find(answer.stream);
      if (entry != streams_.end()) entry->second->receive(answer, payload);
    }
  }

  void on_program_gone(Program& program) override {
    for (auto entry = groups_.begin(); entry != groups_.end();) {
      if (entry->second.references.erase(&program) != 0 && !entry->second.stream)
        give_up_on(entry->first, program);
      release_if_unused(entry++->first);
    }
  }

  void on_program_abandoned(Program& program) override {
    for (const auto& [id, group] : groups_) {
      if (group.references.contains(&program) && !group.stream) give_up_on(id, program);
    }
  }

  void on_route_change(Plane plane, NodeId node) override {
    for (const auto& [id, stream] : streams_) stream->on_route_change(plane, node);
  }

  void on_node_lost(NodeId node, Epoch /*epoch*/) override {
    for (auto& [id, group] : groups_) {
      if (!group.stream || !std::ranges::binary_search(group.stream->nodes(), node)) continue;
      group.lost_node = node;
      group.stream->fail(UMA_ERROR_NODE_LOST, PortId::of(node));
    }
  }

  void on_manager_joined() override {
    report_groups();
    bindings_.on_manager_joined();
  }

 private:
  void report_groups() {
    messages::HeldGroups held;
    for (const auto& [id, group] : groups_) {
      if (group.state.bytes != 0) held.groups.push_back(group.state);
    }
    context_.manager.notify(held);
  }

  Group& group_of(const Program& program, uint64_t id) {
    const auto entry = groups_.find(id);
    if (entry == groups_.end() || !entry->second.references.contains(&program)) {
      throw Failure(UMA_ERROR_NOT_OWNED, "this process does not hold that multicast object");
    }
    return entry->second;
  }

  uint64_t random_id() const { return context_.loop.random().nonzero<uint64_t>(); }

  void take_step(const Program& program, const GroupRecord& record, const Completion& done) {
    const ChannelId channel = program.identity().channel;
    if (record.step == GroupRecord::kCreate) {
      return open(messages::CreateGroup{random_id(), channel, record.bytes, record.devices}, done);
    }
    if (record.step == GroupRecord::kImport) {
      return open(messages::OpenGroup{record.group, channel}, done);
    }
    Group& group = group_of(program, record.group);
    switch (record.step) {
      case GroupRecord::kAddDevice:
        return add_device({record.group, record.address.port(), random_id()}, done);
      case GroupRecord::kAwaitDevices:
        if (group.stream) return done.succeed();
        group.waits.push_back({done});
        keep_ticking(timer_);
        return await_devices(record.group, group);
      case GroupRecord::kBind:
      case GroupRecord::kUnbind:
        return ask_home(group, record, done);
      case GroupRecord::kRelease:
        if (--group.references[&program] == 0) group.references.erase(&program);
        release_if_unused(record.group);
        if (!context_.manager.joined()) return done.succeed();
        // Any answer shows that the manager has seen the release, and so has the entry back.
        return context_.manager.call(messages::FindGroup{record.group},
                                     [done](const control::Outcome&) { done.succeed(); });
      default:
        throw Failure(UMA_ERROR_PROTOCOL, "it wrote a malformed multicast call");
    }
  }

  template <class M>
  void open(const M& message, const Completion& done) {
    const uint64_t id = message.id;
    ++groups_[id].opening;
    context_.manager.call(message,
                          [this, id, done](const control::Reply<messages::GroupState>& reply) {
                            Group& group = groups_.at(id);
                            --group.opening;
                            if (reply.ok() && done.program() != nullptr) {
                              learn(group, reply.result);
                              ++group.references[done.program()];
                              done.succeed(bytes_of(GroupName{id, group.state.bytes}));
                            } else {
                              done.fail(reply.status, reply.sentence);
                            }
                            release_if_unused(id);
                          });
  }

  void add_device(const messages::AddToGroup& message, const Completion& done) {
    const uint64_t id = message.id;
    context_.manager.call(message,
                          [this, id, done](const control::Reply<messages::GroupState>& reply) {
                            if (!reply.ok()) return done.fail(reply.status, reply.sentence);
                            if (groups_.contains(id)) learn(groups_[id], reply.result);
                            done.succeed();
                          });
  }

  void await_devices(uint64_t id, Group& group) {
    if (group.waits.empty() || std::exchange(group.awaiting, true)) return;
    context_.manager.call(messages::AwaitGroup{id},
                          std::bind_front(&MulticastService::on_devices, this, id));
  }

  void on_devices(uint64_t id, const control::Reply<messages::GroupState>& reply) {
    const auto entry = groups_.find(id);
    if (entry == groups_.end()) return;
    Group& group = entry->second;
    group.awaiting = false;
    // The call's time ran from its start, and that of a wait runs from the manager's loss.
    if (reply.status == UMA_ERROR_NO_MANAGER) return await_devices(id, group);
    if (reply.ok()) learn(group, reply.result);
    for (const DeviceWait& wait : std::exchange(group.waits, {})) complete_with(wait.done, reply);
  }

  // Nobody knows who is meant to add a device, and it may be a rank that is gone and never held the
  // object. So a program waits without limit only while all its teams are whole.
  bool ends(DeviceWait& wait) const {
    const Program* program = wait.done.program();
    if (program == nullptr) return true;
    const TimePoint now = context_.loop.now();
    const Duration limit = context_.topology.peer_timeout;
    const std::optional<Failure> cause = teams_.failure_of(*program);
    if (wait.no_manager.runs_out(!context_.manager.joined(), now, limit)) {
      wait.done.fail(UMA_ERROR_NO_MANAGER,
                     fmt::format("the manager has not answered for {:g} s; see `uma status`",
                                 to_seconds(limit)));
      return true;
    }
    if (!wait.failed_team.runs_out(cause.has_value(), now, limit) || !cause) return false;
    wait.done.fail(cause->status(),
                   fmt::format("the multicast object still lacks devices after {:g} s, and a team "
                               "of this process has failed: {}",
                               to_seconds(limit), cause->what()));
    return true;
  }

  void ask_home(const Group& group, const GroupRecord& record, const Completion& done) {
    const PortId port = record.address.port();
    if (std::ranges::count(group.state.ports, port) == 0) {
      throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "that device was not added to the multicast object");
    }
    if (record.offset % kBindAlignment != 0 || record.address.value % kBindAlignment != 0) {
      throw Failure(UMA_ERROR_MISALIGNED,
                    fmt::format("memory and offset must be multiples of {}", kBindAlignment));
    }
    check_range(group, record.offset, record.bytes);
    const auto pass_on = [done](const control::Outcome& reply) { complete_with(done, reply); };
    if (record.step == GroupRecord::kUnbind) {
      return context_.call_node(
          port.node(), messages::UnbindFromGroup{record.group, port, record.offset}, pass_on);
    }
    context_.call_node(
        port.node(),
        messages::BindToGroup{record.group, group.state.channel, record.offset, record.bytes,
                              record.address, record.key, group.state.ports},
        pass_on);
  }

  static void check_range(const Group& group, uint64_t offset, uint64_t bytes) {
    if (bytes != 0 && offset <= group.state.bytes && bytes <= group.state.bytes - offset) return;
    throw Failure(
        UMA_ERROR_OUT_OF_BOUNDS,
        fmt::format("{} bytes from offset {} are not within a multicast object of {} bytes", bytes,
                    offset, group.state.bytes));
  }

  void learn(Group& group, const messages::GroupState& state) {
    if (group.stream) return;
    group.state = state;
    if (state.ports.size() < state.devices) return;
    std::vector<NodeId> nodes;
    for (const PortId port : state.ports) {
      if (nodes.empty() || nodes.back() != port.node()) nodes.push_back(port.node());
    }
    for (const NodeId node : nodes) {
      if (context_.members[node].lost) group.lost_node = node;
    }
    group.node_set = encode_node_set(nodes);
    group.stream.emplace(context_, ~PlaneSet{0}, std::move(nodes));
    streams_[group.stream->stream()] = &*group.stream;
  }

  // Nobody should wait for that program to add its device.
  void give_up_on(uint64_t id, const Program& program) const {
    context_.manager.notify(messages::AbandonGroup{id, program.identity().rank});
  }

  void release_if_unused(uint64_t id) {
    Group& group = groups_.at(id);
    if (!group.references.empty() || group.opening != 0) return;
    for (const DeviceWait& wait : group.waits)
      wait.done.fail(UMA_ERROR_NOT_OWNED, "the multicast object has been released");
    if (group.stream) {
      group.stream->fail(UMA_ERROR_NOT_OWNED, {});
      streams_.erase(group.stream->stream());
    }
    context_.manager.notify(messages::ReleaseGroup{id});
    groups_.erase(id);
  }

  void operate(const Program& program, PortId port, const MultimemRecord& record,
               const Completion& done) {
    Group& group = group_of(program, record.group);
    const Request request{.action = record.action,
                          .reduction = record.reduction,
                          .skips_unbound = group.state.whole_partition,
                          .channel = program.identity().channel,
                          .object = record.group,
                          .argument = record.offset,
                          .bytes = record.bytes};
    const size_t carried = record.action == Action::kLoadReduce ? 0 : record.bytes;
    if (!group.stream || !request.is_well_formed(carried)) {
      throw Failure(UMA_ERROR_PROTOCOL, "it wrote a malformed multicast operation");
    }
    check_range(group, record.offset, record.bytes);
    if (record.own_copy != 0) return read_own_copy(request.channel, port, record, done);
    if (group.lost_node) throw failure_at(UMA_ERROR_NODE_LOST, PortId::of(*group.lost_node), 0);
    Meter& meter = context_.meter;
    meter.count(Activity::kMulticast, port, carried != 0 ? Meter::kSent : Meter::kReceived,
                kSwitchPort, record.bytes);
    const Timing timing = meter.begin(Activity::kMulticast, port, kSwitchPort, record.bytes);
    group.stream->submit(request, group.node_set, done.staging().first(carried),
                         [record, done, &meter, timing](const Answer& answer, Bytes data) {
                           finish(record, done, answer, data);
                           if (answer.status == UMA_OK) meter.end(timing);
                         });
    keep_ticking(timer_);
  }

  static void finish(const MultimemRecord& record, const Completion& done, const Answer& answer,
                     Bytes data) {
    if (answer.status != UMA_OK) {
      done.fail(failure_at(static_cast<uma_status>(answer.status), answer.culprit, record.offset));
    } else if (data.size() != (record.action == Action::kLoadReduce ? record.bytes : 0)) {
      done.fail(UMA_ERROR_NOT_MAPPED, "no device has memory bound to the multicast object there");
    } else {
      done.succeed(data);
    }
  }

  void read_own_copy(ChannelId channel, PortId port, const MultimemRecord& record,
                     const Completion& done) {
    const MutableBytes data = done.staging().first(record.bytes);
    const uma_status status = bindings_.read(record.group, channel, port, record.offset, data);
    if (status != UMA_OK) throw failure_at(status, port, record.offset);
    done.succeed(data);
  }

  void tick() {
    for (auto& [id, group] : groups_) {
      group.waits.remove_if([this](DeviceWait& wait) { return ends(wait); });
      if (!group.waits.empty()) keep_ticking(timer_);
    }
    for (const auto& [id, stream] : streams_) {
      stream->on_tick();
      if (!stream->idle()) keep_ticking(timer_);
    }
  }

  const Context& context_;
  const Teams& teams_;
  Bindings bindings_;
  std::map<uint64_t, Group> groups_;
  std::unordered_map<uint64_t, RequestStream*> streams_;  // the groups', by stream ID
  Timer timer_;
};

}  // namespace

std::unique_ptr<Service> make_multicast_service(const Context& context, const Teams& teams) {
  return std::make_unique<MulticastService>(context, teams);
}

}  // namespace uma::node
