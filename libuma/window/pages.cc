#include "libuma/window/pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstring>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>

#include "base/failure.h"
#include "libuma/support/error.h"
#include "libuma/support/lock.h"
#include "libuma/window/backend.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

// Of the 65,530 mappings that Linux allows, native memory may take 32,000 and remote ranges 8,192.
// A registered range takes up to two; later ones use the file.
constexpr int kMaxRegisteredRanges = 2048;
constexpr int kMaxFileMappings = 12000;

uma_status refuse(const char* verb, VirtualAddress address, int error) {
  return fail(error == ENOMEM || error == ENOSPC ? UMA_ERROR_OUT_OF_MEMORY : UMA_ERROR_SYSTEM,
              "cannot %s the page at %#" PRIx64 ": %s", verb, address.value,
              strerrordesc_np(error));
}

// The pages that are mapped from the file, in which each lies at its offset in the window.
class FilePages {
 public:
  bool any() const { return mappings_.load(std::memory_order_relaxed) != 0; }
  bool crowded() const { return mappings_.load(std::memory_order_relaxed) > kMaxFileMappings; }

  uma_status fill(VirtualAddress address, const void* data, size_t bytes, Protection protection) {
    UMA_TRY(prepare(address, bytes));
    for (size_t done = 0; done < bytes;) {
      const long written = syscall(SYS_pwrite64, file_.get(), static_cast<const char*>(data) + done,
                                   bytes - done, offset_of(address) + done);
      if (written < 0) return refuse("fill", address, errno);
      done += static_cast<size_t>(written);
    }
    UMA_TRY(map_native(address, bytes, file_.get(), offset_of(address),
                       protection == Protection::kWrite));
    note(address, bytes, static_cast<uint8_t>(protection));
    return UMA_OK;
  }

  uma_status protect(VirtualAddress address, size_t bytes, Protection protection) {
    const int access = protection == Protection::kWrite ? PROT_READ | PROT_WRITE : PROT_READ;
    if (mprotect(address.pointer(), bytes, access) != 0) {
      if (errno != ENOMEM || protection != Protection::kRead)
        return refuse("protect", address, errno);
      // A whole mapping can be changed without a split.
      constexpr auto kWritable = static_cast<uint8_t>(Protection::kWrite);
      while (state_at(address + bytes) == kWritable) bytes += kPageBytes;
      for (; state_at({address.value - kPageBytes}) == kWritable; bytes += kPageBytes)
        address.value -= kPageBytes;
      if (mprotect(address.pointer(), bytes, access) != 0) return refuse("protect", address, errno);
    }
    note(address, bytes, static_cast<uint8_t>(protection));
    return UMA_OK;
  }

  // A hole under a page that is still readable would read as zeros.
  bool drop(VirtualAddress address, size_t bytes) {
    if (mprotect(address.pointer(), bytes, PROT_NONE) != 0 || !unmap(address, bytes)) return false;
    // fallocate() is a cancellation point.
    syscall(SYS_fallocate, file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            offset_of(address), bytes);
    note(address, bytes, 0);
    return true;
  }

  // Calls `visit(start, bytes, in_file)` for each longest run of one kind, until it fails.
  template <class NodeExchange>
  uma_status for_each_run(VirtualAddress address, size_t bytes, NodeExchange visit) {
    if (!any()) return visit(address, bytes, false);
    for (size_t done = 0, run = 0; done < bytes; done += run) {
      const bool in_file = state_at(address + done) != 0;
      run = kPageBytes;
      while (done + run < bytes && (state_at(address + (done + run)) != 0) == in_file)
        run += kPageBytes;
      UMA_TRY(visit(address + done, run, in_file));
    }
    return UMA_OK;
  }

  // Frees the states of a range that is out of use.
  void trim(VirtualAddress address, size_t bytes) {
    constexpr uint64_t kCovered = kPageBytes * kPageBytes;  // by one page of states
    for (uint64_t at = (address.value + kCovered - 1) / kCovered * kCovered;
         at + kCovered <= address.value + bytes; at += kCovered) {
      if (uint8_t* state = find({at})) madvise(state, kPageBytes, MADV_DONTNEED);
    }
  }

  void clear() {
    file_.close();
    mappings_ = 0;
    if (leaves_ == nullptr) return;
    for (uint8_t* leaf : *leaves_) {
      if (leaf != nullptr) munmap(leaf, kLeafPages);
    }
    munmap(std::exchange(leaves_, nullptr), sizeof(Leaves));
  }

 private:
  // A byte for each page, 0 or its Protection, in sparse leaves that cover all user addresses.
  static constexpr uint64_t kLeafPages = uint64_t{1} << 21;
  static constexpr uint64_t kLeafSpan = kLeafPages * kPageBytes;
  using Leaves = std::array<uint8_t*, (uint64_t{1} << 47) / kLeafSpan>;

  static uint64_t offset_of(VirtualAddress address) { return address.value - window_begin; }

  template <class T>
  static bool allocate(T*& memory, size_t bytes) {
    if (memory != nullptr) return true;
    void* got = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (got != MAP_FAILED) memory = static_cast<T*>(got);
    return memory != nullptr;
  }

  uma_status prepare(VirtualAddress address, size_t bytes) {
    if (!file_) {
      file_ = KeptDescriptor(Fd(memfd_create("uma-pages", MFD_CLOEXEC)));
      if (!file_) return refuse("make a file for", address, errno);
    }
    // A write beyond the limit would kill the process.
    if (rlimit limit{};
        getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset_of(address) + bytes > limit.rlim_cur) {
      return fail(UMA_ERROR_LIMIT, "ulimit -f is too low for cached or managed memory; raise it");
    }
    bool made = allocate(leaves_, sizeof(Leaves));
    const uint64_t last = (address.value + bytes - 1) / kLeafSpan;
    for (uint64_t leaf = address.value / kLeafSpan; made && leaf <= last; ++leaf)
      made = allocate(leaves_->at(leaf), kLeafPages);
    return made ? UMA_OK : refuse("fill", address, ENOMEM);
  }

  uint8_t* find(VirtualAddress address) const {
    if (leaves_ == nullptr || address.value / kLeafSpan >= leaves_->size()) return nullptr;
    uint8_t* leaf = (*leaves_)[address.value / kLeafSpan];
    return leaf != nullptr ? leaf + address.value / kPageBytes % kLeafPages : nullptr;
  }

  uint8_t state_at(VirtualAddress address) const {
    const uint8_t* state = find(address);
    return state != nullptr ? *state : 0;
  }

  // The kernel merges neighbours with one state, so each change of state is one more mapping.
  int changes_in(VirtualAddress address, size_t bytes) const {
    int changes = 0;
    for (uint64_t at = address.value; at <= address.value + bytes; at += kPageBytes)
      changes += state_at({at - kPageBytes}) != state_at({at});
    return changes;
  }

  void note(VirtualAddress address, size_t bytes, uint8_t state) {
    const int before = changes_in(address, bytes);
    for (size_t done = 0; done < bytes; done += kPageBytes) *find(address + done) = state;
    mappings_ += changes_in(address, bytes) - before;
  }

  KeptDescriptor file_;
  Leaves* leaves_ = nullptr;
  std::atomic<int> mappings_{0};
};

constinit Lock file_lock;
constinit FilePages file_pages;
constinit std::atomic<int> registered_ranges{0};

const KeptDescriptor& userfaultfd() { return current_backend().userfaultfd; }

// Returns 0 or an errno, which is ENOENT if the range is not registered.
int copy_in(VirtualAddress address, const void* data, size_t bytes, Protection protection) {
  uffdio_copy copy{.dst = address.value,
                   .src = VirtualAddress::of(data).value,
                   .len = bytes,
                   .mode = UFFDIO_COPY_MODE_DONTWAKE |
                           (protection == Protection::kRead ? UFFDIO_COPY_MODE_WP : 0)};
  while (ioctl(userfaultfd().get(), UFFDIO_COPY, &copy) != 0) {
    if (errno != EAGAIN) return errno;
    const auto done = static_cast<uint64_t>(std::max<int64_t>(copy.copy, 0));
    copy = {
        .dst = copy.dst + done, .src = copy.src + done, .len = copy.len - done, .mode = copy.mode};
  }
  return 0;
}

uma_status protect_registered(VirtualAddress address, size_t bytes, Protection protection) {
  uffdio_writeprotect change{.range = {address.value, bytes},
                             .mode = protection == Protection::kRead
                                         ? UFFDIO_WRITEPROTECT_MODE_WP
                                         : UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  while (ioctl(userfaultfd().get(), UFFDIO_WRITEPROTECT, &change) != 0) {
    if (errno != EAGAIN) return refuse("protect", address, errno);
  }
  return UMA_OK;
}

}  // namespace

void discard_pages(VirtualAddress address, size_t bytes) {
  if (madvise(address.pointer(), bytes, MADV_DONTNEED) == 0) return;
  // The program has locked its memory.
  munlock(address.pointer(), bytes);
  madvise(address.pointer(), bytes, MADV_DONTNEED);
}

// Access comes only after registration, so that no page ever reads as zeros.
bool open_pages(VirtualAddress address, size_t bytes) {
  if (!userfaultfd() || registered_ranges >= kMaxRegisteredRanges) return false;
  uffdio_register range{.range = {address.value, bytes},
                        .mode = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP};
  if (ioctl(userfaultfd().get(), UFFDIO_REGISTER, &range) != 0) return false;
  discard_pages(address, bytes);
  if (mprotect(address.pointer(), bytes, PROT_READ | PROT_WRITE) != 0) {
    std::ignore = unmap(address, bytes);  // it has no access in any case
    return false;
  }
  ++registered_ranges;
  return true;
}

void close_pages(VirtualAddress address, size_t bytes, bool opened) {
  if (opened) {
    --registered_ranges;
    return;
  }
  const bool dropped = drop_pages(address, bytes);
  UMA_ASSERT(dropped);
  const std::lock_guard lock(file_lock);
  file_pages.trim(address, bytes);
}

uma_status fill_pages(VirtualAddress address, const void* data, size_t bytes,
                      Protection protection) {
  const int error = userfaultfd() ? copy_in(address, data, bytes, protection) : ENOENT;
  if (error == 0) return UMA_OK;
  if (error != ENOENT) {
    madvise(address.pointer(), bytes, MADV_DONTNEED);
    return refuse("fill", address, error);
  }
  const std::lock_guard lock(file_lock);
  return file_pages.fill(address, data, bytes, protection);
}

uma_status protect_pages(VirtualAddress address, size_t bytes, Protection protection) {
  const std::lock_guard lock(file_lock);
  return file_pages.for_each_run(address, bytes, [&](VirtualAddress start, size_t run, bool filed) {
    return filed ? file_pages.protect(start, run, protection)
                 : protect_registered(start, run, protection);
  });
}

bool drop_pages(VirtualAddress address, size_t bytes) {
  const std::lock_guard lock(file_lock);
  const auto drop = [](VirtualAddress start, size_t run, bool filed) {
    if (filed) return file_pages.drop(start, run) ? UMA_OK : UMA_ERROR_LIMIT;
    discard_pages(start, run);
    return UMA_OK;
  };
  return file_pages.for_each_run(address, bytes, drop) == UMA_OK;
}

bool pages_are_crowded() { return file_pages.crowded(); }

void forget_pages() {
  new (&file_lock) Lock;  // in a child, its holder does not exist
  file_pages.clear();
  registered_ranges = 0;
}

}  // namespace uma::lib
