// Judges two accesses to the same bytes, of which one writes.
#pragma once

#include "tools/check/analysis/agent.h"

namespace uma::check {

// `later` is the agent's. The two are at `place`, in that cell.
struct Pair {
  const Agent& agent;
  const Access& earlier;
  const Access& later;
  const Cell& cell;
  uint64_t place;
};

enum class Judgement {
  kFlags,  // they need no order
  kFault,
  kFaultUnlessPoll,
};

// For a pair that is not ordered. `value` is what the later one stores, if that is known.
Judgement judge(const Pair& pair, std::optional<uint64_t> value);
// For a pair that is: what is missing all the same.
std::optional<Finding::Kind> find_stale_view(const Pair& pair);
// The kind and the steps of a pair that is not ordered.
Finding explain(const Pair& pair);
// The same for a known kind.
Finding explain(const Pair& pair, Finding::Kind kind);

}  // namespace uma::check
