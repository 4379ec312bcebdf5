// The numbers by which `uma run --check` knows this process's threads and streams.
//
// Safe in a signal handler.
#pragma once

#include <cstdint>

namespace uma::lib {

// Any further agents that are alive at once share the last number, and so count as one.
inline constexpr uint32_t kMaxAgents = 4096;

// The lowest that is free, since the checker's clocks grow with the highest.
uint32_t take_agent_number();
void give_back_agent_number(uint32_t number);

}  // namespace uma::lib
