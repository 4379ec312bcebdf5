// What a CUmemGenericAllocationHandle names: memory with no address, or a multicast object.
#pragma once

#include <uma/multicast.h>
#include <uma/vmm.h>

#include <mutex>

#include "compat/cuda/core/address_map.h"
#include "compat/cuda/core/handles.h"

namespace uma::cuda::api {

inline constexpr size_t kGranularity = size_t{2} << 20;

// It lives while the program holds it, or a mapping, binding or descriptor does.
class Physical : public Object, public std::enable_shared_from_this<Physical> {
 public:
  static constexpr char kWhat[] = "a handle of memory or of a multicast object";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidValue;

  static std::shared_ptr<Physical> at(CUmemGenericAllocationHandle number) {
    return look_up<Physical>(pointer_to(number));
  }
  static std::shared_ptr<Physical> import(const uma_handle& shared, int type);

  // The program's references.
  CUmemGenericAllocationHandle hold();
  void release();

  virtual uma_handle share() const = 0;
  // Puts it at the range's addresses, and fills in the range.
  virtual void map(Range& range, size_t offset) = 0;
  virtual void unmap(const Range& range) = 0;
  // Tells libuma of the range's rights for that device.
  virtual void apply_rights(const Range& range, const Device& device) = 0;

  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};

 private:
  std::mutex holds_mutex_;
  uint64_t holds_ = 0;
};

class PhysicalMemory : public Physical {
 public:
  static constexpr char kWhat[] = "a handle of memory";

  // It takes the reference.
  explicit PhysicalMemory(uma_mem memory);
  ~PhysicalMemory() override;

  uma_handle share() const override;
  void map(Range& range, size_t offset) override;
  void unmap(const Range& range) override;
  void apply_rights(const Range& range, const Device& device) override;

  const uma_mem mem;
  uma_mem_info info{sizeof info};
};

class MulticastObject : public Physical {
 public:
  static constexpr char kWhat[] = "a multicast object";

  // It takes the reference.
  explicit MulticastObject(uma_multicast multicast) : object(multicast) {}
  ~MulticastObject() override;

  uma_handle share() const override;
  void map(Range& range, size_t offset) override;
  void unmap(const Range& /*range*/) override {}
  void apply_rights(const Range& /*range*/, const Device& /*device*/) override {}

  void bind(size_t offset, const std::shared_ptr<PhysicalMemory>& memory, size_t memory_offset,
            size_t bytes);
  void unbind(const Device& device, size_t offset, size_t bytes);

  const uma_multicast object;

 private:
  struct Binding {
    size_t offset;
    size_t bytes;
    std::shared_ptr<PhysicalMemory> memory;
  };

  std::mutex mutex_;
  std::vector<Binding> bindings_;
};

// What a range of kind kMapped is backed by.
struct Mapping {
  std::shared_ptr<Physical> physical;
  size_t offset;
};
// Fails unless there is one.
RangePointer mapped_range_at(uint64_t address);
inline const Mapping& mapping_of(const Range& range) {
  return *static_cast<const Mapping*>(range.backing.get());
}

}  // namespace uma::cuda::api
