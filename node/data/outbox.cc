#include "node/data/outbox.h"

#include <fmt/core.h>

#include <cstring>

#include "node/core/meter.h"
#include "node/core/pacer.h"
#include "protocol/program/devices.h"

namespace uma::node {
namespace {

// All of a request's operations are for one port.
Tier tier_of(Request& request) {
  Operation first{};
  std::memcpy(&first, request.extend(0) - request.operation_bytes(), sizeof first);
  const unsigned device = first.address.port().device();
  if (device == kHostDevice) return Tier::kRemoteHostMemory;
  return device == kPoolDevice ? Tier::kPool : Tier::kPeerHbm;
}

}  // namespace

Outbox::Outbox(const Context& context)
    : context_(context),
      turns_(context.loop, [this] { give_turns(); }),
      tick_(context.loop, [this] {
        context_.requester.tick(context_.loop.now());
        if (context_.requester.busy()) tick_.set_after(Requester::kTick);
      }) {
  const Topology& topology = context.topology;
  refusals_.resize(topology.nodes.size());
  for (size_t node = 0; node < refusals_.size(); ++node) {
    const Route route = topology.route(context.id, static_cast<NodeId>(node));
    if (route.path == Route::Path::kNone) refusals_[node] = route.reason;
  }
  context.pacer.set_on_progress([this] { turns_.schedule(); });
}

void Outbox::send(PortId source, Request request, Requester::OnAnswer on_answer) {
  if (!context_.pacer.enabled()) {
    submit(std::move(request), std::move(on_answer));
  } else {
    pace(source, std::move(request), std::move(on_answer));
  }
}

void Outbox::submit(Request request, Requester::OnAnswer on_answer) {
  const NodeId node = request.destination();
  const auto refuse = [&](const Answer& answer) {
    note_failure(node, answer);
    on_answer(answer);
  };
  if (node >= refusals_.size()) return refuse({UMA_ERROR_NO_ROUTE, "the fabric has no such node"});
  if (!refusals_[node].empty()) return refuse({UMA_ERROR_NO_ROUTE, refusals_[node]});
  if (const Member& member = context_.members[node]; member.lost) {
    return refuse({UMA_ERROR_NODE_LOST, member.why});
  }
  if (!context_.requester.busy()) tick_.set_after(Requester::kTick);
  context_.requester.submit(std::move(request),
                            [this, node, on_answer = std::move(on_answer)](const Answer& answer) {
                              if (!waiters_.empty()) turns_.schedule();
                              if (answer.status != UMA_OK) note_failure(node, answer);
                              on_answer(answer);
                            });
}

void Outbox::note_failure(NodeId node, const Answer& answer) const {
  context_.meter.note_fault("failed_request",
                            fmt::format("a request to node {} failed: {}", node, answer.sentence));
}

// A request leaves half a latency after the wire has carried it, and is answered after the rest.
// The real round trip hides in that second half.
void Outbox::pace(PortId source, Request request, Requester::OnAnswer on_answer) {
  Pacer& pacer = context_.pacer;
  const size_t cost = request_cost(request.operation_bytes(), request.answer_bytes);
  // The wire has a peer's speed, so other memory takes more or less of it, and of time.
  const TierSpec& peer = context_.topology.profile[Tier::kPeerHbm];
  const TierSpec& tier = context_.topology.profile[tier_of(request)];
  const auto on_wire = [&](size_t bytes) {
    return static_cast<size_t>(static_cast<double>(bytes) *
                               (peer.bytes_per_second / tier.bytes_per_second));
  };
  const Duration longer =
      from_seconds((tier.latency_ns - peer.latency_ns) * 1e-9 * context_.topology.dilate);
  const TimePoint departure =
      request.answer_bytes > request.operation_bytes()
          ? pacer.book(source.device(), Pacer::kInbound, on_wire(request.answer_bytes))
          : pacer.book(source.device(), Pacer::kOutbound, on_wire(request.operation_bytes()));
  auto hold_answer = [&pacer, arrival = departure + pacer.one_way() + longer,
                      on_answer = std::move(on_answer)](const Answer& answer) {
    pacer.at(arrival, answer.data.size(), [answer, data = Buffer::copy_of(answer.data), on_answer] {
      on_answer({answer.status, answer.sentence, answer.failed_address, data.bytes()});
    });
  };
  pacer.at(departure, cost,
           [this, request = std::move(request), hold_answer] { submit(request, hold_answer); });
}

bool Outbox::has_room(PortId source, NodeId destination) const {
  if (context_.pacer.enabled() && !context_.pacer.has_room(source.device())) return false;
  return destination >= refusals_.size() || context_.requester.has_room(destination);
}

void Outbox::wait_for_room(PortId source, NodeId destination, std::function<void()> turn) {
  waiters_[destination].push_back({source, std::move(turn)});
  // What the caller sent since it asked may have been refused at once, with no answer to come.
  if (has_room(source, destination)) turns_.schedule();
}

void Outbox::give_turns() {
  for (auto entry = waiters_.begin(); entry != waiters_.end();) {
    auto& [destination, queue] = *entry;
    // Pacing holds back one GPU at a time, so one that must wait is passed over.
    for (size_t passed = 0; passed < queue.size();) {
      if (!has_room(queue[passed].source, destination)) {
        if (!context_.pacer.enabled()) break;
        ++passed;
        continue;
      }
      const auto waiter = queue.begin() + static_cast<ptrdiff_t>(passed);
      const std::function<void()> turn = std::move(waiter->turn);
      queue.erase(waiter);
      turn();
    }
    entry = queue.empty() ? waiters_.erase(entry) : std::next(entry);
  }
}

}  // namespace uma::node
