// One GPU of this process's node, as this process uses it.
#pragma once

#include "libuma/vm/page_table.h"

namespace uma::lib {

class Device {
 public:
  Device(int number, PortId port) : number_(number), port_(port) {}

  // Among the fabric's GPUs.
  int number() const { return number_; }
  PortId port() const { return port_; }

  // Whether a thread or a queue has chosen it. Only then do its rights count.
  bool is_open() const { return is_open_.load(); }
  void set_open() { is_open_ = true; }

  // The private mappings that it may use, each with its own rights. Mappings changes it.
  PageTable& rights() { return rights_; }

 private:
  const int number_;
  const PortId port_;
  std::atomic<bool> is_open_{false};
  PageTable rights_;
};

}  // namespace uma::lib
