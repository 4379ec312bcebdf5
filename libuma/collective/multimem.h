// What a multicast pointer leads to: the explicit operations on it, and plain accesses.
#pragma once

#include "libuma/device/async_queue.h"
#include "protocol/collective/records.h"

namespace uma::lib {

class MulticastAperture : public Aperture {
 public:
  MulticastAperture(Process& process, collective::GroupName name)
      : process_(process), name_(name) {}

  const collective::GroupName& name() const { return name_; }

  uma_status check_range(uint64_t offset, size_t bytes) const;
  // `record` gives the action and the first offset. `buffer` is not remote.
  uma_status operate(collective::MultimemRecord record, VirtualAddress buffer, size_t bytes);

  // The same without waiting, for a buffer of ordinary memory.
  uma_status submit(AsyncQueue& queue, collective::MultimemRecord record, VirtualAddress buffer,
                    size_t bytes);

  uma_status load(void* data, uint64_t offset, size_t bytes) override;
  uma_status store(uint64_t offset, const void* data, size_t bytes) override;
  uma_status atomic(uint64_t offset, AtomicOp op, size_t bytes, const void* operand,
                    const void* expected, void* old) override;
  uint64_t group() const override { return name_.id; }

 protected:
  Process& process_;
  VirtualAddress base_;  // once it is mapped

 private:
  class Requests;

  // `data` is what is stored, or null.
  void note(const collective::MultimemRecord& record, const void* data, size_t bytes) const;

  collective::GroupName name_;
};

// A store is of bytes, whatever they mean.
inline constexpr collective::Reduction kPlainBytes{UMA_F8_E4M3, UMA_SUM};

// One of the three operations, on `count` elements. Without a queue, it releases first and waits.
uma_status multimem(Process& process, AsyncQueue* queue, collective::Action action,
                    collective::Reduction reduction, const void* multicast, const void* buffer,
                    size_t count);

// Fails unless `pointer` is inside a mapped multicast object.
uma_status find_multicast(Process& process, const void* pointer, MulticastAperture*& aperture,
                          uint64_t& offset);
// uma_multicast_release of the object that `pointer` is in.
uma_status release_multicast(const void* pointer);

}  // namespace uma::lib
