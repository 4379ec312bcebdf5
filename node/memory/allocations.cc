#include "node/memory/allocations.h"

#include <fmt/core.h>
#include <uma/memory.h>
#include <uma/pools.h>

#include "node/core/meter.h"

namespace uma::node {
namespace {

using messages::Parting;

// How long a free waits for others to unmap. One of them may be stopped in a debugger.
constexpr Duration kRevocationPatience = 1s;

Layout read_only(Layout layout, const Block& block) {
  layout.extent.key = block.read_only_key;
  layout.extent.flags |= UMA_READ_ONLY;
  return layout;
}

// The bytes that fall to this home.
uint64_t own_bytes(const messages::Allocate& request) {
  const uint64_t most = kMaxDeviceBytes * UMA_MAX_INTERLEAVE;
  if (request.bytes == 0 || request.stripe_bytes > kMaxDeviceBytes ||
      request.shares.size() >= UMA_MAX_INTERLEAVE) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the size, the stripe or the pools are wrong");
  }
  if (request.stripe_bytes == 0 || request.bytes > most) return request.bytes;
  return share_bytes(request.bytes, request.stripe_bytes, 0, request.shares.size() + 1);
}

bool is_unlisted(const Layout& layout) {
  return (layout.extent.shape & program::Extent::kUnlisted) != 0;
}

}  // namespace

// A freed allocation whose addresses cannot be used again until its watchers have let go.
struct Allocations::Ending {
  Ending(Loop& loop, Responder duty)
      : responder(std::move(duty)), patience(loop, [this] { answer(); }) {}

  void answer() const { responder.reply({}); }

  Responder responder;
  Timer patience;
  size_t watchers_left = 1;
};

Allocations::Allocations(const Context& context, Hbm& hbm, Leases& leases, RetriedCalls& retried)
    : context_(context), hbm_(hbm), leases_(leases), retried_(retried) {
  context.manager.serve<messages::Allocate>(std::bind_front(&Allocations::allocate, this));
  context.manager.serve<messages::Import>(std::bind_front(&Allocations::import, this));
  context.manager.serve<messages::Lookup>(std::bind_front(&Allocations::lookup, this));
  context.manager.serve<messages::Resolve>(std::bind_front(&Allocations::resolve, this));
  context.manager.serve<messages::Release>(std::bind_front(&Allocations::release, this));
}

messages::Resolved Allocations::resolve(const messages::Resolve& request) {
  const VirtualAddress address = request.pointer;
  const Allocation* allocation = find(address);
  if (allocation == nullptr || address >= allocation->extent.end()) {
    throw Failure(UMA_ERROR_NOT_MAPPED, "nothing is allocated there");
  }
  const program::Extent extent = extent_at(*allocation, address);
  if (extent.address.node() != context_.id) {
    throw Failure(UMA_ERROR_UNSUPPORTED, "only the first pool's stripes can be named by pointer");
  }
  return {extent.address + (address - extent.base), extent.end() - address};
}

bool Allocations::is_lost(const Reference& reference) const {
  const Member& holder = context_.members.at(reference.node);
  return holder.lost && holder.epoch == reference.epoch;
}

void Allocations::allocate(const messages::Allocate& request,
                           const control::Responder<Layout>& responder) {
  const Reference reference = request.reference;
  const Layout layout{{.bytes = request.bytes, .flags = request.flags, .shape = request.shape},
                      request.stripe_bytes,
                      request.shares};
  const uint64_t bytes = own_bytes(request);
  if (is_lost(reference)) throw Failure(UMA_ERROR_NODE_LOST, "the caller has gone");
  if (const auto repeated = references_.find(reference); repeated != references_.end()) {
    if (repeated->second.value == 0)
      throw Failure(UMA_ERROR_NOT_READY, "the home has no address yet");
    return responder.reply(allocations_.at(repeated->second));
  }

  const unsigned device =
      (request.flags & UMA_MODE_MASK) == UMA_MANAGED ? kManagedDevice : request.device;
  const auto retry = [this, request, responder] {
    try {
      allocate(request, responder);
    } catch (const Failure& failure) {
      responder.fail(failure);
    }
  };
  if (hbm_.managed.make_room(device, bytes, request.holder.channel, retry)) return;
  const Block block = take_block(request, device, bytes);
  references_[reference] = {};
  auto finish = [=, this](VirtualAddress base, const Failure* failure) {
    const bool wanted_still = references_.erase(reference) != 0 && !is_lost(reference);
    if (failure == nullptr && wanted_still) {
      Layout placed = layout;
      placed.extent.base = base;
      placed.extent.address = block.address;
      placed.extent.key = block.key;
      allocations_[base] = {placed, block, reference, {{reference, request.holder}}};
      ended_.forget(base.value, placed.extent.span());
      references_[reference] = base;
      if (device == kManagedDevice) hbm_.managed.on_allocated(placed.extent, block.channel);
      context_.meter.ledger().add(placed.extent, block.read_only_key);
      return responder.reply(placed);
    }
    if (failure == nullptr) leases_.give_back(base);
    hbm_.free(block);
    hbm_.recycle(block);
    responder.fail(failure != nullptr ? *failure
                                      : Failure(UMA_ERROR_NODE_LOST, "the caller has gone"));
  };
  if (request.base.value == 0) {
    leases_.take(layout.extent.span(), finish);
  } else {
    leases_.claim(request.base, layout.extent.span(), finish);
  }
}

Block Allocations::take_block(const messages::Allocate& request, unsigned device, uint64_t bytes) {
  const ChannelId channel = request.holder.channel;
  try {
    return hbm_.allocate(device, bytes, channel, (request.flags & UMA_PRIVATE) != 0);
  } catch (const Failure& failure) {
    if (failure.status() != UMA_ERROR_OUT_OF_MEMORY) throw;
    const Unowned unowned = unowned_on(device, channel);
    if (unowned.bytes == 0) throw;
    throw Failure(failure.status(), fmt::format("{}; {}", failure.what(), unowned.clause()));
  }
}

// A program is told nothing of the processes of other channels.
Unowned Allocations::unowned_on(unsigned device, std::optional<ChannelId> asker) const {
  Unowned unowned;
  for (const VirtualAddress base : unowned_) {
    const Allocation& allocation = allocations_.at(base);
    if (allocation.block.address.port().device() != device) continue;
    unowned.bytes += allocation.block.bytes;
    if (asker && allocation.block.channel != *asker) {
      unowned.has_strangers = true;
      continue;
    }
    for (const auto& [reference, holder] : allocation.references)
      unowned.importers.insert({holder.rank, reference.node, holder.pid});
  }
  return unowned;
}

std::vector<std::string> Allocations::describe_unowned() const {
  std::set<unsigned> devices;
  for (const VirtualAddress base : unowned_)
    devices.insert(allocations_.at(base).block.address.port().device());
  devices.erase(kManagedDevice);  // which has only addresses
  std::vector<std::string> sentences;
  for (const unsigned device : devices) {
    const Hbm::Usage& usage = hbm_.usage(device);
    sentences.push_back(fmt::format("{} has {} of its {} bytes free; {}", hbm_.name_of(device),
                                    usage.capacity_bytes - usage.used_bytes, usage.capacity_bytes,
                                    unowned_on(device, {}).clause()));
  }
  return sentences;
}

Allocations::Allocation* Allocations::find(VirtualAddress address) {
  auto entry = allocations_.upper_bound(address);
  if (entry == allocations_.begin()) return nullptr;
  Allocation& allocation = (--entry)->second;
  const bool within = address - entry->first < allocation.extent.span();
  return within ? &allocation : nullptr;
}

Layout Allocations::import(const messages::Import& request) {
  const Reference& reference = request.reference;
  const GrantKey key = request.key;
  Allocation* allocation = find(request.address);
  if (allocation == nullptr ||
      (key != allocation->block.key && key != allocation->block.read_only_key)) {
    throw Failure(UMA_ERROR_STALE_HANDLE,
                  "the handle is stale: " +
                      explain_refusal(UMA_ERROR_NOT_MAPPED, context_.id, hbm_.ended_owner(key)));
  }
  if (allocation->block.channel != request.holder.channel) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  "the handle's memory is on another channel; give both programs one UMA_CHANNEL");
  }
  if (is_unlisted(*allocation) != request.unlisted) {
    throw Failure(UMA_ERROR_INVALID_HANDLE,
                  is_unlisted(*allocation) ? "the handle is from uma_mem_export; use uma_mem_import"
                                           : "the handle is from uma_export; use uma_import");
  }
  if (is_lost(reference)) throw Failure(UMA_ERROR_NODE_LOST, "the caller has gone");
  if (references_.try_emplace(reference, allocation->extent.base).second) {
    allocation->references[reference] = request.holder;
  }
  const bool writable = key == allocation->block.key && !request.read_only;
  return writable ? Layout(*allocation) : read_only(*allocation, allocation->block);
}

Layout Allocations::lookup(const messages::Lookup& request) {
  const VirtualAddress address = request.address;
  Allocation* allocation = find(address);
  if (allocation == nullptr || is_unlisted(*allocation)) {
    throw Failure(UMA_ERROR_NOT_MAPPED, explain_absence(ended_.find(address.value)));
  }
  const program::Extent& extent = allocation->extent;
  if (allocation->block.channel != request.channel) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  "the memory is on another channel; give both programs one UMA_CHANNEL");
  }
  if (address >= extent.end()) {
    throw Failure(UMA_ERROR_OUT_OF_BOUNDS,
                  fmt::format("it is out of bounds: the allocation at {:#x} has {} bytes",
                              extent.base.value, extent.bytes));
  }
  if (allocation->block.is_private && request.key != extent.key) {
    throw Failure(UMA_ERROR_ACCESS_DENIED, "the memory is private; use uma_export and uma_import");
  }
  allocation->watchers.insert(request.from);
  return *allocation;
}

void Allocations::release(const messages::Release& request, const Responder& responder) {
  const auto& [reference, parting] = request;
  const auto held = references_.extract(reference);
  if (held.empty() || held.mapped().value == 0) return responder.reply({});
  const VirtualAddress base = held.mapped();
  Allocation& allocation = allocations_.at(base);
  const uint32_t rank = allocation.references.extract(reference).mapped().rank;
  const bool is_owner = reference == allocation.owner;
  if (is_owner && parting != Parting::kFreed)
    allocation.ended_owner = EndedOwner::of(rank, parting == Parting::kDied);
  if (allocation.references.empty()) {
    unowned_.erase(base);
    if (!is_owner && parting == Parting::kFreed) allocation.ended_owner = {};
    return end(allocations_.extract(base).mapped(), responder);
  }
  if (is_owner) unowned_.insert(base);
  if (is_owner && allocation.ended_owner) {
    std::set<NodeId> nodes;
    for (const auto& [other, holder] : allocation.references) nodes.insert(other.node);
    for (const NodeId node : nodes) retried_.call(node, messages::Orphaned{allocation.extent});
  }
  responder.reply({});
}

void Allocations::end(const Allocation& allocation, const Responder& responder) {
  const program::Extent& extent = allocation.extent;
  context_.meter.ledger().remove(extent);
  hbm_.free(allocation.block, allocation.ended_owner);
  if (allocation.ended_owner) {
    ended_.add(extent.base.value, extent.end() - extent.base, allocation.ended_owner);
    leases_.note_abandoned({extent.base, extent.end() - extent.base, allocation.ended_owner});
  }
  const auto ending = std::make_shared<Ending>(context_.loop, responder);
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
  // A node that cannot be told yet has a dead key, which this home refuses. Only this node's own
  // programs reach the memory without one, and they always answer or die.
  for (const NodeId watcher : allocation.watchers) {
    ++ending->watchers_left;
    retried_.call(watcher, messages::Revoke{allocation.extent}, one_less);
  }
  one_less();
  if (responder.waiting()) ending->patience.set_after(kRevocationPatience);
}

Fd Allocations::file_of(const program::Extent& extent) const {
  const auto entry = allocations_.find(extent.base);
  if (entry == allocations_.end() || !entry->second.block.is_private) return {};
  const Block& block = entry->second.block;
  if (extent.key != block.key && extent.key != block.read_only_key) return {};
  return duplicate(block.slab->file.get());
}

void Allocations::on_node_lost(NodeId node, Epoch epoch) {
  const Responder nobody(control::RawResponder::to([](const control::Outcome&) {}));
  for (auto entry = references_.lower_bound({node, epoch, 0});
       entry != references_.end() && entry->first.node == node && entry->first.epoch == epoch;
       entry = references_.lower_bound({node, epoch, 0})) {
    release({entry->first, Parting::kDied}, nobody);
  }
}

}  // namespace uma::node
