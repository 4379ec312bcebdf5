// The messages about addresses, allocations and pools.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "net/messages/membership.h"
#include "protocol/program/records.h"
#include "protocol/semantic/ended_owner.h"

namespace uma::program {
UMA_FIELDS_OF(Extent, base, bytes, address, key, flags, shape)
}  // namespace uma::program

namespace uma::messages {

// One reference to an allocation. The holder's node names it, which makes every call that takes or
// drops one safe to repeat.
struct Reference {
  NodeId node = 0;
  Epoch epoch{};
  uint64_t number = 0;
  UMA_FIELDS(node, epoch, number)

  auto operator<=>(const Reference&) const = default;
};

// The process that has a reference.
struct Holder {
  ChannelId channel{};
  uint32_t rank = 0;
  int pid = 0;
  UMA_FIELDS(channel, rank, pid)
};

// Where the bytes of an allocation are: on one device, or dealt in stripes to several pools.
// The first pool is the allocation's home, and has the first share under `extent`'s address and
// key. Each other share is an unlisted allocation of its pool. A holder has a reference to every
// share, so losing one pool loses only its stripes.
struct Layout {
  program::Extent extent{};
  uint64_t stripe_bytes = 0;  // 0: it is not interleaved
  std::vector<program::Extent> shares;
  UMA_FIELDS(extent, stripe_bytes, shares)
};

// Between a node and the manager.

// Addresses that have no home yet. The node then holds them.
struct Reserve {
  static constexpr auto kMethod = "reserve";
  using Result = VirtualAddress;

  uint64_t bytes = 0;
  UMA_FIELDS(bytes)
};

// Addresses for the node's own allocations.
struct Lease {
  static constexpr auto kMethod = "lease";
  using Result = VirtualAddress;

  uint64_t bytes = 0;
  UMA_FIELDS(bytes)
};

// Leases part of what was reserved. The result is the whole, which the node then holds.
struct Claim {
  static constexpr auto kMethod = "claim";
  using Result = AddressRange;

  VirtualAddress base;
  uint64_t bytes = 0;
  UMA_FIELDS(base, bytes)
};

// An allocation that was freed by its owner's end.
struct Abandoned {
  VirtualAddress base;
  uint64_t bytes = 0;
  EndedOwner owner;
  UMA_FIELDS(base, bytes, owner)
};

struct EndLease {
  static constexpr auto kMethod = "end_lease";

  VirtualAddress base;
  std::vector<Abandoned> abandoned;  // in it; from now on the manager is asked about them
  UMA_FIELDS(base, abandoned)
};

// A hold keeps addresses from being handed out. Unlike leases, holds may overlap anything.
struct ChangeHolds {
  static constexpr auto kMethod = "holds";

  std::vector<AddressRange> added;
  std::vector<AddressRange> dropped;
  UMA_FIELDS(added, dropped)
};

// To nodes: the leases of a node that is lost. Each node then holds them.
struct LostLeases {
  static constexpr auto kMethod = "lost_leases";

  std::vector<AddressRange> ranges;
  UMA_FIELDS(ranges)
};

// To nodes: nothing has been handed out beyond it.
struct Horizon {
  static constexpr auto kMethod = "horizon";

  uint64_t position = 0;
  UMA_FIELDS(position)
};

// Those that the node can reach.
struct ListPools {
  static constexpr auto kMethod = "pools";
  using Result = std::vector<NodeId>;
};

// To the home of an allocation.

struct Allocate {
  static constexpr auto kMethod = "allocate";
  using Result = Layout;

  Reference reference{};
  Holder holder;
  unsigned device = 0;
  uint64_t bytes = 0;
  uint32_t flags = 0;
  uint32_t shape = 0;
  VirtualAddress base;  // 0: the home chooses
  uint64_t stripe_bytes = 0;
  std::vector<program::Extent> shares;
  UMA_FIELDS(reference, holder, device, bytes, flags, shape, base, stripe_bytes, shares)
};

struct Import {
  static constexpr auto kMethod = "import";
  using Result = Layout;

  Reference reference{};
  Holder holder;
  VirtualAddress address;
  GrantKey key{};
  bool read_only = false;
  bool unlisted = false;
  UMA_FIELDS(reference, holder, address, key, read_only, unlisted)
};

// How a reference comes to be dropped: by a call, or by its holder's end.
enum class Parting { kFreed, kExited, kDied };
constexpr auto names_of(Parting /*any*/) { return std::array{"freed", "exited", "died"}; }

struct Release {
  static constexpr auto kMethod = "release";
  using Result = control::Done;

  Reference reference{};
  Parting parting{};
  UMA_FIELDS(reference, parting)
};

// A first touch.
struct Lookup {
  static constexpr auto kMethod = "lookup";
  using Result = Layout;

  VirtualAddress address;
  ChannelId channel{};
  GrantKey key{};
  NodeId from = 0;
  UMA_FIELDS(address, channel, key, from)
};

// The same by way of the manager, which knows the home.
struct Locate {
  static constexpr auto kMethod = "locate";
  using Result = Layout;

  Lookup lookup;
  UMA_FIELDS(lookup)
};

struct Resolved {
  FabricAddress address;
  uint64_t bytes = 0;  // to the end of the allocation, or of the stripe
  UMA_FIELDS(address, bytes)
};

struct Resolve {
  static constexpr auto kMethod = "resolve";
  using Result = Resolved;

  VirtualAddress pointer;
  UMA_FIELDS(pointer)
};

struct Usage {
  uint64_t capacity_bytes = 0;
  uint64_t used_bytes = 0;
  uint64_t quota_bytes = 0;
  uint64_t available_bytes = 0;
  UMA_FIELDS(capacity_bytes, used_bytes, quota_bytes, available_bytes)
};

struct GetUsage {
  static constexpr auto kMethod = "usage";
  using Result = Usage;

  unsigned device = 0;
  ChannelId channel{};
  UMA_FIELDS(device, channel)
};

// From the home.

// To a node whose programs may map the freed allocation without a reference.
struct Revoke {
  static constexpr auto kMethod = "revoke";
  using Result = control::Done;

  program::Extent extent{};
  UMA_FIELDS(extent)
};

// To a node that holds a reference: the owner has ended.
struct Orphaned {
  static constexpr auto kMethod = "orphaned";
  using Result = control::Done;

  program::Extent extent{};
  UMA_FIELDS(extent)
};

// From `uma pool`, to the manager and to a pool.

struct OfferBay {
  static constexpr auto kMethod = "pool.offer";
  using Result = NodeId;

  unsigned beside = 0;
  UMA_FIELDS(beside)
};

struct VacateBay {
  static constexpr auto kMethod = "pool.vacate";
  using Result = control::Done;

  NodeId bay = 0;
  UMA_FIELDS(bay)
};

// Answers with the bytes in use. If there are none, there never will be.
struct ClosePool {
  static constexpr auto kMethod = "pool.close";
  using Result = uint64_t;
};

enum class DrainStep { kStart, kPoll, kResume };
constexpr auto names_of(DrainStep /*any*/) { return std::array{"start", "poll", "resume"}; }

struct DrainProgress {
  bool running = false;
  std::string failure;
  uint64_t managed_bytes = 0;
  UMA_FIELDS(running, failure, managed_bytes)
};

// A drain may outlast a call, so the operator starts it and then polls.
struct DrainPool {
  static constexpr auto kMethod = "drain";
  using Result = DrainProgress;

  DrainStep step{};
  UMA_FIELDS(step)
};

}  // namespace uma::messages
