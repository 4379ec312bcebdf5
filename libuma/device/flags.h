// Words that threads and ranks synchronize on.
#pragma once

#include <uma/access.h>

#include <compare>
#include <functional>
#include <utility>

#include "libuma/device/process.h"

namespace uma::lib {

uma_status store_release(Process& process, void* word, const void* value, size_t bytes);
uma_status load_acquire(Process& process, const void* word, void* value, size_t bytes);

// What a wait is for. `order` compares the word that was last seen with the wanted value.
struct Condition {
  uma_compare compare;
  std::function<std::strong_ordering()> order;
  std::function<std::string()> wanted;
  std::function<std::string()> seen;
  Predicate predicate{};
};

// For unsigned words.
Predicate predicate_of(uma_compare compare, uint64_t bound);

// Reads the word into `seen` until the condition holds, and then acquires.
uma_status wait_until(Process& process, const void* word, void* seen, size_t bytes,
                      const Condition& condition, uint64_t timeout_ns);

// `seen` may be null.
template <class Word>
uma_status wait_for_word(Process& process, const Word* word, uma_compare compare, Word value,
                         uint64_t timeout_ns, std::type_identity_t<Word*> seen) {
  Word last{};
  const Condition condition{
      compare, [&] { return last <=> value; }, [&] { return std::to_string(value); },
      [&] { return std::to_string(last); },
      seen == nullptr && std::cmp_greater_equal(value, 0) ? predicate_of(compare, value)
                                                          : Predicate{}};
  const uma_status status = wait_until(process, word, &last, sizeof last, condition, timeout_ns);
  if (seen != nullptr && (status == UMA_OK || status == UMA_ERROR_TIMEOUT)) *seen = last;
  return status;
}

}  // namespace uma::lib
