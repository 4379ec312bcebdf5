// Leases the address window, and finds an address's home.
#include <fmt/core.h>

#include "fabricd/services.h"
#include "fabricd/window.h"
#include "net/messages/memory.h"

namespace uma::fabricd {
namespace {

class Addresses : public Service {
 public:
  explicit Addresses(Registry& registry)
      : registry_(registry), window_(registry.topology().window) {
    registry.serve<messages::Reserve>([this](const Caller& caller, messages::Reserve request) {
      const VirtualAddress base = advance(request.bytes);
      window_.hold({base, request.bytes}, caller.node());
      return base;
    });
    registry.serve<messages::Lease>([this](const Caller& caller, messages::Lease request) {
      const VirtualAddress base = advance(request.bytes);
      claim(base, request.bytes, caller.node());
      return base;
    });
    registry.serve<messages::Claim>([this](const Caller& caller, messages::Claim request) {
      claim(request.base, request.bytes, caller.node());
      const Window::Range whole = window_.hold_around({request.base, request.bytes});
      window_.hold(whole, caller.node());
      return whole;
    });
    registry.listen<messages::ChangeHolds>(
        [this](const Caller& caller, const messages::ChangeHolds& change) {
          for (const Window::Range range : change.added) window_.hold(range, caller.node());
          for (const Window::Range range : change.dropped) window_.drop(range, caller.node());
        });
    registry.listen<messages::EndLease>([this](const Caller& caller, messages::EndLease lease) {
      if (registry_.absent_are_lost()) window_.stop_expecting_nodes();
      window_.end(lease.base, caller.node());
    });
    registry.serve<messages::Locate>(std::bind_front(&Addresses::locate, this));
  }

  void on_joined(const Caller& caller, const messages::Join& join) override {
    if (caller.role != Caller::Role::kNode) return;
    if (registry_.absent_are_lost()) window_.stop_expecting_nodes();
    if (join.addresses && !window_.restore(caller.node(), *join.addresses)) {
      return registry_.expel(caller, "another node was given its addresses while it was away");
    }
    caller.channel->notify(messages::Horizon{window_.horizon()});
  }
  // Any program may have pointers into its memory, which must go on failing.
  void on_node_lost(NodeId node, Epoch /*epoch*/) override {
    const messages::LostLeases lost{window_.end_all(node, true)};
    if (lost.ranges.empty()) return;
    for (size_t index = 0; index < registry_.nodes().size(); ++index) {
      const Member& member = registry_.nodes()[index];
      if (member.state != Member::State::kJoined) continue;
      for (const Window::Range range : lost.ranges) window_.hold(range, static_cast<NodeId>(index));
      Registry::notify(member, lost);
    }
  }

 private:
  void require_settled() const {
    if (!registry_.settled()) throw Failure(UMA_ERROR_NOT_READY, "the manager has just started");
  }

  VirtualAddress advance(uint64_t bytes) {
    require_settled();
    const uint64_t horizon = window_.horizon();
    const bool possible = bytes != 0 && bytes <= registry_.topology().window.bytes;
    const auto base = possible ? window_.advance(round_up(bytes, kPageBytes)) : std::nullopt;
    if (!base) {
      throw Failure(UMA_ERROR_OUT_OF_MEMORY,
                    fmt::format("the address window of {} bytes has no room for {}; see --window",
                                registry_.topology().window.bytes, bytes));
    }
    if (window_.horizon() != horizon) {
      for (const Member& node : registry_.nodes())
        Registry::notify(node, messages::Horizon{window_.horizon()});
    }
    return *base;
  }

  void claim(VirtualAddress base, uint64_t bytes, NodeId node) {
    if (!window_.claim(base, bytes, node)) {
      throw Failure(
          UMA_ERROR_INVALID_ARGUMENT,
          fmt::format("the addresses at {:#x} are in use, or outside the window", base.value));
    }
  }

  // Passes a first touch on to the home.
  void locate(const Caller& caller, const messages::Locate& request,
              const Responder<messages::Layout>& responder) const {
    const Window::Lease* lease = window_.find(request.lookup.address);
    if (lease == nullptr) {
      require_settled();
      throw Failure(UMA_ERROR_NOT_MAPPED,
                    "nothing is allocated there: it was freed, or is out of bounds");
    }
    if (lease->lost) {
      const std::string& why = registry_.nodes()[lease->node].why;
      throw Failure(UMA_ERROR_NODE_LOST,
                    why.empty() ? fmt::format("node {} has restarted", lease->node) : why);
    }
    const Route route = registry_.topology().route(caller.node(), lease->node);
    if (route.path == Route::Path::kNone) throw Failure(UMA_ERROR_NO_ROUTE, route.reason);
    registry_.pass_to_node(lease->node, request.lookup, responder);
  }

  Registry& registry_;
  Window window_;
};

}  // namespace

std::unique_ptr<Service> make_addresses(Registry& registry) {
  return std::make_unique<Addresses>(registry);
}

}  // namespace uma::fabricd
