// Reserves the window and changes what backs it. No part of it ever reads as zeros by accident.
#include "libuma/window/window.h"

#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <tuple>

#include "base/bytes.h"
#include "libuma/support/error.h"
#include "libuma/window/backend.h"
#include "libuma/window/hidden.h"
#include "libuma/window/pages.h"

extern "C" [[gnu::weak]] void __tsan_init();

namespace uma::lib {
namespace {

constexpr int kEmptyFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
// valgrind keeps a table entry for every 64 KiB of a mapping, touched or not.
constexpr size_t kMaxValgrindBytes = size_t{64} << 30;
// Each separate range costs two of the process's 65,530 mappings. Later ones stay PROT_NONE.
constexpr unsigned kMaxSeparateRemoteRanges = 4096;
constexpr const char* kSmallWindowAdvice =
    "give the fabric a smaller window, as with --window 16GiB@0x800000000";

constinit Backend backend;
constinit std::atomic<uint64_t> generation{0};
constinit std::atomic<unsigned> separate_remote_ranges{0};
constinit std::atomic<uint64_t> last_remote_end{0};
// On a page that the kernel clears in a child, however it was forked.
constinit std::atomic<bool>* is_owner = nullptr;

void* window_pointer() { return reinterpret_cast<void*>(window_begin.load()); }
size_t window_bytes() { return window_end - window_begin; }

// A child would lose the userfaultfd registration and read zeros, so it inherits nothing. A core
// dump would walk terabytes. Every part has the same advice, which also lets neighbours merge.
void seclude(void* pointer, size_t bytes) {
  madvise(pointer, bytes, MADV_DONTFORK);
  madvise(pointer, bytes, MADV_DONTDUMP);
}

bool map_empty(void* pointer, size_t bytes, int placement) {
  void* got = mmap(pointer, bytes, PROT_NONE, kEmptyFlags | placement, -1, 0);
  if (got == pointer) {
    seclude(pointer, bytes);
    return true;
  }
  if (got != MAP_FAILED) {  // MAP_FIXED_NOREPLACE was taken as a hint
    munmap(got, bytes);
    errno = EEXIST;
  }
  return false;
}

void close_backend() {
  backend.userfaultfd.close();
  backend = {};
  forget_pages();
}

// Fills the hole, so that the child's own mappings cannot turn up under fabric pointers.
void after_fork_in_child() {
  if (window_end == 0) return;
  is_owner->store(false);
  close_backend();
  map_empty(window_pointer(), window_bytes(), MAP_FIXED);
}

uma_status watch_for_forks() {
  if (is_owner != nullptr) return UMA_OK;
  void* page = mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, kEmptyFlags, -1, 0);
  if (page == MAP_FAILED) return fail(UMA_ERROR_OUT_OF_MEMORY, "cannot map one page of memory");
  madvise(page, kPageBytes, MADV_WIPEONFORK);
  is_owner = new (page) std::atomic<bool>;
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
  return UMA_OK;
}

void describe_collision(uint64_t begin, uint64_t end, char* text, size_t capacity) {
  std::snprintf(text, capacity, "another mapping");
  FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return;
  char* line = nullptr;
  for (size_t size = 0; getline(&line, &size, maps) > 0;) {
    uint64_t first = 0, last = 0;
    char name[128] = "anonymous memory";
    std::sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %*s %*s %127[^\n]", &first, &last, name);
    if (first >= end || last <= begin) continue;
    std::snprintf(text, capacity, "%s at %#" PRIx64 "-%#" PRIx64, name, first, last);
    break;
  }
  std::free(line);
  std::fclose(maps);
}

uma_status refuse_window(VirtualAddress base, size_t bytes, const char* cause, const char* advice) {
  return fail(UMA_ERROR_SYSTEM,
              "cannot reserve the address window %#" PRIx64 "-%#" PRIx64 ": %s; %s", base.value,
              base.value + bytes, cause, advice);
}

uma_status explain_failure(VirtualAddress base, size_t bytes, int error) {
  if (__tsan_init != nullptr) {
    return refuse_window(base, bytes, "ThreadSanitizer keeps those addresses", kSmallWindowAdvice);
  }
  char cause[256];
  if (error == EEXIST) {
    char other[200];
    describe_collision(base.value, base.value + bytes, other, sizeof other);
    std::snprintf(cause, sizeof cause, "it collides with %s", other);
    return refuse_window(base, bytes, cause, "give the fabric a window elsewhere");
  }
  rlimit limit{};
  if (error == ENOMEM && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    std::snprintf(cause, sizeof cause, "ulimit -v allows %ju MiB of addresses",
                  static_cast<uintmax_t>(limit.rlim_cur >> 20));
    return refuse_window(base, bytes, cause, "raise it, or give the fabric a smaller window");
  }
  return refuse_window(base, bytes, std::strerror(error), kSmallWindowAdvice);
}

}  // namespace

uma_status reserve_window(VirtualAddress base, size_t bytes) {
  release_window();
  if (base.value == 0 || bytes == 0 || (base.value | bytes) % kPageBytes != 0) {
    return refuse_window(base, bytes, "it is not whole pages", "correct the fabric's window");
  }
  if (bytes > kMaxValgrindBytes && under_valgrind()) {
    return refuse_window(base, bytes, "valgrind would run out of memory", kSmallWindowAdvice);
  }
  UMA_TRY(watch_for_forks());
  UMA_TRY(open_backend(backend));
  if (!map_empty(base.pointer(), bytes, MAP_FIXED_NOREPLACE)) {
    const int error = errno;
    close_backend();
    return explain_failure(base, bytes, error);
  }
  is_owner->store(true);
  separate_remote_ranges = 0;
  window_begin = base.value;
  window_end = base.value + bytes;
  return UMA_OK;
}

bool extend_window(VirtualAddress end) {
  const VirtualAddress now{window_end};
  if (end > now && !map_empty(now.pointer(), end - now, MAP_FIXED_NOREPLACE)) return false;
  window_end = std::max(now, end).value;
  return true;
}

void release_window() {
  if (window_end == 0) return;
  const size_t bytes = window_bytes();
  window_end = 0;
  munmap(window_pointer(), bytes);
  window_begin = 0;
  close_backend();
}

uma_status map_native(VirtualAddress address, size_t bytes, int fd, uint64_t offset,
                      bool writable) {
  ++generation;
  const void* got = mmap(address.pointer(), bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ,
                         MAP_SHARED | MAP_FIXED, fd, static_cast<off_t>(offset));
  const int error = errno;
  ++generation;
  if (got != MAP_FAILED) {
    seclude(address.pointer(), bytes);
    return UMA_OK;
  }
  map_empty(address.pointer(), bytes, MAP_FIXED_NOREPLACE);  // a failed mmap may leave a hole
  if (error == ENOMEM) {
    return fail(UMA_ERROR_LIMIT,
                "cannot map %#" PRIx64 ": the process has too many mappings (vm.max_map_count)",
                address.value);
  }
  return fail(UMA_ERROR_SYSTEM, "cannot map %#" PRIx64 ": %s", address.value,
              strerrordesc_np(error));
}

// With an old size of 0, mremap makes a second mapping of shared pages.
uma_status map_again(VirtualAddress from, VirtualAddress to, size_t bytes) {
  ++generation;
  const void* got = mremap(from.pointer(), 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to.pointer());
  const int error = errno;
  ++generation;
  if (got != MAP_FAILED) return UMA_OK;
  map_empty(to.pointer(), bytes, MAP_FIXED_NOREPLACE);
  return fail(error == ENOMEM ? UMA_ERROR_LIMIT : UMA_ERROR_SYSTEM, "cannot map %#" PRIx64 ": %s",
              to.value, strerrordesc_np(error));
}

// Access comes only after registration. It is read-only: a writable range would be charged to the
// commit limit, and stop merging with its neighbours once written. A store traps as SIGSEGV.
void map_remote(VirtualAddress address, size_t bytes) {
  if (!backend.userfaultfd || separate_remote_ranges >= kMaxSeparateRemoteRanges) return;
  if (last_remote_end.exchange(address.value + bytes) != address.value) ++separate_remote_ranges;
  uffdio_register range{.range = {address.value, bytes}, .mode = UFFDIO_REGISTER_MODE_MISSING};
  if (ioctl(backend.userfaultfd.get(), UFFDIO_REGISTER, &range) == 0) {
    discard_pages(address, bytes);
    mprotect(address.pointer(), bytes, PROT_READ);
  }
}

bool unmap(VirtualAddress address, size_t bytes) {
  if (hidden_offset != 0) unmap_hidden(address, bytes);
  ++generation;
  bool closed = map_empty(address.pointer(), bytes, MAP_FIXED);
  if (!closed) {
    // At the limit on mappings, mmap fails even where it would lower their number.
    closed = mprotect(address.pointer(), bytes, PROT_NONE) == 0;
    if (munmap(address.pointer(), bytes) == 0) {
      closed = true;
      map_empty(address.pointer(), bytes, MAP_FIXED_NOREPLACE);
    }
  }
  ++generation;
  return closed;
}

void free_page_tables(VirtualAddress address, size_t bytes, VirtualAddress gap_begin,
                      VirtualAddress gap_end) {
  constexpr uint64_t kTableSpan = 2 * kMiB;
  constexpr uint64_t kDirectorySpan = kGiB;
  const uint64_t begin = round_up(
      std::max({round_down(address.value, kDirectorySpan), gap_begin.value, window_begin.load()}),
      kTableSpan);
  const uint64_t end = round_down(
      std::min({round_up(address.value + bytes, kDirectorySpan), gap_end.value, window_end.load()}),
      kTableSpan);
  if (begin < end) std::ignore = unmap({begin}, end - begin);  // it has no access in any case
}

// A debugger's access ignores protection, but not userfaultfd.
bool open_to_debugger(VirtualAddress page) {
  return map_empty(page.pointer(), kPageBytes, MAP_FIXED);
}

uint64_t mapping_generation() { return generation; }

bool in_forked_child() {
  return window_end.load(std::memory_order_acquire) != 0 &&
         !is_owner->load(std::memory_order_relaxed);
}

const Backend& current_backend() { return backend; }

}  // namespace uma::lib
