// Waiting for this PE's own words to change, and testing whether they have.
#include <sched.h>
#include <uma/access.h>

#include <algorithm>
#include <random>

#include "base/clock.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

static_assert(SHMEM_CMP_EQ == UMA_EQ && SHMEM_CMP_NE == UMA_NE && SHMEM_CMP_LT == UMA_LT &&
              SHMEM_CMP_LE == UMA_LE && SHMEM_CMP_GT == UMA_GT && SHMEM_CMP_GE == UMA_GE);

// A wait for one of several words polls as uma_wait does for one.
constexpr Duration kEagerWait = 100us;
constexpr Duration kLongestNap = 2ms;

// This PE's words stay readable when its node is lost, but can never change. A wait reports that.
void require_node(const Call& call) {
  const uint32_t zero = 0;
  const uma_status status = uma_wait_u32(&zero, UMA_NE, 0, 0, nullptr);
  if (status != UMA_ERROR_TIMEOUT) call.check(status);
}

class WaitSet {
 public:
  WaitSet(const Call& call, const void* words, size_t count, const int* excluded, int compare,
          Wanted wanted)
      : call_(call),
        words_(runtime(call).local(words, call.bytes_in(count))),
        count_(count),
        excluded_(excluded),
        compare_(compare),
        wanted_(wanted) {
    if (compare < SHMEM_CMP_EQ || compare > SHMEM_CMP_GE) {
      call.fail("cmp is %d, which is none of %s_CMP_EQ, NE, LT, LE, GT and GE", compare,
                kDialect.constants);
    }
    if (count != 0 && wanted.has_each && wanted.values == nullptr) call.fail("cmp_values is null");
    // The word may be waiting for a peer's answer to one of them.
    if (const auto& puts = runtime(call).puts) puts->hurry();
  }

  // Returns the value that ended the wait if it `tells`. --check must know whether it does.
  Word wait_for(size_t index, bool tells) const {
    const auto wait = [&]<class T>(uma_status (*until)(const T*, uma_compare, T, uint64_t, T*)) {
      T seen = 0;
      call_.check(until(static_cast<const T*>(word(index)), static_cast<uma_compare>(compare_),
                        wanted(index), UMA_FOREVER, tells ? &seen : nullptr));
      return Word(seen);
    };
    if (call_.element.bytes == 2) return is_signed() ? wait(uma_wait_i16) : wait(uma_wait_u16);
    if (call_.element.bytes == 4) return is_signed() ? wait(uma_wait_i32) : wait(uma_wait_u32);
    return is_signed() ? wait(uma_wait_i64) : wait(uma_wait_u64);
  }

  void wait_for_all() const {
    for (size_t i = 0; i < count_; ++i) {
      if (includes(i)) wait_for(i, false);
    }
  }

  bool all_hold() const {
    for (size_t i = 0; i < count_; ++i) {
      if (includes(i) && !holds(i)) return false;
    }
    return true;
  }

  // It starts anywhere, so that repeated calls give every word that holds its turn.
  size_t find_any() const {
    thread_local std::minstd_rand random;
    const size_t first = random();
    for (size_t step = 0; step < count_; ++step) {
      const size_t i = (first + step) % count_;
      if (includes(i) && holds(i)) return i;
    }
    return SIZE_MAX;
  }

  size_t find_some(size_t* indices) const {
    size_t found = 0;
    for (size_t i = 0; i < count_; ++i) {
      if (includes(i) && holds(i)) (&call_.out(indices, "indices"))[found++] = i;
    }
    return found;
  }

  // Until `find` gives something other than `nothing`, which is all that an empty set can give.
  template <class Find>
  size_t poll(size_t nothing, Find find) const {
    if (count_ == 0 || (excluded_ != nullptr && std::count(excluded_, excluded_ + count_, 0) == 0))
      return nothing;
    for (const TimePoint start = Clock::now();;) {
      if (const size_t found = find(); found != nothing) return found;
      if (const Duration waited = Clock::now() - start; waited < kEagerWait) {
        sched_yield();
      } else {
        require_node(call_);
        std::this_thread::sleep_for(std::min(waited / 8, kLongestNap));
      }
    }
  }

 private:
  bool is_signed() const { return call_.element.kind == Element::kSigned; }
  bool includes(size_t index) const { return excluded_ == nullptr || excluded_[index] == 0; }
  const void* word(size_t index) const { return call_.at(words_, 1, index); }

  Word wanted(size_t index) const {
    Word value = wanted_.value;
    if (wanted_.has_each)
      std::memcpy(&value.bits, call_.at(wanted_.values, 1, index), call_.element.bytes);
    return value;
  }

  // An unsigned number that is ordered as the element is.
  uint64_t rank_of(Word value) const {
    return is_signed() ? value.bits ^ uint64_t { 1 } << (8 * call_.element.bytes - 1) : value.bits;
  }

  bool holds(size_t index) const {
    const auto order = rank_of(load_word(call_, word(index))) <=> rank_of(wanted(index));
    const bool by_comparison[] = {order == 0, order != 0,  (order < 0),
                                  order <= 0, (order > 0), order >= 0};
    return by_comparison[compare_];
  }

  const Call& call_;
  const void* words_;
  size_t count_;
  const int* excluded_;
  int compare_;
  Wanted wanted_;
};

// Tests are called in loops, and the node that would deliver the word may need this core.
size_t yield_if(const Call& call, size_t nothing, size_t result) {
  if (result != nothing) return result;
  require_node(call);
  sched_yield();
  return result;
}

}  // namespace

void wait_until(const Call& call, const void* word, int compare, Wanted wanted) {
  wait_until_all(call, word, 1, nullptr, compare, wanted);
}

int test(const Call& call, const void* word, int compare, Wanted wanted) {
  return test_all(call, word, 1, nullptr, compare, wanted);
}

void wait_until_all(const Call& call, const void* words, size_t count, const int* excluded,
                    int compare, Wanted wanted) {
  WaitSet(call, words, count, excluded, compare, wanted).wait_for_all();
}

int test_all(const Call& call, const void* words, size_t count, const int* excluded, int compare,
             Wanted wanted) {
  const bool all = WaitSet(call, words, count, excluded, compare, wanted).all_hold();
  return static_cast<int>(yield_if(call, 0, all ? 1 : 0));
}

size_t wait_until_any(const Call& call, const void* words, size_t count, const int* excluded,
                      int compare, Wanted wanted) {
  const WaitSet watched(call, words, count, excluded, compare, wanted);
  return watched.poll(SIZE_MAX, [&] { return watched.find_any(); });
}

size_t test_any(const Call& call, const void* words, size_t count, const int* excluded, int compare,
                Wanted wanted) {
  return yield_if(call, SIZE_MAX,
                  WaitSet(call, words, count, excluded, compare, wanted).find_any());
}

size_t wait_until_some(const Call& call, const void* words, size_t count, size_t* indices,
                       const int* excluded, int compare, Wanted wanted) {
  const WaitSet watched(call, words, count, excluded, compare, wanted);
  return watched.poll(0, [&] { return watched.find_some(indices); });
}

size_t test_some(const Call& call, const void* words, size_t count, size_t* indices,
                 const int* excluded, int compare, Wanted wanted) {
  return yield_if(call, 0,
                  WaitSet(call, words, count, excluded, compare, wanted).find_some(indices));
}

uint64_t signal_fetch(const Call& call, const uint64_t* signal) {
  if (const auto& puts = runtime(call).puts) puts->hurry();
  return load_word(call, runtime(call).local(signal, sizeof *signal));
}

uint64_t signal_wait_until(const Call& call, const uint64_t* signal, int compare, uint64_t value) {
  return WaitSet(call, signal, 1, nullptr, compare, value).wait_for(0, true);
}

}  // namespace uma::shmem
