// Objects that a program holds by pointer, and that may outlive uma_finalize.
#pragma once

#include <mutex>
#include <unordered_set>

#include "libuma/device/process.h"

namespace uma::lib {

// Their tickets must not outlive the port, so each is told to detach() first.
template <class Object>
class OpenObjects : public Feature {
 public:
  explicit OpenObjects(Process& /*process*/) {}
  ~OpenObjects() override {
    for (Object* object : objects_) object->detach();
  }

  void add(Object* object) {
    const std::lock_guard lock(mutex_);
    objects_.insert(object);
  }
  void remove(Object* object) {
    const std::lock_guard lock(mutex_);
    objects_.erase(object);
  }

 private:
  std::mutex mutex_;
  std::unordered_set<Object*> objects_;
};

}  // namespace uma::lib
