// The order that libuma itself gives to threads and streams, shown to `--check` and to TSan.
#pragma once

#include "libuma/port/agents.h"
#include "libuma/port/observer.h"

namespace uma::lib {

// All that the current agent has done comes before what follows a later observation of `key`.
// Unless the flags are 0, the key's earlier signals no longer count.
void signal_edge(Observer& observer, const void* key, unsigned flags = check::kAfresh);
void observe_edge(Observer& observer, const void* key, unsigned flags = 0);

// Something that works in order beside the threads, on one GPU.
class StreamAgent {
 public:
  explicit StreamAgent(PortId gpu)
      : agent_{.actor = check::Actor::kStream,
               .number = take_agent_number(),
               .device = gpu.value + 1} {}
  StreamAgent(const StreamAgent&) = delete;
  StreamAgent& operator=(const StreamAgent&) = delete;
  ~StreamAgent() { give_back_agent_number(agent_.number); }

  const check::Agent& get() const { return agent_; }

 private:
  check::Agent agent_;
};

// While it lives, what this thread does is that agent's.
class ActingAs : Scoped<check::Agent> {
 public:
  explicit ActingAs(const check::Agent& agent) : Scoped(access_context.agent, agent) {}
};

}  // namespace uma::lib
