#include "fabricd/core/registry.h"

#include "base/log/log.h"

namespace uma::fabricd {

using Role = Caller::Role;

Registry::Registry(Loop& loop, const Topology& topology, const media::Address& address,
                   const ClusterKey& key)
    : loop_(loop),
      topology_(topology),
      topology_text_(to_text(topology)),
      membership_(topology, loop.now(),
                  {.on_lost = std::bind_front(&Registry::report_loss, this),
                   .on_dismissed = [](const Caller& caller,
                                      const Failure& reason) { caller.channel->close(reason); }}),
      expiry_(loop, [this] { expire(); }),
      stall_(loop, [this] { end_stall(); }),
      server_(loop, address, key, std::bind_front(&Registry::accept, this)) {
  serve<messages::Join>(std::bind_front(&Registry::join, this));
  listen<messages::Leave>(
      [this](const Caller& caller, messages::Leave) { membership_.leave(caller); });
  listen<messages::AlreadyLost>([this](const Caller& caller, messages::AlreadyLost news) {
    if (caller.role == Role::kNode) membership_.learn_of_loss(news.node, news.epoch);
  });
  serve<messages::Relay>(
      [this](const Caller&, const messages::Relay& call, const control::RawResponder& responder) {
        relay(call, responder);
      });
}

bool Registry::is_stalled(const Caller& caller) const {
  return caller.role == Role::kNode && is_stalled();
}

void Registry::end_stall() {
  for (Caller& caller : callers_) {
    for (const auto& serve_now : std::exchange(caller.stalled, {})) {
      try {
        serve_now();
      } catch (const std::exception& error) {
        log::warning("after a stall: {}", error.what());
      }
    }
  }
}

void Registry::accept(std::unique_ptr<control::Channel> channel) {
  const size_t limit = kSpareConnections + 2 * (nodes().size() + switches().size());
  if (callers_.size() >= limit) {
    return channel->close(Failure(
        UMA_ERROR_LIMIT, fmt::format("the manager has its limit of {} connections", limit)));
  }
  const auto caller = callers_.insert(callers_.end(), Caller{.channel = std::move(channel)});
  caller->channel->set_handlers({
      .on_call =
          [this, caller](const std::string& method, const control::Document& params,
                         const control::RawResponder& responder) {
            if (!is_stalled(*caller)) return dispatch_call(*caller, method, params, responder);
            caller->stalled.emplace_back(
                [=, this] { dispatch_call(*caller, method, params, responder); });
          },
      .on_notification =
          [this, caller](const std::string& method, const control::Document& params) {
            if (!is_stalled(*caller) || method == messages::Leave::kMethod) {
              return dispatch_notification(*caller, method, params);
            }
            caller->stalled.emplace_back(
                [=, this] { dispatch_notification(*caller, method, params); });
          },
      .on_close =
          [this, caller](const Failure& reason) {
            membership_.closed(*caller, reason, loop_.now());
            expiry_.set(membership_.deadline());
            callers_.erase(caller);
          },
  });
}

bool Registry::is_vacant(size_t node) const {
  const Member::State state = nodes()[node].state;
  return topology_.nodes[node].is_bay() &&
         (state == Member::State::kAbsent || state == Member::State::kLeft);
}

void Registry::vacate(NodeId bay) {
  check_place(bay, true);
  membership_.vacate(bay);
}

void Registry::check_place(size_t node, bool in_bay) const {
  const size_t first_bay = topology_.declared_nodes();
  if (!in_bay && node >= first_bay) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                  fmt::format("the topology has no node {}; its last is {}", node, first_bay - 1));
  }
  if (in_bay && (node < first_bay || node >= nodes().size())) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                  fmt::format("node {} is not a bay; the topology has {}, from node {} on", node,
                              nodes().size() - first_bay, first_bay));
  }
}

void Registry::require_node(size_t node) const {
  if (node < nodes().size()) return;
  throw Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("the fabric has no node {}", node));
}

void Registry::join(Caller& caller, const messages::Join& request,
                    const Responder<messages::Admission>& responder) {
  if (request.role == messages::Role::kManager || request.epoch == Epoch::kNone) {
    throw Failure(UMA_ERROR_PROTOCOL, "only a node or a switch with an epoch can join");
  }
  if (request.topology && *request.topology != topology_text_) {
    throw Failure(UMA_ERROR_STALE_HANDLE, "the manager has another topology now");
  }
  const Role role = request.role == messages::Role::kNode ? Role::kNode : Role::kSwitch;
  if (role == Role::kNode) check_place(request.number, request.in_bay);
  membership_.join(caller, {role, request.number, request.epoch, request.pid, request.host,
                            request.topology.has_value()});
  for (const auto& [node, epoch] : request.lost) {
    if (node != caller.number) membership_.learn_of_loss(node, epoch);
  }
  caller.channel->set_dead_after(topology_.peer_timeout);
  log::info("{} joined from {}", name_of(caller.role, caller.number), request.host);
  responder.reply({request.topology ? "" : topology_text_});
  for (Service* service : services_) {
    if (caller.role != Role::kOperator) service->on_joined(caller, request);  // unless expelled
  }
}

void Registry::expel(const Caller& caller, const std::string& why) {
  membership_.expel(caller, why);
}

void Registry::expire() {
  membership_.expire(loop_.now());
  expiry_.set(membership_.deadline());
}

void Registry::report_loss(Role role, unsigned number, const Member& member) {
  log::write(member.state == Member::State::kLeft ? log::Level::kInfo : log::Level::kWarning, "{}",
             fmt::make_format_args(member.why));
  for (Service* service : services_) {
    if (role == Role::kNode) {
      service->on_node_lost(static_cast<NodeId>(number), member.epoch);
    } else {
      service->on_switch_lost(number);
    }
  }
}

void Registry::relay(const messages::Relay& call, const control::RawResponder& responder) const {
  const NodeId node = call.node;
  if (node >= nodes().size() || (is_vacant(node) && nodes()[node].why.empty() && settled())) {
    return responder.fail(
        {UMA_ERROR_UNKNOWN_DEVICE, fmt::format("the fabric has no node {}", node)});
  }
  const Member& member = nodes()[node];
  if (!member.why.empty()) return responder.fail({UMA_ERROR_NODE_LOST, member.why});
  if (member.caller == nullptr) {
    return responder.fail({UMA_ERROR_NOT_READY, fmt::format("node {} is not running", node)});
  }
  member.caller->channel->call_raw(
      call.method, call.params, [node, responder](const control::RawReply& reply) {
        if (reply.ok()) return responder.reply(reply.result);
        if (reply.answered) return responder.fail(reply.failure());
        responder.fail({UMA_ERROR_NOT_READY, fmt::format("node {} does not answer", node)});
      });
}

}  // namespace uma::fabricd
