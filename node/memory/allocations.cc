#include "node/memory/allocations.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include "node/core/meter.h"

namespace uma::node {
namespace {

using control::Json;
using control::Respond;

// How long a free waits for others to unmap. One of them may be stopped in a debugger.
constexpr Duration kRevocationPatience = 1s;

Layout read_only(Layout layout, const Block& block) {
  layout.extent.key = block.read_only_key;
  layout.extent.flags |= UMA_READ_ONLY;
  return layout;
}

// It has no addresses or grant yet.
Layout wanted_layout(const Json& params) {
  return {{.bytes = params.at("bytes"), .flags = params.at("flags"), .shape = params.at("shape")},
          params.value("stripe_bytes", uint64_t{0}),
          params.value("shares", std::vector<program::Extent>())};
}

bool is_unlisted(const Layout& layout) {
  return (layout.extent.shape & program::Extent::kUnlisted) != 0;
}

}  // namespace

// A freed allocation whose addresses cannot be used again until its watchers have let go.
struct Allocations::Ending {
  Ending(Loop& loop, Respond reply)
      : respond(std::move(reply)), patience(loop, [this] { answer(); }) {}

  void answer() {
    if (const auto once = std::exchange(respond, std::nullopt)) (*once)(Json());
  }

  std::optional<Respond> respond;
  Timer patience;
  size_t watchers_left = 1;
};

Allocations::Allocations(const Context& context, Hbm& hbm, Leases& leases)
    : context_(context), hbm_(hbm), leases_(leases) {
  context.manager.serve("allocate", std::bind_front(&Allocations::allocate, this));
  context.manager.serve("import", std::bind_front(&Allocations::import, this));
  context.manager.serve("lookup", std::bind_front(&Allocations::lookup, this));
  context.manager.serve("release", [this](const Json& params, const Respond& respond) {
    release(params.get<Reference>(), params.at("abandoned"), respond);
  });
  // A pointer's fabric address, and how many bytes of its allocation follow.
  context.manager.serve("resolve", [this](const Json& params, const Respond& respond) {
    const VirtualAddress address{params.get<uint64_t>()};
    const Allocation* allocation = find(address);
    if (allocation == nullptr || address >= allocation->extent.end()) {
      throw Failure(UMA_ERROR_NOT_MAPPED, "nothing is allocated there");
    }
    const program::Extent extent = allocation->at(address);
    if (extent.address.node() != context_.id) {
      throw Failure(UMA_ERROR_UNSUPPORTED, "only the first pool's stripes can be named by pointer");
    }
    respond(Json{extent.address.value + (address - extent.base), extent.end() - address});
  });
}

bool Allocations::is_lost(const Reference& reference) const {
  const Member& holder = context_.members.at(reference.node);
  return holder.lost && holder.epoch == reference.epoch;
}

void Allocations::allocate(const Json& params, const Respond& respond) {
  const Reference reference = params.at("reference");
  const Layout layout = wanted_layout(params);
  const uint32_t flags = layout.extent.flags;
  const uint64_t bytes =
      layout.stripe_bytes == 0
          ? layout.extent.bytes
          : share_bytes(layout.extent.bytes, layout.stripe_bytes, 0, layout.shares.size() + 1);
  const VirtualAddress wanted{params.at("base")};
  if (const auto repeated = references_.find(reference); repeated != references_.end()) {
    if (repeated->second.value == 0)
      throw Failure(UMA_ERROR_NOT_READY, "the home has no address yet");
    return respond(Json(Layout(allocations_.at(repeated->second))));
  }

  const unsigned device =
      (flags & UMA_MODE_MASK) == UMA_MANAGED ? kManagedDevice : params.at("device").get<unsigned>();
  const auto retry = [this, params, respond] {
    try {
      allocate(params, respond);
    } catch (const Failure& failure) {
      respond(failure);
    }
  };
  if (hbm_.managed.make_room(device, bytes, params.at("channel"), retry)) return;
  const Block block =
      hbm_.allocate(device, bytes, params.at("channel"), (flags & UMA_PRIVATE) != 0);
  references_[reference] = {};
  auto finish = [=, this](VirtualAddress base, const Failure* failure) {
    const bool wanted_still = references_.erase(reference) != 0 && !is_lost(reference);
    if (failure == nullptr && wanted_still) {
      Layout placed = layout;
      placed.extent.base = base;
      placed.extent.address = block.address;
      placed.extent.key = block.key;
      allocations_[base] = {placed, block, reference, {{reference.node, 1}}};
      references_[reference] = base;
      if (device == kManagedDevice) hbm_.managed.on_allocated(placed.extent, block.channel);
      context_.meter.ledger().add(placed.extent, block.read_only_key);
      return respond(Json(placed));
    }
    if (failure == nullptr) leases_.give_back(base);
    hbm_.free(block);
    hbm_.recycle(block);
    respond(failure != nullptr ? *failure : Failure(UMA_ERROR_NODE_LOST, "the caller has gone"));
  };
  if (wanted.value == 0) {
    leases_.take(layout.extent.span(), finish);
  } else {
    leases_.claim(wanted, layout.extent.span(), finish);
  }
}

Allocations::Allocation* Allocations::find(VirtualAddress address) {
  auto entry = allocations_.upper_bound(address);
  if (entry == allocations_.begin()) return nullptr;
  Allocation& allocation = (--entry)->second;
  const bool within = address - entry->first < allocation.extent.span();
  return within ? &allocation : nullptr;
}

void Allocations::import(const Json& params, const Respond& respond) {
  const Reference reference = params.at("reference");
  const GrantKey key = params.at("key");
  Allocation* allocation = find({params.at("address")});
  if (allocation == nullptr ||
      (key != allocation->block.key && key != allocation->block.read_only_key)) {
    throw Failure(UMA_ERROR_STALE_HANDLE,
                  "the handle is stale: " + explain_refusal(UMA_ERROR_NOT_MAPPED, context_.id));
  }
  if (allocation->block.channel != params.at("channel")) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  "the handle's memory is on another channel; give both programs one UMA_CHANNEL");
  }
  if (is_unlisted(*allocation) != params.at("unlisted")) {
    throw Failure(UMA_ERROR_INVALID_HANDLE,
                  is_unlisted(*allocation) ? "the handle is from uma_mem_export; use uma_mem_import"
                                           : "the handle is from uma_export; use uma_import");
  }
  if (is_lost(reference)) throw Failure(UMA_ERROR_NODE_LOST, "the caller has gone");
  if (references_.try_emplace(reference, allocation->extent.base).second) {
    ++allocation->references[reference.node];
  }
  const bool writable = key == allocation->block.key && !params.at("read_only").get<bool>();
  respond(Json(writable ? Layout(*allocation) : read_only(*allocation, allocation->block)));
}

void Allocations::lookup(const Json& params, const Respond& respond) {
  const VirtualAddress address{params.at("address")};
  Allocation* allocation = find(address);
  if (allocation == nullptr || is_unlisted(*allocation)) {
    throw Failure(UMA_ERROR_NOT_MAPPED,
                  "nothing is allocated there: it was freed, or is out of bounds");
  }
  const program::Extent& extent = allocation->extent;
  if (allocation->block.channel != params.at("channel")) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  "the memory is on another channel; give both programs one UMA_CHANNEL");
  }
  if (address >= extent.end()) {
    throw Failure(UMA_ERROR_OUT_OF_BOUNDS,
                  fmt::format("it is out of bounds: the allocation at {:#x} has {} bytes",
                              extent.base.value, extent.bytes));
  }
  if (allocation->block.is_private && params.at("key") != extent.key) {
    throw Failure(UMA_ERROR_ACCESS_DENIED, "the memory is private; use uma_export and uma_import");
  }
  allocation->watchers.insert(params.at("from").get<NodeId>());
  respond(Json(Layout(*allocation)));
}

void Allocations::release(const Reference& reference, bool abandoned, const Respond& respond) {
  const auto held = references_.extract(reference);
  if (held.empty() || held.mapped().value == 0) return respond(Json());
  Allocation& allocation = allocations_.at(held.mapped());
  if (--allocation.references[reference.node] == 0) allocation.references.erase(reference.node);
  if (allocation.references.empty()) {
    return end(allocations_.extract(held.mapped()).mapped(), respond);
  }
  if (abandoned && reference == allocation.owner) {
    for (const auto& [holder, count] : allocation.references) {
      context_.call_node(holder, "orphaned", allocation.extent, [](const control::Reply&) {});
    }
  }
  respond(Json());
}

void Allocations::end(const Allocation& allocation, const Respond& respond) {
  context_.meter.ledger().remove(allocation.extent);
  hbm_.free(allocation.block);
  const auto ending = std::make_shared<Ending>(context_.loop, respond);
  const auto one_less = [this, ending, base = allocation.extent.base, block = allocation.block] {
    if (--ending->watchers_left != 0) return;
    hbm_.recycle(block);
    leases_.give_back(base);
    ending->answer();
  };
  if (allocation.block.address.port().device() == kManagedDevice) {
    ++ending->watchers_left;
    hbm_.managed.end(allocation.block.address, one_less);
  }
  // A node that cannot be told keeps a dead key, which this home refuses. Only this node's own
  // programs reach the memory without one, and they always answer or die.
  for (const NodeId watcher : allocation.watchers) {
    ++ending->watchers_left;
    context_.call_node(watcher, "revoke", allocation.extent,
                       [one_less](const control::Reply&) { one_less(); });
  }
  one_less();
  if (ending->respond) ending->patience.set_after(kRevocationPatience);
}

Fd Allocations::file_of(const program::Extent& extent) const {
  const auto entry = allocations_.find(extent.base);
  if (entry == allocations_.end() || !entry->second.block.is_private) return {};
  const Block& block = entry->second.block;
  if (extent.key != block.key && extent.key != block.read_only_key) return {};
  return duplicate(block.slab->file.get());
}

void Allocations::on_node_lost(NodeId node, Epoch epoch) {
  const Respond nobody([](const control::Reply&) {});
  for (auto entry = references_.lower_bound({node, epoch, 0});
       entry != references_.end() && entry->first.node == node && entry->first.epoch == epoch;
       entry = references_.lower_bound({node, epoch, 0})) {
    release(Reference(entry->first), true, nobody);
  }
}

}  // namespace uma::node
