#include "libuma/support/file_holder.h"

#include <linux/close_range.h>

#include <algorithm>

#include "libuma/support/kept_fd.h"
#include "libuma/support/lock.h"

namespace uma::lib {

bool FileHolder::is_available() { return close_range_directly(~0U, ~0U, 0) == 0; }

FileHolder::FileHolder(std::vector<int> numbers) {
  std::erase_if(numbers, [](int number) { return number < 0; });
  std::ranges::sort(numbers);
  const SignalsBlocked blocked;
  thread_ = std::thread([this, numbers = std::move(numbers)] { hold(numbers); });
  await_end_of(kStarting);
}

FileHolder::~FileHolder() {
  enter(kEnding);
  thread_.join();
}

// Record locks belong to a table, so closing the copies of the program's files releases none.
void FileHolder::hold(const std::vector<int>& numbers) {
  pthread_setname_np(pthread_self(), "uma-files");
  const bool has_own_table =
      !numbers.empty() && close_range_directly(numbers.back() + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
  for (int first = 0; const int number : numbers) {
    if (has_own_table && first < number) close_range_directly(first, number - 1, 0);
    first = number + 1;
  }
  enter(kHolding);
  await_end_of(kHolding);
  // The kernel would close them only after join() has returned.
  if (has_own_table) close_range_directly(0, ~0U, 0);
}

void FileHolder::enter(Stage stage) {
  stage_ = stage;
  futex_wake(stage_);
}

void FileHolder::await_end_of(Stage stage) {
  while (stage_ == stage) futex_wait(stage_, stage, 1h);
}

}  // namespace uma::lib
