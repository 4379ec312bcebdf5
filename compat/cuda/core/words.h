// Waiting for a word of memory, and writing one, in stream order.
#pragma once

#include <functional>

#include "compat/cuda/core/work_queue.h"

namespace uma::cuda::api {

struct WordCondition {
  void* word;  // libuma's pointer
  size_t bytes;
  CUstreamWaitValue_flags test;
  uint64_t value;
  RangePointer range{};  // if the program can free the word
};

// Polls, ever more slowly, until it holds or the context is stopping. `what` follows "rank 3
// waits". A long wait calls `look_up` now and then. Returns what it last found.
uint64_t await_word(
    const WordCondition& condition, const Context& context, const std::string& what,
    const std::function<void()>& look_up = [] {});

WorkPointer make_word_operation(ContextPointer context, const CUstreamBatchMemOpParams& operation);

}  // namespace uma::cuda::api
