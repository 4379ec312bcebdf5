#include "node/managed/service.h"

#include "net/messages/memory.h"
#include "node/managed/bulk_moves.h"
#include "node/managed/homes.h"
#include "node/managed/programs.h"

namespace uma::node {
namespace {

using namespace coherence;
using namespace managed;
using messages::DrainStep;

class Managed : public Service, LossyNetwork, Directory::FabricView {
 public:
  Managed(const Context& context, Hbm& hbm);

  bool serves(RecordKind kind) const override {
    return kind >= kFaultRecord && kind <= kDrainRecord;
  }
  bool on_record(Program& program, const RecordHeader& header, Bytes body) override {
    keep_ticking();
    programs_.on_record(program, header, body);
    return true;
  }
  void on_program_gone(Program& program) override { programs_.on_program_gone(program); }
  void on_packet(Plane plane, const PacketHeader& header, Bytes body) override;
  void on_route_change(Plane plane, NodeId node) override;
  void on_node_lost(NodeId node, Epoch epoch) override;
  void report(messages::NodeReport& status) const override;

 private:
  Epoch epoch_of(NodeId node) const override {
    return node < context_.members.size() ? context_.members[node].epoch : Epoch::kNone;
  }
  void send(NodeId node, unsigned detour, Buffer packet) override;

  TimePoint now() const override { return context_.loop.now(); }
  PortId site_of(PortId device) const override;
  bool is_pool(PortId site) const override {
    const auto& nodes = context_.topology.nodes;
    return site.node() < nodes.size() && nodes[site.node()].is_pool();
  }
  std::vector<PortId> pools() const override;

  void keep_ticking() {
    if (tick_.deadline() == kNever) tick_.set_after(ReliableStreams::kTick);
  }
  void serve(const ReceivedMessage& incoming);
  void tick();
  messages::DrainProgress drain(DrainStep step);

  const Context& context_;
  std::vector<NodeId> pools_;
  Deferred delivery_;
  Timer tick_;
  Tiers tiers_;
  Exchange exchange_;
  NodeParts parts_;
  Homes homes_;
  Sites sites_;
  BulkMoves bulk_moves_;
  Programs programs_;
  // Of the operator's last drain.
  bool drain_running_ = false;
  bool drain_stands_ = false;
  std::string drain_failure_;
};

Managed::Managed(const Context& context, Hbm& hbm)
    : context_(context),
      delivery_(context.loop, [this] { exchange_.deliver_local(); }),
      tick_(context.loop, [this] { tick(); }),
      tiers_(context.loop, hbm, context.topology.spill),
      exchange_({context.id, context.epoch, context.topology.gpus_isolated()}, *this,
                {.on_call = [this](const ReceivedMessage& incoming) { serve(incoming); },
                 .on_work =
                     [this] {
                       delivery_.schedule();
                       keep_ticking();
                     }}),
      parts_{context, exchange_, *this, tiers_},
      homes_(parts_, hbm),
      sites_(parts_, {.on_ended = [this](const Replica& replica) { programs_.on_ended(replica); },
                      .on_waiting =
                          [this](const Replica& replica, const ReceivedMessage& incoming) {
                            programs_.on_waiting(replica, incoming);
                            bulk_moves_.on_waiting(replica, incoming);
                          }}),
      bulk_moves_(parts_, sites_),
      programs_(parts_, sites_) {
  const Topology& topology = context.topology;
  for (size_t index = 0; index < topology.nodes.size(); ++index) {
    const auto node = static_cast<NodeId>(index);
    if (topology.nodes[node].is_pool() &&
        topology.route(context.id, node).path != Route::Path::kNone) {
      pools_.push_back(node);
    }
  }
  hbm.managed.make_room = [this](unsigned device, uint64_t bytes, ChannelId channel,
                                 std::function<void()> retry) {
    return tiers_.make_room({device, bytes, channel, true}, std::move(retry));
  };
  context.manager.serve<messages::DrainPool>(
      [this](messages::DrainPool request) { return drain(request.step); });
}

void Managed::serve(const ReceivedMessage& incoming) {
  const Message& message = incoming.message;
  if (message.kind < Kind::kRecall) return homes_.serve(incoming);
  // The operator may be about to remove it.
  if (message.kind == Kind::kDrain && message.has(kResume) && drain_stands_) {
    return exchange_.refuse(incoming, UMA_ERROR_ACCESS_DENIED,
                            "`uma pool drain` closed it, so only `uma pool resume` opens it");
  }
  if (message.kind == Kind::kPrefetch || message.kind == Kind::kDrain)
    return bulk_moves_.serve(incoming);
  sites_.serve(incoming);
}

messages::DrainProgress Managed::drain(DrainStep step) {
  if (!tiers_.has_device(kPoolDevice)) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                  "node " + std::to_string(context_.id) + " is not a pool");
  }
  const bool stood = drain_stands_;
  if (step != DrainStep::kPoll) drain_stands_ = step == DrainStep::kStart;
  if (step == DrainStep::kResume) tiers_.set_draining(false);
  if (step == DrainStep::kStart && !std::exchange(drain_running_, true)) {
    keep_ticking();
    bulk_moves_.drain([this, stood](const ReceivedMessage& result) {
      drain_running_ = false;
      drain_stands_ = drain_stands_ && (stood || result.ok());
      drain_failure_ = result.ok() ? "" : result.sentence();
    });
  }
  return {drain_running_, drain_failure_, tiers_.resident_bytes()};
}

void Managed::on_packet(Plane /*plane*/, const PacketHeader& header, Bytes body) {
  if (header.kind != PacketKind::kCoherence) return;
  keep_ticking();
  exchange_.streams().receive(header, body);
}

void Managed::on_route_change(Plane /*plane*/, NodeId node) { exchange_.streams().replay(node); }

void Managed::on_node_lost(NodeId node, Epoch epoch) {
  exchange_.streams().forget(node, epoch);
  homes_.on_node_lost(node);
  sites_.on_node_lost(node, context_.members[node].why);
  exchange_.on_node_lost(node, epoch);
  keep_ticking();
}

void Managed::send(NodeId node, unsigned detour, Buffer packet) {
  const Planes::Routes& routes = context_.planes.routes(node);
  if (routes.planes.empty()) return;
  const size_t usual = (size_t{context_.id} + node) % routes.nearest;
  context_.planes.send(routes.planes[(usual + detour) % routes.planes.size()], std::move(packet));
}

PortId Managed::site_of(PortId device) const {
  const bool alone = context_.topology.gpus_isolated() && device.device() < kMaxGpusPerNode;
  return alone ? device : PortId::of(device.node());
}

std::vector<PortId> Managed::pools() const {
  std::vector<PortId> sites;
  for (const NodeId node : pools_) {
    const Member& member = context_.members[node];
    if (member.epoch != Epoch::kNone && !member.lost) sites.push_back(PortId::of(node));
  }
  return sites;
}

void Managed::tick() {
  exchange_.streams().tick(now());
  const bool requests_wait = homes_.explain_delays();
  const bool programs_wait = programs_.check_delays();
  const bool bulk_moves_wait = bulk_moves_.check_delays();
  if (requests_wait || programs_wait || bulk_moves_wait || exchange_.streams().busy())
    keep_ticking();
}

void Managed::report(messages::NodeReport& status) const {
  const Tiers::Evictions& evictions = tiers_.evictions;
  status.managed = {{.faults = programs_.faults(),
                     .resident_bytes = tiers_.resident_bytes(),
                     .spilled_bytes = tiers_.spill().used_bytes(),
                     .evicted_duplicates = evictions.dropped,
                     .evicted_to_host = evictions.to_host,
                     .evicted_to_pool = evictions.to_pool,
                     .evicted_to_spill = evictions.to_spill},
                    tiers_.draining()};
  homes_.report(status.managed);
}

}  // namespace

std::unique_ptr<Service> make_managed_service(const Context& context, Hbm& hbm) {
  return std::make_unique<Managed>(context, hbm);
}

}  // namespace uma::node
