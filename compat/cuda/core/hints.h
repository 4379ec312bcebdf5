// What a program has said of parts of managed memory, so that it can read that back.
#pragma once

#include <cuda.h>

#include <map>

namespace uma::cuda::api {

// A device for each address, which at first is CU_DEVICE_INVALID.
class DeviceRuns {
 public:
  // CU_DEVICE_INVALID unless all of the addresses have the same.
  CUdevice common(uint64_t begin, uint64_t end) const {
    auto run = starts_.upper_bound(begin);
    const CUdevice first = run == starts_.begin() ? CU_DEVICE_INVALID : std::prev(run)->second;
    for (; run != starts_.end() && run->first < end; ++run) {
      if (run->second != first) return CU_DEVICE_INVALID;
    }
    return first;
  }

  void set(uint64_t begin, uint64_t end, CUdevice device) {
    const CUdevice after = common(end, end + 1);
    starts_.erase(starts_.lower_bound(begin), starts_.lower_bound(end));
    starts_[begin] = device;
    starts_[end] = after;
  }

 private:
  std::map<uint64_t, CUdevice> starts_;
};

struct Hints {
  DeviceRuns prefetches;
  std::map<CUdevice, DeviceRuns> accessors;  // each has its own device where it has the advice
};

}  // namespace uma::cuda::api
