// The manager keeps nothing about a fault, so it may die or restart in the middle of a scenario.
#include "fabricd/chaos/chaos.h"

#include <nlohmann/json.hpp>

#include "net/chaos/victim.h"

namespace uma::fabricd {
namespace {

using chaos::Fault;

Json states_of(std::span<const Member> members) {
  Json states = Json::array();
  for (const Member& member : members) {
    states.push_back({{"up", member.state == Member::State::kJoined},
                      {"epoch", member.epoch},
                      {"why", member.why}});
  }
  return states;
}

class Chaos : public Service {
 public:
  explicit Chaos(Registry& registry) : registry_(registry) {
    chaos::keep_listen_address(registry.address().to_string());
    registry.serve("chaos", [this](const Caller&, const Json& params, const Respond& respond) {
      if (params.at("role") == "manager") return obey(params.at("order"), respond);
      const auto& members = params.at("role") == "node" ? registry_.nodes() : registry_.switches();
      const size_t number = params.at("number");
      if (number >= members.size()) throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "no such daemon");
      pass_on(members[number], params.at("order"), respond);
    });
    // Unlike "status", it asks no daemon, and so answers at once.
    registry.serve("chaos.states", [this](const Caller&, const Json&, const Respond& respond) {
      size_t count = registry_.nodes().size();
      while (registry_.is_vacant(count - 1)) --count;
      Json racks = Json::array();
      for (size_t id = 0; id < count; ++id) racks.push_back(registry_.topology().nodes[id].rack);
      respond(Json{{"racks", racks},
                   {"node", states_of(std::span(registry_.nodes()).first(count))},
                   {"switch", states_of(registry_.switches())},
                   {"planes", registry_.topology().planes}});
    });
  }

 private:
  void obey(const chaos::Order& order, const Respond& respond) {
    if (order.fault == Fault::kStall || order.fault == Fault::kHeal) {
      registry_.stall(order.fault == Fault::kStall ? order.lasts() : Duration{});
    } else {
      chaos::inflict_on_self(registry_.loop(), order);
    }
    respond(Json::object());
  }

  static void pass_on(const Member& member, const Json& order, const Respond& respond) {
    if (!member.why.empty()) throw Failure(UMA_ERROR_NODE_LOST, member.why);
    if (member.caller == nullptr) throw Failure(UMA_ERROR_NOT_READY, "it is not running");
    const Fault fault = order.at("fault");
    // A dying daemon's reply may be lost with its connection.
    const bool fatal = (fault == Fault::kKill || fault == Fault::kRestart) &&
                       !order.at("for_programs").get<bool>();
    member.caller->channel->call("chaos", order, [respond, fatal](const control::Reply& reply) {
      if (reply.answered) return respond(reply);
      if (fatal && reply.status != UMA_ERROR_TIMEOUT) return respond(Json::object());
      respond(Failure(UMA_ERROR_NODE_LOST, "it does not answer"));
    });
  }

  Registry& registry_;
};

}  // namespace

std::unique_ptr<Service> make_chaos(Registry& registry) {
  return std::make_unique<Chaos>(registry);
}

}  // namespace uma::fabricd
