#include "fabricd/core/registry.h"

#include <nlohmann/json.hpp>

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
  serve("join", std::bind_front(&Registry::join, this));
  listen("leave", [this](const Caller& caller, const Json&) { membership_.leave(caller); });
  serve("relay", [this](const Caller&, const Json& params, const Respond& respond) {
    call_node(params.at("node"), params.at("method"), params.at("params"), respond);
  });
}

bool Registry::is_stalled(const Caller& caller) const {
  return caller.role == Role::kNode && stall_.deadline() != kNever;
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
          [this, caller](const std::string& method, const Json& params,
                         const control::Responder& responder) {
            if (!is_stalled(*caller)) return dispatch(*caller, method, params, Respond(responder));
            caller->stalled.emplace_back([=, this] {
              try {
                dispatch(*caller, method, params, Respond(responder));
              } catch (const Failure& failure) {
                responder.fail(failure);
              }
            });
          },
      .on_notification =
          [this, caller](const std::string& method, const Json& params) {
            if (!is_stalled(*caller) || method == "leave") return dispatch(*caller, method, params);
            caller->stalled.emplace_back([=, this] { dispatch(*caller, method, params); });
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

void Registry::join(Caller& caller, const Json& params, const Respond& respond) {
  if (params.value("topology", topology_text_) != topology_text_) {
    throw Failure(UMA_ERROR_STALE_HANDLE, "the manager has another topology now");
  }
  const Membership::Application application{
      params.at("role") == "node" ? Role::kNode : Role::kSwitch,
      params.at("number"),
      params.at("epoch"),
      params.at("pid"),
      params.at("host"),
      params.contains("topology")};
  if (application.role == Role::kNode)
    check_place(application.number, params.value("in_bay", false));
  membership_.join(caller, application);
  for (const Json& lost : params.value("lost", Json::array())) {
    if (lost.at(0) != caller.number) membership_.learn_of_loss(lost.at(0), lost.at(1));
  }
  caller.channel->set_dead_after(topology_.peer_timeout);
  log::info("{} joined from {}", name_of(caller.role, caller.number), application.host);
  respond(params.contains("topology") ? Json::object() : Json{{"topology", topology_text_}});
  for (Service* service : services_) {
    if (caller.role != Role::kOperator) service->on_joined(caller, params);  // unless expelled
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

void Registry::call_node(NodeId node, const std::string& method, const Json& params,
                         const Respond& respond) const {
  if (node >= nodes().size() || (is_vacant(node) && nodes()[node].why.empty() && settled())) {
    return respond(
        Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("the fabric has no node {}", node)));
  }
  const Member& member = nodes()[node];
  if (!member.why.empty()) return respond(Failure(UMA_ERROR_NODE_LOST, member.why));
  if (member.caller == nullptr) {
    return respond(Failure(UMA_ERROR_NOT_READY, fmt::format("node {} is not running", node)));
  }
  member.caller->channel->call(method, params, [node, respond](const control::Reply& reply) {
    if (reply.answered) return respond(reply);
    respond(Failure(UMA_ERROR_NOT_READY, fmt::format("node {} does not answer", node)));
  });
}

void Registry::notify(const Member& member, const std::string& method, const Json& params) {
  if (member.caller != nullptr) member.caller->channel->notify(method, params);
}

}  // namespace uma::fabricd
