#include "node/managed/homes.h"

#include <uma/memory.h>

#include "node/core/meter.h"

namespace uma::node::managed {
namespace {

using namespace coherence;

// In a status, which has to fit one control message.
constexpr size_t kMaxListedAllocations = 64;

template <class Status>
void fill_in(Status& status, const Directory::Counters& counters) {
  status.migrations = counters.migrations;
  status.migrated_bytes = counters.migrated_bytes;
  status.invalidations = counters.invalidations;
  status.remote_accesses = counters.remote_accesses;
  status.pins = counters.pins;
  status.poisoned_blocks = counters.poisoned_blocks;
}

}  // namespace

Homes::Homes(const NodeParts& parts, Hbm& hbm)
    : parts_(parts), hbm_(hbm), last_id_(static_cast<uint64_t>(parts.context.epoch) << 32) {
  hbm.managed.on_allocated = [this](const program::Extent& extent, ChannelId channel) {
    const AllocationId id{++last_id_};
    const Description description{round_up(extent.bytes, kPageBytes), channel,
                                  (extent.flags & UMA_PRIVATE) != 0};
    by_id_[id] =
        &(homes_[extent.address] = {extent, std::make_shared<Directory>(
                                                parts_.exchange, parts_.fabric, id, description)});
  };
  hbm.managed.end = std::bind_front(&Homes::end, this);
}

void Homes::end(FabricAddress address, std::function<void()> done) {
  const std::shared_ptr<Directory> directory = homes_.extract(address).mapped().directory;
  by_id_.erase(directory->id());
  ended_ += directory->counters();
  directory->end(std::move(done));
}

void Homes::open(const ReceivedMessage& incoming) {
  Credentials credentials{};
  const auto check = [&](Access access) {
    return hbm_.check(credentials.channel, credentials.address, credentials.key, 0, access);
  };
  uma_status status = UMA_ERROR_PROTOCOL;
  if (Reader(incoming.body).read(credentials) && incoming.message.site.node() == incoming.from) {
    status = homes_.contains(credentials.address) ? check(Access::kRead) : UMA_ERROR_NOT_MAPPED;
  }
  if (status != UMA_OK) {
    return parts_.exchange.refuse(incoming, status, explain_refusal(status, parts_.context.id));
  }
  Directory& directory = *homes_.at(credentials.address).directory;
  directory.add_site(incoming.message.site);
  parts_.exchange.answer(
      incoming,
      {.flags = static_cast<uint16_t>(check(Access::kWrite) == UMA_OK ? kWritable : 0),
       .allocation = directory.id()},
      bytes_of(directory.description()));
}

void Homes::serve(const ReceivedMessage& incoming) {
  const Message& message = incoming.message;
  if (message.kind == Kind::kOpen) return open(incoming);
  const auto entry = by_id_.find(message.allocation);
  uma_status status = entry != by_id_.end() ? UMA_OK : UMA_ERROR_NOT_MAPPED;
  if (status == UMA_OK && (message.kind == Kind::kFetch || message.kind == Kind::kAccess)) {
    // `uma chaos` may have poisoned it.
    const auto& [extent, directory] = *entry->second;
    const Description& description = directory->description();
    status = hbm_.check(description.channel, extent.address + message.block * kBlockBytes,
                        extent.key, description.bytes_in(message.block), Access::kRead);
    if (status == UMA_OK && message.kind == Kind::kFetch) {
      parts_.context.meter.ledger().count(extent.key, Access::kRead,
                                          description.bytes_in(message.block));
    }
  }
  if (status != UMA_OK) {
    return parts_.exchange.refuse(incoming, status, explain_refusal(status, parts_.context.id));
  }
  Directory& directory = *entry->second->directory;
  directory.serve(incoming);
  if (directory.busy()) busy_.insert(message.allocation);
}

void Homes::on_node_lost(NodeId node) {
  for (const auto& [address, home] : homes_) home.directory->on_node_lost(node);
}

bool Homes::explain_delays() {
  std::erase_if(busy_, [this](AllocationId id) {
    const auto entry = by_id_.find(id);
    if (entry == by_id_.end() || !entry->second->directory->busy()) return true;
    entry->second->directory->explain_delays(parts_.context.topology.peer_timeout);
    return false;
  });
  return !busy_.empty();
}

void Homes::report(messages::ManagedStatus& status) const {
  Directory::Counters total = ended_;
  std::multimap<uint64_t, const Home*, std::greater<>> busiest;
  for (const auto& [address, home] : homes_) {
    const Directory::Counters& counters = home.directory->counters();
    total += counters;
    busiest.emplace(counters.migrations + counters.remote_accesses, &home);
    if (busiest.size() > kMaxListedAllocations) busiest.erase(std::prev(busiest.end()));
  }
  fill_in(status, total);
  for (const auto& [traffic, home] : busiest) {
    status.allocations.push_back({home->extent.base, home->extent.bytes});
    fill_in(status.allocations.back(), home->directory->counters());
  }
}

}  // namespace uma::node::managed
