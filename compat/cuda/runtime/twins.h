// The runtime has its own names for types of the driver.
#pragma once

namespace uma::cuda::api {

template <class Driver, class Runtime>
Driver* twin(Runtime* pointer) {
  static_assert(sizeof(Driver) == sizeof(Runtime));
  return reinterpret_cast<Driver*>(pointer);
}

}  // namespace uma::cuda::api
