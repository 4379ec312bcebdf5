// One incarnation of a switch's daemon: it joins the manager, and then has a Switch and its ports.
#pragma once

#include <memory>
#include <optional>

#include "switchd/ports.h"

namespace uma::switchd {

class Daemon {
 public:
  Daemon(Loop& loop, const control::DaemonOptions& options);
  ~Daemon();

  Epoch epoch() const { return epoch_; }
  const control::ManagerLink& manager() const { return manager_; }
  // Null until the manager has sent the topology.
  const Switch* plane() const { return switch_ ? &*switch_ : nullptr; }

 private:
  void on_joined();
  void start();

  Loop& loop_;
  const control::DaemonOptions& options_;
  Epoch epoch_;
  Deferred announce_;
  control::ManagerLink manager_;
  std::optional<Switch> switch_;
  std::unique_ptr<Engine> engine_;
  std::optional<Ports> ports_;
};

}  // namespace uma::switchd
