#include "compat/cuda/core/words.h"

#include <uma/access.h>

#include <cinttypes>
#include <thread>

#include "base/spin_policy.h"
#include "compat/cuda/core/long_wait.h"

namespace uma::cuda::api {
namespace {

constexpr Duration kShortestPause = 50us;
constexpr Duration kLongestPause = 10ms;

uint64_t load_word(const WordCondition& condition) {
  uint64_t wide = 0;
  uint32_t narrow = 0;
  check_access(condition.bytes == 8
                   ? uma_load_acquire_u64(static_cast<uint64_t*>(condition.word), &wide)
                   : uma_load_acquire_u32(static_cast<uint32_t*>(condition.word), &narrow));
  return wide | narrow;
}

bool holds(const WordCondition& condition, uint64_t seen) {
  // With the word at the top, 32 bits wrap around as 64 do.
  const size_t shift = 64 - 8 * condition.bytes;
  switch (condition.test) {
    case CU_STREAM_WAIT_VALUE_EQ:
      return seen == condition.value;
    case CU_STREAM_WAIT_VALUE_AND:
      return (seen & condition.value) != 0;
    case CU_STREAM_WAIT_VALUE_NOR:
      return ~(seen | condition.value) << shift != 0;
    default:
      return static_cast<int64_t>((seen - condition.value) << shift) >= 0;
  }
}

class WordWork : public Work {
 public:
  WordWork(ContextPointer where, uint64_t address, size_t bytes, uint64_t value,
           std::optional<CUstreamWaitValue_flags> test)
      : Work(std::move(where), cudaGraphNodeTypeMemset),
        address_(address),
        bytes_(bytes),
        value_(value),
        test_(test) {
    require(address % bytes == 0, "the word is not aligned");
    locate(cudaErrorInvalidValue);
  }

  void run(uint64_t /*token*/) override {
    const RangePointer range = locate(cudaErrorIllegalAddress);
    void* word = pointer_to(range->target + (address_ - range->begin));
    if (test_) {
      const uint64_t seen = await_word(
          {word, bytes_, *test_, value_, range}, *context,
          text("in a stream of device %d at %s", context->device.ordinal, what().c_str()));
      return record_host_access(range.get(), word, bytes_,
                                {.kind = check::Kind::kRead,
                                 .flags = check::kAtomic | check::kValued | check::kAcquires,
                                 .value = seen});
    }
    record_host_access(range.get(), word, bytes_,
                       {.kind = check::Kind::kWrite,
                        .flags = check::kAtomic | check::kValued | check::kReleases,
                        .value = value_});
    check_access(bytes_ == 8 ? uma_store_release_u64(static_cast<uint64_t*>(word), value_)
                             : uma_store_release_u32(static_cast<uint32_t*>(word), value_));
  }

  std::string what() const override {
    static constexpr const char* kTests[] = {">=", "==", "&", "nor"};
    if (!test_) return text("a write to %#" PRIx64, address_);
    return text("a wait for *%#" PRIx64 " %s %" PRIu64, address_, kTests[*test_], value_);
  }

 private:
  RangePointer locate(cudaError_t otherwise) const {
    RangePointer range = address_map().find(address_);
    const std::optional<ptx::Region> region = range ? context->region_of(*range) : std::nullopt;
    if (!region || region->end - address_ < bytes_ || (!test_ && !region->writable)) {
      fail(otherwise, "a stream cannot use the word at %#" PRIx64 ": %s", address_,
           context->describe(address_).c_str());
    }
    return range;
  }

  uint64_t address_;
  size_t bytes_;
  uint64_t value_;
  std::optional<CUstreamWaitValue_flags> test_;  // empty for a write
};

}  // namespace

uint64_t await_word(const WordCondition& condition, const Context& context, const std::string& what,
                    const std::function<void()>& look_up) {
  static constinit thread_local SpinPolicy spin;
  uint64_t seen = 0;
  const auto is_over = [&](TimePoint = {}) {
    return context.stopping || holds(condition, seen = load_word(condition));
  };
  if (is_over() || spin.spin(is_over)) return seen;
  LongWait note;
  for (const TimePoint start = Clock::now(); !is_over();) {
    if (condition.range && address_map().find(condition.range->begin) != condition.range)
      fail(cudaErrorIllegalAddress, "it was waiting %s, in %s, which are gone", what.c_str(),
           condition.range->name().c_str());
    if (note.is_due()) look_up();
    // Memory of a node that is gone can still be read, and will never change.
    if (note.is_due() &&
        note.say(text("%s; the word is %" PRIu64, what.c_str(), seen)) == UMA_ERROR_NO_FABRIC)
      fail(access_error(UMA_ERROR_NO_FABRIC), "it was waiting %s: %s", what.c_str(),
           uma_last_error());
    std::this_thread::sleep_for(
        std::clamp((Clock::now() - start) / 8, kShortestPause, kLongestPause));
  }
  return seen;
}

WorkPointer make_word_operation(ContextPointer context, const CUstreamBatchMemOpParams& operation) {
  const auto kind = operation.operation;
  if (kind == CU_STREAM_MEM_OP_WAIT_VALUE_32 || kind == CU_STREAM_MEM_OP_WAIT_VALUE_64) {
    const auto& wait = operation.waitValue;
    require_flags(wait.flags, CU_STREAM_WAIT_VALUE_NOR | CU_STREAM_WAIT_VALUE_FLUSH);
    const bool is_wide = kind == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    return std::make_shared<WordWork>(
        std::move(context), wait.address, is_wide ? 8 : 4, is_wide ? wait.value64 : wait.value,
        static_cast<CUstreamWaitValue_flags>(wait.flags & CU_STREAM_WAIT_VALUE_NOR));
  }
  if (kind == CU_STREAM_MEM_OP_WRITE_VALUE_32 || kind == CU_STREAM_MEM_OP_WRITE_VALUE_64) {
    const auto& write = operation.writeValue;
    require_flags(write.flags, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
    const bool is_wide = kind == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    return std::make_shared<WordWork>(std::move(context), write.address, is_wide ? 8 : 4,
                                      is_wide ? write.value64 : write.value, std::nullopt);
  }
  require(kind == CU_STREAM_MEM_OP_BARRIER || kind == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES,
          "there is no such memory operation");
  // All of a stream's work has landed when it ends.
  return make_empty_work(std::move(context));
}

}  // namespace uma::cuda::api
