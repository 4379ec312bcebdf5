// A recording that a test writes by hand. Each event's stack is its number, from 1.
#pragma once

#include "protocol/fabric/address.h"
#include "tools/check/analysis/analysis.h"

namespace uma::check {

inline constexpr uint64_t kGpu0 = FabricAddress::of(PortId::of(1, 0)).value;
inline constexpr uint64_t kGpu1 = FabricAddress::of(PortId::of(1, 1)).value;

// Each process has one stream, and a GPU of its own.
struct Who {
  uint16_t process = 0;
  Actor actor = Actor::kThread;
  uint32_t block = 0;
  uint8_t warp = 0;
  uint32_t agent = 0;
};
inline Who host(unsigned process, uint32_t thread = 0) {
  return {.process = static_cast<uint16_t>(process), .agent = thread};
}
inline Who stream(unsigned process) { return {static_cast<uint16_t>(process), Actor::kStream}; }
inline Who warp(unsigned process, uint32_t block, unsigned number = 0) {
  return {static_cast<uint16_t>(process), Actor::kWarp, block, static_cast<uint8_t>(number)};
}

class Recording {
 public:
  // The result lasts until the next event.
  Event& add(Who who, Kind kind, uint64_t place = 0, uint64_t bytes = 0, unsigned flags = 0,
             uint64_t value = 0) {
    events.push_back({.kind = kind,
                      .actor = who.actor,
                      .warp = who.warp,
                      .process = who.process,
                      .flags = flags,
                      .agent = who.agent,
                      .block = who.block,
                      .device = who.actor == Actor::kStream ? who.process + 1U : 0,
                      .address = place,
                      .place = place,
                      .bytes = bytes,
                      .value = value,
                      .stack = {events.size() + 1}});
    return events.back();
  }
  Event& read(Who who, uint64_t place, unsigned flags = 0) {
    return add(who, Kind::kRead, place, 64, flags);
  }
  Event& write(Who who, uint64_t place, unsigned flags = 0) {
    return add(who, Kind::kWrite, place, 64, flags);
  }
  Event& raise(Who who, uint64_t flag, uint64_t value, unsigned flags = 0) {
    return add(who, Kind::kWrite, flag, 8, kAtomic | kValued | flags, value);
  }
  Event& see(Who who, uint64_t flag, uint64_t value, unsigned flags = 0) {
    return add(who, Kind::kRead, flag, 8, kAtomic | kValued | flags, value);
  }
  Event& fence(Who who, unsigned flags = kReleases | kAcquires) {
    return add(who, Kind::kScopedFence, 0, 0, flags);
  }
  void launch(unsigned processes) {
    for (unsigned process = 0; process < processes; ++process) add(stream(process), Kind::kLaunch);
  }

  Verdict verdict() const {
    Analysis analysis;
    for (const Event& event : events) analysis.take(event);
    return analysis.finish();
  }
  std::vector<Finding> findings() const { return verdict().findings; }
  std::vector<Finding::Kind> kinds() const {
    std::vector<Finding::Kind> kinds;
    for (const Finding& finding : findings()) kinds.push_back(finding.kind);
    return kinds;
  }

  std::vector<Event> events;
};

using Kinds = std::vector<Finding::Kind>;

}  // namespace uma::check
