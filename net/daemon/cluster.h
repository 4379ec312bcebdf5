// The identity of a fabric.
#pragma once

#include <array>
#include <cstring>

#include "protocol/fabric/address.h"
#include "protocol/link/cluster_key.h"

namespace uma::control {

// It follows from the key, so a manager that stores nothing gives the same one after a restart.
inline std::array<uint8_t, 16> cluster_uuid(const ClusterKey& key) {
  std::array<uint8_t, 16> uuid{};
  std::memcpy(uuid.data(), key.hash("cluster uuid").data(), uuid.size());
  uuid[6] = (uuid[6] & 0x0F) | 0x80;  // RFC 9562: version 8
  uuid[8] = (uuid[8] & 0x3F) | 0x80;
  return uuid;
}

}  // namespace uma::control
