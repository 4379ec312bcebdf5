// A copy that a group's threads share, and that is complete once they have waited for it.
#pragma once

#include "../cooperative_groups.h"
#include "../cuda_pipeline_primitives.h"

#if defined(__CUDA__) && defined(__clang__)
namespace cooperative_groups {

template <class Group, class Element, class Size>
UMA_CUDA_GROUP void memcpy_async(const Group& group, Element* destination, const Element* source,
                                 const Size& size) {
  char* to = (char*)destination;
  const char* from = (const char*)source;
  const size_t bytes = size;
  const size_t low_bits = uintptr_t(to) | uintptr_t(from) | bytes | 16;
  const size_t unit = low_bits & -low_bits;
  if (unit >= 4 && __isShared(to) && __isGlobal(from)) {
    for (size_t at = group.thread_rank() * unit; at < bytes; at += group.size() * unit) {
      __pipeline_memcpy_async(to + at, from + at, unit);
    }
  } else {
    for (size_t at = group.thread_rank(); at < bytes; at += group.size()) to[at] = from[at];
  }
  __pipeline_commit();
}

// These two sizes are in elements, and the smaller counts.
template <class Group, class Element, class Room, class Count>
UMA_CUDA_GROUP void memcpy_async(const Group& group, Element* destination, const Room& room,
                                 const Element* source, const Count& count) {
  memcpy_async(group, destination, source, min(size_t(room), size_t(count)) * sizeof(Element));
}

template <unsigned kCopies, class Group>
UMA_CUDA_GROUP void wait_prior(const Group& group) {
  __pipeline_wait_prior(kCopies);
  group.sync();
}

template <class Group>
UMA_CUDA_GROUP void wait(const Group& group) {
  wait_prior<0>(group);
}

}  // namespace cooperative_groups
#endif
