#include "compat/cuda/core/pool.h"

#include <sched.h>

#include <cinttypes>

#include "compat/cuda/core/memory.h"

namespace uma::cuda::api {
namespace {

// What a range of kind kPooled is backed by.
struct PooledMemory {
  std::shared_ptr<void> memory;
  std::shared_ptr<Pool> pool;
};

struct DevicePools {
  std::mutex mutex;
  std::array<std::shared_ptr<Pool>, kMaxDevices> defaults;
  std::array<std::shared_ptr<Pool>, kMaxDevices> chosen;
};

DevicePools& device_pools() {
  static auto& pools = *new DevicePools;
  return pools;
}

}  // namespace

// Its addresses work for as long as it lives: the program, a queued free or a graph holds it.
struct Pool::Block {
  Block(Pool& owning, RangePointer memory) : pool(owning), range(std::move(memory)) {
    pool.count(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, bytes());
  }
  ~Block() {
    address_map().remove(range);
    const std::lock_guard lock(pool.mutex_);
    pool.in_graphs_.erase(range->begin);
    pool.count(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, -bytes());
  }
  int64_t bytes() const { return static_cast<int64_t>(range->bytes); }

  Pool& pool;  // the range keeps it
  RangePointer range;
};

class Pool::Release : public Work {
 public:
  Release(ContextPointer where, std::shared_ptr<Pool> pool, uint64_t number)
      : Work(std::move(where), cudaGraphNodeTypeMemFree), pool_(std::move(pool)), number_(number) {}

  void run(uint64_t /*token*/) override {
    const std::lock_guard lock(pool_->mutex_);
    pool_->leaving_.erase(number_);
  }
  void skip(uint64_t token) override { run(token); }
  std::string what() const override { return "a free"; }

 private:
  std::shared_ptr<Pool> pool_;
  uint64_t number_;
};

// The program has a graph's allocation only from a launch that allocates it until its free.
class Pool::GraphStep : public Work {
 public:
  GraphStep(ContextPointer where, cudaGraphNodeType node_type, std::shared_ptr<Block> block)
      : Work(std::move(where), node_type, false), block_(std::move(block)) {}

  void queued(Task& /*task*/) override {
    type == cudaGraphNodeTypeMemAlloc ? block_->pool.hold(block_) : block_->pool.let_go(*block_);
  }

 private:
  std::shared_ptr<Block> block_;
};

Pool::Pool(const Device& gpu, int home, unsigned types, size_t limit, bool imported)
    : device(gpu), home_number(home), handle_types(types), is_imported(imported), limit_(limit) {
  if (home == gpu.number) (*rights)[gpu.ordinal] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

std::shared_ptr<Pool> Pool::of(const Range& range) {
  return range.kind == Range::kPooled ? static_cast<PooledMemory*>(range.backing.get())->pool
                                      : nullptr;
}

std::shared_ptr<Pool> Pool::default_for(const Device& device) {
  const std::lock_guard lock(device_pools().mutex);
  std::shared_ptr<Pool>& pool = device_pools().defaults[device.ordinal];
  if (!pool) publish(pool = std::make_shared<Pool>(device, device.number, 0, 0, false));
  return pool;
}

std::shared_ptr<Pool> Pool::current_for(const Device& device) {
  std::shared_ptr<Pool> fallback = default_for(device);
  const std::lock_guard lock(device_pools().mutex);
  const std::shared_ptr<Pool>& chosen = device_pools().chosen[device.ordinal];
  return chosen ? chosen : fallback;
}

void Pool::set_current(const Device& device, std::shared_ptr<Pool> pool) {
  require(&pool->device == &device && !pool->is_imported,
          "the pool is imported, or of another device");
  const std::lock_guard lock(device_pools().mutex);
  device_pools().chosen[device.ordinal] = std::move(pool);
}

void Pool::destroy() {
  const std::lock_guard lock(device_pools().mutex);
  require(device_pools().defaults[device.ordinal].get() != this,
          "a default pool cannot be destroyed");
  std::shared_ptr<Pool>& chosen = device_pools().chosen[device.ordinal];
  if (chosen.get() == this) chosen = nullptr;
  retire(handle);
}

std::shared_ptr<Pool::Block> Pool::make_block(Range range) {
  range.rights = rights;
  range.backing = std::make_shared<PooledMemory>(PooledMemory{range.backing, shared_from_this()});
  return std::make_shared<Block>(*this, address_map().add(std::move(range)));
}

std::shared_ptr<Pool::Block> Pool::take_block(const Stream& stream, size_t bytes, bool may_reuse) {
  for (;;) {
    std::unique_lock lock(mutex_);
    for (auto& [number, leaving] : leaving_) {
      if (may_reuse && leaving.stream_id == stream.id && leaving.block->range->bytes == bytes)
        return leaving_.extract(number).mapped().block;
    }
    try {
      const uint64_t reserved = attributes_[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT];
      if (limit_ != 0 && bytes > limit_ - reserved)
        fail(cudaErrorMemoryAllocation, "the pool has %" PRIu64 " of its %zu bytes in use",
             reserved, limit_);
      return make_block(allocate_fabric(Range::kPooled, device, bytes));
    } catch (const Error& error) {
      if (error.code != cudaErrorMemoryAllocation || leaving_.empty()) throw;
    }
    const Marker gone = leaving_.begin()->second.gone;
    lock.unlock();
    forbid_waiting_in_host_function();
    gone.wait();
    sched_yield();  // another thread may be about to queue that free
  }
}

uint64_t Pool::allocate(Stream& stream, size_t bytes) {
  if (is_imported)
    fail(cudaErrorNotPermitted, "only the process that made a pool allocates from it");
  const bool is_captured = is_capturing(stream);
  const std::shared_ptr<Block> block = take_block(stream, bytes, !is_captured);
  if (is_captured) {
    submit(stream, std::make_shared<GraphStep>(stream.context, cudaGraphNodeTypeMemAlloc, block));
    const std::lock_guard lock(mutex_);
    in_graphs_[block->range->begin] = block;
  } else {
    hold(block);
  }
  return block->range->begin;
}

void Pool::hold(const std::shared_ptr<Block>& block) {
  const std::lock_guard lock(mutex_);
  if (held_.try_emplace(block->range->begin, block).second)
    count(CU_MEMPOOL_ATTR_USED_MEM_CURRENT, block->bytes());
}

void Pool::let_go(const Block& block) {
  const std::lock_guard lock(mutex_);
  if (held_.erase(block.range->begin) != 0) count(CU_MEMPOOL_ATTR_USED_MEM_CURRENT, -block.bytes());
}

uint64_t Pool::import(const uma_handle& shared) {
  require(is_imported, "the pool is not an imported one");
  const bool crosses_nodes = (handle_types & CU_MEM_HANDLE_TYPE_FABRIC) != 0;
  const uma_pointer_info memory =
      crosses_nodes ? import_memory(shared) : import_from_this_node(shared);
  Range range = adopt_fabric(Range::kPooled, device, memory);
  require(memory.device == home_number, "the pointer is from another pool");
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Block> block = make_block(std::move(range));
  hold(block);
  return block->range->begin;
}

void Pool::free(Stream* stream, uint64_t address) {
  const bool is_captured = stream != nullptr && is_capturing(*stream);
  std::unique_lock lock(mutex_);
  std::shared_ptr<Block> block;
  const auto in_graph = in_graphs_.find(address);
  const bool is_of_graph = in_graph != in_graphs_.end();
  if (const auto entry = held_.find(address); entry != held_.end()) {
    block = entry->second;
  } else if (is_of_graph && is_captured) {
    block = in_graph->second.lock();
  }
  require(block != nullptr, "the allocation has been freed already, or its graph has not run");
  if (stream != nullptr && (is_captured || is_of_graph)) {
    lock.unlock();
    submit(*stream, std::make_shared<GraphStep>(stream->context, cudaGraphNodeTypeMemFree, block));
    return;
  }
  let_go(*block);
  if (stream == nullptr) return;
  const uint64_t number = ++frees_;
  leaving_[number] = {std::move(block), stream->id, {}};
  lock.unlock();
  const auto release = std::make_shared<Release>(stream->context, shared_from_this(), number);
  Marker gone;
  try {
    gone = submit(*stream, release);
  } catch (...) {
    release->run(0);
    throw;
  }
  lock.lock();
  if (const auto entry = leaving_.find(number); entry != leaving_.end()) entry->second.gone = gone;
}

// The high-water mark is the next attribute.
void Pool::count(CUmemPool_attribute current, int64_t change) {
  attributes_[current] += change;
  attributes_[current + 1] = std::max(attributes_[current + 1], attributes_[current]);
}

uint64_t Pool::attribute(CUmemPool_attribute which) {
  require(which > 0 && static_cast<size_t>(which) < attributes_.size(),
          "there is no such attribute");
  const std::lock_guard lock(mutex_);
  return attributes_[which];
}

void Pool::set_attribute(CUmemPool_attribute which, uint64_t value) {
  const bool is_mark =
      which == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || which == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
  require(is_mark ? value == 0 : which > 0 && which <= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
          "that attribute cannot be set so");
  const std::lock_guard lock(mutex_);
  attributes_[which] = is_mark ? attributes_[which - 1] : value;
}

}  // namespace uma::cuda::api
