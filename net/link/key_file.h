// The file that holds a cluster key.
#pragma once

#include <string>

#include "protocol/link/cluster_key.h"

namespace uma {

// Throws a Failure if the file is missing, holds no key, or is open to all users.
ClusterKey load_key(const std::string& path);
// Writes it atomically and with mode 0600.
void save_key(const ClusterKey& key, const std::string& path);

}  // namespace uma
