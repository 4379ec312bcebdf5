#include "compat/cuda/core/recording.h"

#include <uma/interop.h>

namespace uma::cuda::api {
namespace {

using check::Kind;

void log_at(const void* memory, check::Event event) {
  check::Location location;
  if (!checker()->locate(memory, location)) return;
  event.space = location.space;
  event.address = address_of(memory);
  event.place = location.place;
  checker()->log(event);
}

}  // namespace

void signal_key(uint64_t key, check::Space space) {
  if (checker() != nullptr)
    checker()->log(
        {.kind = Kind::kSignal, .space = space, .flags = check::kAfresh, .address = key});
}

void observe_key(uint64_t key, check::Space space, unsigned flags) {
  if (checker() != nullptr)
    checker()->log({.kind = Kind::kObserve, .space = space, .flags = flags, .address = key});
}

QueueAgent::~QueueAgent() {
  if (device_ != nullptr) checker()->end_stream(agent_);
}

check::Role QueueAgent::role_on(const Device& device, const check::Stack& origin) {
  if (checker() == nullptr) return {};
  if (device_ == nullptr) {
    agent_ = checker()->begin_stream(device.number);
  } else if (device_ != &device) {
    const check::Agent other = checker()->begin_stream(device.number);
    agent_.device = other.device;
    checker()->end_stream(other);
  }
  device_ = &device;
  return {.agent = agent_, .origin = &origin};
}

// The host's own stores are not seen, so it never counts as unwritten.
void record_host_memory(Range& range) {
  if (checker() == nullptr) return;
  void* memory = pointer_to(range.begin);
  log_at(memory, {.kind = Kind::kAllocate, .bytes = range.bytes, .word = UINT64_MAX});
  range.backing = {memory,
                   [kept = range.backing](void* freed) { log_at(freed, {.kind = Kind::kFree}); }};
}

void record_host_access(const Range* range, const void* pointer, size_t bytes, check::Event event) {
  if (checker() == nullptr || range == nullptr || uma_is_fabric(pointer) != 0) return;
  event.bytes = bytes;
  log_at(pointer, event);
}

void record_name(const void* memory, const std::string& name) {
  if (checker() != nullptr)
    log_at(memory, {.kind = Kind::kName, .value = checker()->add_label(name, "", 0)});
}

void record_heap(const void* memory, size_t bytes) {
  if (checker() != nullptr) log_at(memory, {.kind = Kind::kHeap, .bytes = bytes});
}

}  // namespace uma::cuda::api
