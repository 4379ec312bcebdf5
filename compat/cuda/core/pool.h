// Stream-ordered allocation. A pool keeps no spare memory: it only reuses what a stream is about to
// free.
#pragma once

#include <uma/memory.h>

#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

class Pool : public Object, public std::enable_shared_from_this<Pool> {
 public:
  static constexpr char kWhat[] = "a memory pool";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidValue;

  // `home` is libuma's number for the GPU, which is `gpu` unless the pool is imported.
  Pool(const Device& gpu, int home, unsigned types, size_t limit, bool imported);

  // Null unless the range is of kind kPooled.
  static std::shared_ptr<Pool> of(const Range& range);
  static std::shared_ptr<Pool> default_for(const Device& device);
  static std::shared_ptr<Pool> current_for(const Device& device);
  static void set_current(const Device& device, std::shared_ptr<Pool> pool);
  // Devices that used it go back to their default. Its allocations live on.
  void destroy();

  uint64_t allocate(Stream& stream, size_t bytes);
  uint64_t import(const uma_handle& shared);
  // With no stream, at once.
  void free(Stream* stream, uint64_t address);

  uint64_t attribute(CUmemPool_attribute which);
  void set_attribute(CUmemPool_attribute which, uint64_t value);

  const Device& device;
  const int home_number;
  const unsigned handle_types;
  const bool is_imported;
  const std::shared_ptr<Rights> rights = std::make_shared<Rights>();

 private:
  struct Block;
  class Release;
  class GraphStep;
  struct Leaving {
    std::shared_ptr<Block> block;
    uint64_t stream_id;
    Marker gone;
  };

  std::shared_ptr<Block> make_block(Range range);
  std::shared_ptr<Block> take_block(const Stream& stream, size_t bytes, bool may_reuse);
  // Whether the program has the block. Each does nothing if that is so already.
  void hold(const std::shared_ptr<Block>& block);
  void let_go(const Block& block);
  void count(CUmemPool_attribute current, int64_t change);

  const size_t limit_;
  std::recursive_mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Block>> held_;  // by the program, by address
  std::map<uint64_t, std::weak_ptr<Block>> in_graphs_;
  std::map<uint64_t, Leaving> leaving_;  // by the number of the free
  uint64_t frees_ = 0;
  std::array<uint64_t, CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1> attributes_{0, 1, 1, 1};
};

}  // namespace uma::cuda::api
