// Says whether the difference between two statuses' sums is what happened between them.
#pragma once

#include <nlohmann/json.hpp>

namespace uma::tools {

// A new manager's sums lack the nodes that died before it, and gain all that a living node has
// ever counted when that node comes back. Neither step is traffic, and each changes the basis.
struct Basis {
  uint64_t manager_started_us = 0;
  uint64_t inherited_nodes = 0;

  static Basis of(const nlohmann::json& status) {
    return {status.at("manager").value("started_us", uint64_t{0}),
            status.at("profile").value("inherited_nodes", uint64_t{0})};
  }
  bool operator==(const Basis&) const = default;
};

}  // namespace uma::tools
