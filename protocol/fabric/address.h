// Node, port and address types. They are distinct types, so a base cannot be added twice.
#pragma once

#include <compare>
#include <cstdint>

#include "base/virtual_address.h"

namespace uma {

// Nodes are numbered from 0 in topology order.
using NodeId = uint16_t;
inline constexpr unsigned kMaxNodes = 4096;
// Two reserved node numbers give multicast objects and the switch itself their addresses.
inline constexpr NodeId kSwitchNode = 0xFFFE;
inline constexpr NodeId kMulticastNode = 0xFFFF;

inline constexpr unsigned kOffsetBits = 39;
inline constexpr unsigned kDeviceBits = 9;
// Device numbers from here up are kept for host memory and pools.
inline constexpr unsigned kMaxGpusPerNode = 256;
inline constexpr uint64_t kMaxDeviceBytes = uint64_t{1} << kOffsetBits;

// Drawn at random each time a node starts. Never 0.
enum class Epoch : uint32_t { kNone = 0 };

// One device on the fabric: the top bits of its addresses.
struct PortId {
  uint32_t value = 0;

  static constexpr PortId of(NodeId node, unsigned device = 0) {
    return {uint32_t{node} << kDeviceBits | device};
  }
  constexpr NodeId node() const { return static_cast<NodeId>(value >> kDeviceBits); }
  constexpr unsigned device() const { return value & ((1U << kDeviceBits) - 1); }
  auto operator<=>(const PortId&) const = default;
};

// A byte's place in one device's memory.
struct Offset {
  uint64_t value = 0;

  auto operator<=>(const Offset&) const = default;
};

// node << 48 | device << 39 | offset.
struct FabricAddress {
  uint64_t value = 0;

  static constexpr FabricAddress of(PortId port, Offset offset = {}) {
    return {uint64_t{port.value} << kOffsetBits | offset.value};
  }
  constexpr PortId port() const { return {static_cast<uint32_t>(value >> kOffsetBits)}; }
  constexpr NodeId node() const { return port().node(); }
  constexpr Offset offset() const { return {value & (kMaxDeviceBytes - 1)}; }
  constexpr FabricAddress operator+(uint64_t bytes) const { return {value + bytes}; }
  auto operator<=>(const FabricAddress&) const = default;
};

static_assert(FabricAddress::of(PortId::of(0, 1)).value == 0x0000'0080'0000'0000);
static_assert(FabricAddress::of(PortId::of(1, 0)).value == 0x0001'0000'0000'0000);

}  // namespace uma
