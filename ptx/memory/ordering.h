// What an instruction's semantics and scope ask of the accesses around it.
//
// A cluster runs on one host thread, whose requests stay in order. So a fence within a cluster only
// waits for the warp's loads. A wider one also waits until that thread's writes have landed, which
// covers those of every warp that a barrier has ordered before it.
#pragma once

#include "protocol/check/event.h"
#include "ptx/emit/builder.h"

namespace uma::ptx {

struct Ordering {
  // Takes the modifiers of both kinds, and the hints for caches.
  explicit Ordering(Builder& b);

  void emit_before(Builder& b) const;
  void emit_after(Builder& b) const;
  uint8_t flags() const { return is_strong ? Instruction::kOrdered : 0; }
  // For the recording of a read, a write or a fence. `usual` is the scope if none is given.
  check::Event event(check::Kind kind, check::Scope usual = check::Scope::kSystem) const;

  bool is_strong = false;  // another thread may write it meanwhile
  bool acquires = false;
  bool releases = false;
  bool leaves_cluster = true;
  std::optional<check::Scope> scope;
};

}  // namespace uma::ptx
