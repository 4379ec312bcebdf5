// Leases the address window, and finds an address's home.
#include <fmt/core.h>

#include "fabricd/services.h"
#include "fabricd/window.h"
#include "net/messages/memory.h"

namespace uma::fabricd {
namespace {

constexpr Duration kRecheckInterval = 10ms;

class Addresses : public Service {
 public:
  explicit Addresses(Registry& registry)
      : registry_(registry),
        window_(registry.topology().window),
        recheck_(registry.loop(), [this] { resume(); }) {
    registry.serve<messages::Reserve>(std::bind_front(&Addresses::reserve, this));
    registry.serve<messages::Lease>(std::bind_front(&Addresses::lease, this));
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
    registry.listen<messages::EndLease>(
        [this](const Caller& caller, const messages::EndLease& lease) {
          window_.end(lease.base, caller.node());
          for (const auto& [base, bytes, owner] : lease.abandoned)
            ended_.add(base.value, bytes, owner);
        });
    registry.serve<messages::Locate>(std::bind_front(&Addresses::locate, this));
  }

  void on_joined(const Caller& caller, const messages::Join& join) override {
    if (caller.role != Caller::Role::kNode) return;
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
  struct Postponed {
    control::RawResponder responder;
    std::function<void()> serve;
  };

  // Any address may belong to a node that has yet to come back to this manager. The wait for those
  // is longer than a call's patience with UMA_ERROR_NOT_READY, so the call is kept here.
  void once_window_is_known(const control::RawResponder& responder, std::function<void()> serve) {
    postponed_.push_back({responder, std::move(serve)});
    resume();
  }

  void resume() {
    if (registry_.expects_returns()) return recheck_.set_after(kRecheckInterval);
    for (const auto& [responder, serve] : std::exchange(postponed_, {})) {
      try {
        if (responder.waiting()) serve();
      } catch (const Failure& failure) {
        responder.fail(failure);
      }
    }
  }

  void reserve(const Caller& caller, messages::Reserve request,
               const Responder<VirtualAddress>& responder) {
    once_window_is_known(responder, [=, this, node = caller.node()] {
      const VirtualAddress base = advance(request.bytes);
      window_.hold({base, request.bytes}, node);
      responder.reply(base);
    });
  }

  void lease(const Caller& caller, messages::Lease request,
             const Responder<VirtualAddress>& responder) {
    once_window_is_known(responder, [=, this, node = caller.node()] {
      const VirtualAddress base = advance(request.bytes);
      claim(base, request.bytes, node);
      responder.reply(base);
    });
  }

  VirtualAddress advance(uint64_t bytes) {
    registry_.give_up_on_absent();  // these addresses may have been theirs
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
    ended_.forget(base.value, bytes);
  }

  void locate(const Caller& caller, const messages::Locate& request,
              const Responder<messages::Layout>& responder) {
    const auto serve = [=, this, node = caller.node()] { pass_to_home(node, request, responder); };
    if (window_.find(request.lookup.address) != nullptr) return serve();
    once_window_is_known(responder, serve);
  }

  void pass_to_home(NodeId asker, const messages::Locate& request,
                    const Responder<messages::Layout>& responder) const {
    const Window::Lease* lease = window_.find(request.lookup.address);
    if (lease == nullptr) {
      throw Failure(UMA_ERROR_NOT_MAPPED,
                    explain_absence(ended_.find(request.lookup.address.value)));
    }
    if (lease->lost) {
      const std::string& why = registry_.nodes()[lease->node].why;
      throw Failure(UMA_ERROR_NODE_LOST,
                    why.empty() ? fmt::format("node {} has restarted", lease->node) : why);
    }
    const Route route = registry_.topology().route(asker, lease->node);
    if (route.path == Route::Path::kNone) throw Failure(UMA_ERROR_NO_ROUTE, route.reason);
    registry_.pass_to_node(lease->node, request.lookup, responder);
  }

  Registry& registry_;
  Window window_;
  EndedOwners ended_;
  std::vector<Postponed> postponed_;
  Timer recheck_;
};

}  // namespace

std::unique_ptr<Service> make_addresses(Registry& registry) {
  return std::make_unique<Addresses>(registry);
}

}  // namespace uma::fabricd
