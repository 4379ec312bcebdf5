// What a switch computes: teams' rounds, multicast and counters.
#pragma once

#include <memory>

#include "switchd/core/switch.h"

namespace uma::switchd {

// `incarnation` differs for each start of a switch.
std::unique_ptr<Engine> make_collective_engine(Switch& plane, uint32_t incarnation);

}  // namespace uma::switchd
