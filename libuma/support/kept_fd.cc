#include "libuma/support/kept_fd.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <new>
#include <span>

#include "base/arch/system_call.h"
#include "libuma/support/lock.h"

namespace uma::lib {

struct KeptEntry {
  bool is_taken = false;
  bool is_marked = false;
  std::atomic<int> number{0};  // 0 for none
  std::atomic<unsigned> uses{0};
};

namespace {

// A file for each private managed allocation, a slab for each GPU, and a few more.
constexpr size_t kMaxKept = 4096 + 512;
// Above what a program opens first, and low enough for the table to stay small.
constexpr rlim_t kLowestKept = 512;
// The signal for O_ASYNC, which none of the files has. Unlike an inode, it tells eventfds apart.
constexpr int kMark = 61;

constinit struct {
  Lock lock;
  std::atomic<pid_t> owner{0};
  std::atomic<size_t> count{0};  // none from here on has been taken
  std::array<KeptEntry, kMaxKept> entries{};
} kept;

std::span<KeptEntry> kept_entries() { return std::span(kept.entries).first(kept.count); }

// The system calls are bare: libc's are wrapped, and are cancellation points.
int control(int number, int command, long argument = 0) {
  return static_cast<int>(syscall(SYS_fcntl, number, command, argument));
}

bool is_intact(const KeptEntry& entry, int number) {
  const int saved_errno = errno;
  const bool intact = number != 0 && (!entry.is_marked || control(number, F_GETSIG) == kMark);
  errno = saved_errno;
  return intact;
}

// An entry that still names the new number has lost its file to a raw close.
void disown(int number) {
  for (KeptEntry& entry : kept_entries()) {
    if (entry.number == number) entry.number = 0;
  }
}

int copy_upward(int number) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto lowest = std::clamp<rlim_t>(limit.rlim_cur / 2, STDERR_FILENO + 1, kLowestKept);
  const int copy = control(number, F_DUPFD_CLOEXEC, static_cast<long>(lowest));
  return copy >= 0 ? copy : control(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

KeptEntry* find_kept(int number) {
  for (KeptEntry& entry : kept_entries()) {
    if (entry.number == number && is_intact(entry, number)) return &entry;
  }
  return nullptr;
}

// Registered early, it runs before the handlers that close the parent's descriptors.
[[gnu::constructor(101)]] void keep_across_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    new (&kept.lock) Lock;
    kept.owner = getpid();
    for (KeptEntry& entry : kept_entries()) entry.uses = 0;
  });
}

}  // namespace

KeptDescriptor::Use::~Use() noexcept(false) {
  if (entry_ != nullptr) --entry_->uses;
}

KeptDescriptor::KeptDescriptor(Fd fd) {
  if (!fd) return;
  const Exclusive exclusive(kept.lock);
  const auto free = std::ranges::find(kept.entries, false, &KeptEntry::is_taken);
  if (free == kept.entries.end()) {
    errno = EMFILE;
    return;
  }
  if (const int copy = copy_upward(fd.get()); copy >= 0) fd.reset(copy);
  if (fd.get() <= STDERR_FILENO) return;
  disown(fd.get());
  kept.owner = getpid();
  kept.count = std::max<size_t>(kept.count, free - kept.entries.begin() + 1);
  entry_ = &*free;
  entry_->is_taken = true;
  entry_->is_marked = control(fd.get(), F_SETSIG, kMark) == 0;
  entry_->number = fd.release();
}

int KeptDescriptor::get(Use&& use) const {
  if (entry_ == nullptr) return -1;
  use.entry_ = entry_;
  ++entry_->uses;
  const int number = entry_->number;
  return is_intact(*entry_, number) ? number : -1;
}

void KeptDescriptor::close() {
  if (entry_ == nullptr) return;
  const Exclusive exclusive(kept.lock);
  const int number = entry_->number.exchange(0);
  const Fd closing(is_intact(*entry_, number) ? number : -1);
  std::exchange(entry_, nullptr)->is_taken = false;
}

bool is_kept(int number) { return find_kept(number) != nullptr; }

bool owns_kept_descriptors() { return kept.owner == getpid(); }

bool vacate(int number) {
  const Exclusive exclusive(kept.lock);
  KeptEntry* entry = find_kept(number);
  if (entry == nullptr) return true;
  const int copy = copy_upward(number);
  if (copy < 0) return false;
  disown(copy);
  entry->number = copy;
  while (entry->uses != 0) sched_yield();
  return true;
}

int close_range_directly(unsigned first, unsigned last, int flags) {
  return static_cast<int>(arch::system_call(SYS_close_range, first, last, flags, 0, 0, 0));
}

int next_kept(unsigned first) {
  int lowest = -1;
  for (const KeptEntry& entry : kept_entries()) {
    const int number = entry.number;
    if (static_cast<unsigned>(number) >= first && (lowest < 0 || number < lowest) &&
        is_intact(entry, number)) {
      lowest = number;
    }
  }
  return lowest;
}

}  // namespace uma::lib
