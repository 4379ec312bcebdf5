// The messages about multicast objects, which the fabric calls groups.
#pragma once

#include <vector>

#include "net/control/fields.h"
#include "protocol/fabric/address.h"
#include "protocol/semantic/operation.h"

namespace uma::messages {

struct GroupState {
  uint64_t id = 0;
  ChannelId channel{};
  uint64_t bytes = 0;
  NodeId creator = 0;
  uint32_t devices = 0;
  bool whole_partition = false;
  std::vector<PortId> ports;  // that have been added, in order
  UMA_FIELDS(id, channel, bytes, creator, devices, whole_partition, ports)
};

// To the manager.

struct CreateGroup {
  static constexpr auto kMethod = "group.create";
  using Result = GroupState;

  uint64_t id = 0;
  ChannelId channel{};
  uint64_t bytes = 0;
  int devices = 0;  // or UMA_MULTICAST_PARTITION
  UMA_FIELDS(id, channel, bytes, devices)
};

struct OpenGroup {
  static constexpr auto kMethod = "group.open";
  using Result = GroupState;

  uint64_t id = 0;
  ChannelId channel{};
  UMA_FIELDS(id, channel)
};

struct AddToGroup {
  static constexpr auto kMethod = "group.add";
  using Result = GroupState;

  uint64_t id = 0;
  PortId port;
  uint64_t token = 0;  // tells a repeated call from a second one
  UMA_FIELDS(id, port, token)
};

// Answered once all devices have been added.
struct AwaitGroup {
  static constexpr auto kMethod = "group.await";
  using Result = GroupState;

  uint64_t id = 0;
  UMA_FIELDS(id)
};

struct FindGroup {
  static constexpr auto kMethod = "group.exists";
  using Result = GroupState;

  uint64_t id = 0;
  UMA_FIELDS(id)
};

// All that a node holds, whenever it joins.
struct HeldGroups {
  static constexpr auto kMethod = "group.held";

  std::vector<GroupState> groups;
  UMA_FIELDS(groups)
};

struct ReleaseGroup {
  static constexpr auto kMethod = "group.release";

  uint64_t id = 0;
  UMA_FIELDS(id)
};

// A holder is gone, which may have been the one to add a device.
struct AbandonGroup {
  static constexpr auto kMethod = "group.abandon";

  uint64_t id = 0;
  uint32_t rank = 0;
  UMA_FIELDS(id, rank)
};

// To the node that has the memory.

struct BindToGroup {
  static constexpr auto kMethod = "group.bind";
  using Result = control::Done;

  uint64_t id = 0;
  ChannelId channel{};
  uint64_t offset = 0;
  uint64_t bytes = 0;
  FabricAddress address;
  GrantKey key{};
  std::vector<PortId> ports;
  UMA_FIELDS(id, channel, offset, bytes, address, key, ports)
};

struct UnbindFromGroup {
  static constexpr auto kMethod = "group.unbind";
  using Result = control::Done;

  uint64_t id = 0;
  PortId port;
  uint64_t offset = 0;
  UMA_FIELDS(id, port, offset)
};

struct GroupFreed {
  static constexpr auto kMethod = "group.freed";

  uint64_t id = 0;
  UMA_FIELDS(id)
};

}  // namespace uma::messages
