// What the tests of queues share.
#pragma once

#include <uma/posted.h>

#include <sstream>

#include "tests/chaos/support.h"

namespace uma::test {

inline void poison(const Fabric& fabric, const void* address, size_t bytes = 8) {
  std::ostringstream line;
  line << "poison --size " << bytes << " --address " << address;
  ASSERT_TRUE(chaos(fabric, line.str()).ended(0, "in force"));
}

using OwnedQueue = std::unique_ptr<uma_queue, decltype(&uma_queue_destroy)>;

inline OwnedQueue make_queue(int device = uma_device()) {
  uma_queue* queue = nullptr;
  check(uma_queue_create(device, &queue));
  return {queue, uma_queue_destroy};
}

// A multicast object with a copy on each of these devices.
struct Multicast {
  Multicast(std::initializer_list<int> devices, size_t bytes) {
    check(uma_multicast_create(static_cast<int>(devices.size()), bytes, &object));
    for (const int device : devices) check(uma_multicast_add_device(object, device));
    for (const int device : devices) {
      copies.emplace_back(device, bytes / sizeof(uint32_t));
      check(uma_multicast_bind(object, 0, copies.back().data(), bytes));
    }
    check(uma_multicast_map(object, reinterpret_cast<void**>(&all)));
  }
  ~Multicast() { uma_multicast_release(object); }

  uma_multicast object = 0;
  std::vector<Allocation<uint32_t>> copies;
  uint32_t* all = nullptr;
};

}  // namespace uma::test
