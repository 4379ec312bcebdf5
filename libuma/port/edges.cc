#include "libuma/port/edges.h"

extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);

namespace uma::lib {
namespace {

void note_edge(Observer& observer, check::Kind kind, const void* key, unsigned flags) {
  if (!observer.logs_accesses()) return;
  observer.note(
      {.kind = kind, .space = check::Space::kHost, .flags = flags, .address = check::key_of(key)});
}

}  // namespace

void signal_edge(Observer& observer, const void* key, unsigned flags) {
  note_edge(observer, check::Kind::kSignal, key, flags);
  if (__tsan_release != nullptr) __tsan_release(const_cast<void*>(key));
}

void observe_edge(Observer& observer, const void* key, unsigned flags) {
  if (__tsan_acquire != nullptr) __tsan_acquire(const_cast<void*>(key));
  note_edge(observer, check::Kind::kObserve, key, flags);
}

}  // namespace uma::lib
