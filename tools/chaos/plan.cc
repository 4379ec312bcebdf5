// Draws times and targets. Link faults go to the end that dials: the nodes, and for the manager's
// links the switches too.
#include "tools/chaos/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/failure.h"

namespace uma::tools {
namespace {

using chaos::Fault;
using chaos::Order;

// The standard's engines and seed_seq are the same everywhere; its distributions are not.
class Dice {
 public:
  // Each event has its own, so adding one does not change what those before it draw.
  Dice(uint64_t seed, size_t event) {
    std::seed_seq words{seed & UINT32_MAX, seed >> 32, uint64_t{event}};
    random_.seed(words);
  }

  uint64_t bits() { return random_(); }
  bool happens(double chance) { return static_cast<double>(bits() >> 11) * 0x1p-53 < chance; }
  Duration time(TimeRange range) {
    const auto choices = static_cast<uint64_t>((range.most - range.least) / 1ms) + 1;
    return range.least + 1ms * static_cast<int64_t>(bits() % choices);
  }

 private:
  std::mt19937_64 random_;
};

void pick(int& number, size_t count, const char* kind, Dice& dice) {
  if (number >= 0 && std::cmp_greater_equal(number, count)) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                  fmt::format("there is no {} {}; the last is {}", kind, number, count - 1));
  }
  if (number == Target::kAny) number = static_cast<int>(dice.bits() % count);
}

Target resolve(Target target, const FabricShape& shape, Dice& dice) {
  if (target.kind == Target::kSwitch) pick(target.number, shape.switches, "switch", dice);
  if (target.kind == Target::kNode || target.kind == Target::kLink) {
    pick(target.number, shape.racks.size(), "node", dice);
    pick(target.plane, shape.planes, "plane", dice);
  }
  if (target.kind == Target::kRank && shape.ranks > 0)
    pick(target.number, shape.ranks, "rank", dice);
  if (target.number == Target::kAny) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  R"(rank-any needs the number of ranks: give -n, or "programs" under "start")");
  }
  return target;
}

std::string name_of(const Target& target) {
  const auto index = [](int number) { return number < 0 ? "all" : std::to_string(number); };
  switch (target.kind) {
    case Target::kManager:
      return "manager";
    case Target::kSwitch:
      return "switch-" + index(target.number);
    case Target::kNode:
      return "node-" + index(target.number);
    case Target::kLink:
      return "link-" + index(target.number) + "-" + index(target.plane);
    case Target::kRank:
      return "rank-" + index(target.number);
    case Target::kProcess:
      break;
  }
  return "process:" + target.name;
}

class Addresser {
 public:
  Addresser(const FabricShape& shape, Dice& dice, std::vector<Delivery>& deliveries)
      : shape_(shape), dice_(dice), deliveries_(deliveries) {}

  void address(const Target& target, Order order) {
    if (chaos::is_link_fault(order.fault)) return address_wires(target, order);
    if (target.kind == Target::kManager) return add(messages::Role::kManager, 1, 0, order);
    if (target.kind == Target::kSwitch)
      return add(messages::Role::kSwitch, shape_.switches, target.number, order);
    if (target.kind == Target::kNode) return add_nodes(target.number, order);
    order.for_programs = true;
    order.rank = target.number;
    order.name = target.name;
    add_nodes(Target::kAll, order);
  }

 private:
  void address_wires(const Target& target, Order order) {
    const bool whole = order.fault == Fault::kPartition || order.fault == Fault::kReset;
    if (target.kind == Target::kNode || target.kind == Target::kLink) {
      order.and_control = whole && target.kind == Target::kNode;
      order.wire = target.plane == Target::kAll ? chaos::kEveryPlane : target.plane;
      return add_nodes(target.number, order);
    }
    Order far = order;  // the target's "out" is the other end's "in"
    if (far.direction != chaos::kBoth) far.direction ^= chaos::kBoth;
    order.wire = far.wire = chaos::kControlWire;
    if (target.kind == Target::kManager) {
      add(messages::Role::kSwitch, shape_.switches, Target::kAll, far);
      return add_nodes(Target::kAll, far);
    }
    const int planes = static_cast<int>(shape_.planes);
    const bool every = target.number == Target::kAll;
    far.wire = every ? chaos::kEveryPlane : target.number % planes;
    for (int node = 0; node < std::ssize(shape_.racks); ++node) {
      if (every || std::cmp_equal(shape_.racks[node], target.number / planes)) add_nodes(node, far);
    }
    if (whole) add(messages::Role::kSwitch, shape_.switches, target.number, order);
  }

  void add_nodes(int which, const Order& order) {
    add(messages::Role::kNode, shape_.racks.size(), which, order);
  }

  void add(messages::Role role, size_t count, int which, Order order) {
    const size_t first = which == Target::kAll ? 0 : which;
    for (size_t number = first; number < (which == Target::kAll ? count : first + 1); ++number) {
      order.seed = dice_.bits();
      deliveries_.push_back({{role, static_cast<unsigned>(number), order}});
    }
  }

  const FabricShape& shape_;
  Dice& dice_;
  std::vector<Delivery>& deliveries_;
};

Step make_step(const Event& event, const Target* wanted, const FabricShape& shape, Dice& dice) {
  Step step{.lasts = dice.time(event.lasts),
            .name = std::string(chaos::kFaultNames[static_cast<size_t>(event.order.fault)])};
  if (step.lasts > 0s) step.settings = fmt::format(" for {:g} s", to_seconds(step.lasts));
  step.settings += event.settings;
  Order order = event.order;
  order.lasts_ns = step.lasts / 1ns;
  Addresser addresser(shape, dice, step.deliveries);
  if (wanted == nullptr) {
    for (const Target::Kind kind : {Target::kManager, Target::kSwitch, Target::kNode}) {
      addresser.address({kind}, order);
    }
    return step;
  }
  const Target target = resolve(*wanted, shape, dice);
  step.name += " " + name_of(target);
  addresser.address(target, order);
  return step;
}

}  // namespace

std::string Delivery::daemon() const {
  const std::string name = names_of(role).at(static_cast<size_t>(role));
  return role == messages::Role::kManager ? name : fmt::format("{}-{}", name, number);
}

std::vector<Step> make_plan(const Scenario& scenario, const FabricShape& shape) {
  std::vector<Step> steps;
  size_t deliveries = 0;
  for (size_t index = 0; index < scenario.events.size(); ++index) {
    const Event& event = scenario.events[index];
    Dice dice(scenario.seed, index);
    Duration at = dice.time(event.at);
    for (unsigned round = 0; round < event.times; ++round, at += dice.time(event.every)) {
      const bool happens = dice.happens(event.chance);
      for (size_t i = 0; i < std::max<size_t>(event.targets.size(), 1); ++i) {
        // Made even if it does not happen, so that a wrong target is refused with every seed.
        Step step =
            make_step(event, event.targets.empty() ? nullptr : &event.targets[i], shape, dice);
        step.at = at;
        deliveries += step.deliveries.size();
        if (deliveries > kMaxSteps) {
          throw Failure(UMA_ERROR_LIMIT,
                        fmt::format("the scenario comes to more than {} orders", kMaxSteps));
        }
        if (happens) steps.push_back(std::move(step));
      }
    }
  }
  std::ranges::stable_sort(steps, {}, &Step::at);
  return steps;
}

}  // namespace uma::tools
