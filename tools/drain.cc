// uma pool drain and uma pool resume: moves managed memory off a pool, and lets it back.
#include "tools/drain.h"

#include <fmt/core.h>

#include <thread>

#include "net/messages/membership.h"
#include "net/messages/memory.h"
#include "protocol/fabric/address.h"
#include "tools/launch/manager.h"
#include "tools/options/manager_options.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using messages::DrainStep;

constexpr Duration kPollInterval = 20ms;

struct DrainArguments {
  ManagerOptions manager;
  unsigned node = kMaxNodes;
};

messages::DrainProgress ask(const Manager& manager, unsigned node, DrainStep step) {
  if (node == kMaxNodes) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "give the pool's number; `uma pool list` has them");
  }
  return manager.call(messages::RelayOf(static_cast<NodeId>(node), messages::DrainPool{step}));
}

int drain(const DrainArguments& options) {
  const Manager manager = options.manager.find();
  messages::DrainProgress state = ask(manager, options.node, DrainStep::kStart);
  while (state.running) {
    std::this_thread::sleep_for(kPollInterval);
    state = ask(manager, options.node, DrainStep::kPoll);
  }
  if (!state.failure.empty()) {
    throw Failure(UMA_ERROR_OUT_OF_MEMORY,
                  fmt::format("pool {} still holds {} of managed memory: {}", options.node,
                              format_size(state.managed_bytes), state.failure));
  }
  fmt::print("Drained pool {0}; it takes no managed memory until `uma pool resume {0}`\n",
             options.node);
  return 0;
}

int resume(const DrainArguments& options) {
  ask(options.manager.find(), options.node, DrainStep::kResume);
  fmt::print("Pool {} takes managed memory again\n", options.node);
  return 0;
}

void declare(Command command, int (*action)(const DrainArguments&)) {
  auto& options = command.make<DrainArguments>();
  command.count("POOL", "", options.node, 0, kMaxNodes - 1, "Its number");
  options.manager.declare(command);
  command.action([&options, action] { return action(options); });
}

}  // namespace

void declare_drain(Command pool) {
  declare(pool.subcommand("drain", "Move managed memory off a pool; its pointers stay valid"),
          drain);
  declare(pool.subcommand("resume", "Let a drained pool take managed memory again"), resume);
}

}  // namespace uma::tools
