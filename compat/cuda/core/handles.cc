#include "compat/cuda/core/handles.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace uma::cuda::api {
namespace {

// Destructors run outside the lock, since they may retire others.
struct HandleTable {
  std::mutex mutex;
  std::unordered_map<uint64_t, std::shared_ptr<Object>> objects;
};

HandleTable& handle_table() {
  static auto& table = *new HandleTable;
  return table;
}

}  // namespace

uint64_t new_handle() {
  // Above every address of a program, so that a kernel's stub is never taken for a handle.
  static constinit std::atomic<uint64_t> next{uint64_t{1} << 57};
  return next.fetch_add(16);
}

void publish(const std::shared_ptr<Object>& object) {
  const std::lock_guard lock(handle_table().mutex);
  handle_table().objects.try_emplace(object->handle, object);
}

void retire(uint64_t handle) {
  std::unique_lock lock(handle_table().mutex);
  const auto entry = handle_table().objects.extract(handle);
  lock.unlock();
}

void retire_objects_of(uint64_t context_id) {
  std::vector<std::shared_ptr<Object>> retired;
  const std::lock_guard lock(handle_table().mutex);
  std::erase_if(handle_table().objects, [&](const auto& entry) {
    if (entry.second->owner != context_id) return false;
    retired.push_back(entry.second);
    return true;
  });
}

std::shared_ptr<Object> find_object(uint64_t handle) {
  const std::lock_guard lock(handle_table().mutex);
  const auto entry = handle_table().objects.find(handle);
  return entry != handle_table().objects.end() ? entry->second : nullptr;
}

}  // namespace uma::cuda::api
