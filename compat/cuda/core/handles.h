// What handles stand for. A handle is a number that is never used again, so a stale one is an
// error.
#pragma once

#include <memory>

#include "compat/cuda/core/call.h"

namespace uma::cuda::api {

uint64_t new_handle();

class Object {
 public:
  // It is retired when the context with the ID `context_id`, if there is one, is destroyed.
  explicit Object(uint64_t context_id = 0, uint64_t number = new_handle())
      : owner(context_id), handle(number) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  template <class Handle>
  Handle as() const {
    return static_cast<Handle>(pointer_to(handle));
  }

  const uint64_t owner;
  const uint64_t handle;
};

// The table holds an object from one to the other.
void publish(const std::shared_ptr<Object>& object);
void retire(uint64_t handle);
void retire_objects_of(uint64_t context_id);
// Publishes it, and gives the program its handle.
template <class Handle>
void hand_out(Handle* place, const std::shared_ptr<Object>& object) {
  given(place) = object->as<Handle>();
  publish(object);
}
// Null if there is none.
std::shared_ptr<Object> find_object(uint64_t handle);

template <class T>
std::shared_ptr<T> find(const void* handle) {
  return std::dynamic_pointer_cast<T>(find_object(address_of(handle)));
}

template <class T>
std::shared_ptr<T> look_up(const void* handle) {
  std::shared_ptr<T> object = find<T>(handle);
  if (!object) fail(T::kBadHandle, "%p is not %s, or is one no more", handle, T::kWhat);
  return object;
}

}  // namespace uma::cuda::api
