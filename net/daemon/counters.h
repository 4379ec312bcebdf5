// A link's counters, as `uma status --json` shows them at both of its ends.
#pragma once

#include <nlohmann/json.hpp>

#include "protocol/link/link.h"

namespace uma::control {

inline void add_counters(nlohmann::json& status, const LinkCounters& counters) {
  status["packets_sent"] = counters.packets_sent;
  status["packets_received"] = counters.packets_received;
  status["bytes_sent"] = counters.bytes_sent;
  status["bytes_received"] = counters.bytes_received;
  status["frames_sent"] = counters.frames_sent;
  status["frames_received"] = counters.frames_received;
  status["retransmits"] = counters.retransmits;
  status["crc_errors"] = counters.crc_errors;
}

}  // namespace uma::control
