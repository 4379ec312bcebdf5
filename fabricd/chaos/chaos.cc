// The manager keeps nothing about a fault, so it may die or restart in the middle of a scenario.
#include "fabricd/chaos/chaos.h"

#include "net/chaos/victim.h"
#include "net/messages/chaos.h"

namespace uma::fabricd {
namespace {

using chaos::Fault;

std::vector<messages::DaemonState> states_of(std::span<const Member> members) {
  std::vector<messages::DaemonState> states;
  for (const Member& member : members) {
    states.push_back({member.state == Member::State::kJoined, member.epoch, member.why});
  }
  return states;
}

class Chaos : public Service {
 public:
  explicit Chaos(Registry& registry) : registry_(registry) {
    chaos::keep_listen_address(registry.address().to_string());
    registry.serve<messages::Inflict>(std::bind_front(&Chaos::inflict, this));
    registry.serve<messages::GetDaemonStates>([this](const Caller&, messages::GetDaemonStates) {
      size_t count = registry_.nodes().size();
      while (registry_.is_vacant(count - 1)) --count;
      const Topology& topology = registry_.topology();
      messages::DaemonStates states{.planes = topology.planes,
                                    .nodes = states_of(std::span(registry_.nodes()).first(count)),
                                    .switches = states_of(registry_.switches())};
      for (size_t id = 0; id < count; ++id) states.racks.push_back(topology.nodes[id].rack);
      return states;
    });
  }

 private:
  void inflict(const Caller& /*caller*/, const messages::Inflict& request,
               const Responder<messages::Struck>& responder) {
    if (request.role == messages::Role::kManager) {
      obey(request.order);
      return responder.reply({});
    }
    const auto& members =
        request.role == messages::Role::kNode ? registry_.nodes() : registry_.switches();
    if (request.number >= members.size()) throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "no such daemon");
    pass_on(members[request.number], request.order, responder);
  }

  void obey(const chaos::Order& order) {
    if (order.fault == Fault::kStall || order.fault == Fault::kHeal) {
      registry_.stall(order.fault == Fault::kStall ? order.lasts() : Duration{});
    } else {
      chaos::inflict_on_self(registry_.loop(), order);
    }
  }

  static void pass_on(const Member& member, const chaos::Order& order,
                      const Responder<messages::Struck>& responder) {
    if (!member.why.empty()) throw Failure(UMA_ERROR_NODE_LOST, member.why);
    if (member.caller == nullptr) throw Failure(UMA_ERROR_NOT_READY, "it is not running");
    // A dying daemon's reply may be lost with its connection.
    const bool fatal =
        (order.fault == Fault::kKill || order.fault == Fault::kRestart) && !order.for_programs;
    member.caller->channel->call(messages::Obey{order}, [responder, fatal](const auto& reply) {
      if (reply.ok()) return responder.reply(reply.result);
      if (reply.answered) return responder.fail(reply.failure());
      if (fatal && reply.status != UMA_ERROR_TIMEOUT) return responder.reply({});
      responder.fail({UMA_ERROR_NODE_LOST, "it does not answer"});
    });
  }

  Registry& registry_;
};

}  // namespace

std::unique_ptr<Service> make_chaos(Registry& registry) {
  return std::make_unique<Chaos>(registry);
}

}  // namespace uma::fabricd
