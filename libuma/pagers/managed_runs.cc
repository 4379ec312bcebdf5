#include "libuma/pagers/managed_runs.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <tuple>

#include "libuma/support/error.h"
#include "libuma/window/window.h"

namespace uma::lib::managed {
namespace {

// Each change adds at most two of the 65,530 mappings that Linux allows, but the kernel merges most
// again. So they are counted now and then, and all runs are dropped when there are too many. The
// node still has the blocks, and a fault maps them again.
constexpr unsigned kChangesPerCount = 4096;
constexpr size_t kMostMappings = 48000;

// Raw calls, since libuma wraps the others. SIZE_MAX if they cannot be counted.
size_t count_mappings() {
  const Fd maps(
      static_cast<int>(syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC)));
  if (!maps) return SIZE_MAX;
  std::array<char, 2048> text;
  size_t lines = 0;
  for (long size = 0; (size = syscall(SYS_read, maps.get(), text.data(), text.size())) > 0;) {
    lines += std::count(text.begin(), text.begin() + size, '\n');
  }
  return lines;
}

bool unmap_whole(const Entry& entry) {
  return unmap(entry.extent.base, entry.extent.end() - entry.extent.base);
}

}  // namespace

bool Runs::maybe_withdrawn(const Range& range, uint64_t since) const {
  const uint64_t now = withdrawals_.load();
  if (now - since > last_withdrawn_.size()) return true;
  for (uint64_t i = since; i < now; ++i) {
    const Range& other = last_withdrawn_[i % last_withdrawn_.size()];
    if (other.start < range.start + range.bytes && range.start < other.start + other.bytes) {
      return true;
    }
  }
  return false;
}

uma_status Runs::map(const Entry& entry, const coherence::Run& run, uint64_t withdrawals) {
  const Range range{entry.extent.base + run.offset, run.bytes};
  const bool writable = run.right == coherence::Right::kWrite;
  {
    const Exclusive exclusive(lock_);
    if (lost_ || !space_.is_open(entry) || maybe_withdrawn(range, withdrawals)) return UMA_OK;
    note_change();
    const auto try_map = [&] {
      if (!entries_.put(entry))
        return fail(UMA_ERROR_OUT_OF_MEMORY, "this process is out of memory");
      return map_native(range.start, range.bytes, files_[run.file].get(), run.file_offset,
                        writable);
    };
    if (const uma_status status = try_map(); status == UMA_ERROR_LIMIT) {
      unmap_all();
      UMA_TRY(try_map());
    } else if (status != UMA_OK) {
      return status;
    }
  }
  // One call for what would be a page fault each. It does nothing if the run has gone meanwhile.
  if (run.streams != 0) {
    madvise(range.start.pointer(), range.bytes,
            writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
  }
  return UMA_OK;
}

void Runs::forget(const Entry& entry) {
  const std::lock_guard lock(lock_);
  if (!unmap_whole(entry)) unmap_all();
  entries_.erase(entry.extent.base);
}

uma_status Runs::obey(const program::Notice& notice, Fd file) {
  const std::lock_guard lock(lock_);
  const program::Extent& extent = notice.extent;
  if (notice.kind != coherence::kUnmapNotice) {
    KeptFd& kept = files_.at(extent.bytes);
    open_files_ -= kept ? 1 : 0;
    if (notice.kind == coherence::kCloseNotice || !kept) kept = KeptFd(std::move(file));
    open_files_ += kept ? 1 : 0;
    return kept || notice.kind == coherence::kCloseNotice ? UMA_OK : UMA_ERROR_SYSTEM;
  }
  const Range range{extent.base + extent.address.value, extent.bytes};
  last_withdrawn_[withdrawals_.fetch_add(1) % last_withdrawn_.size()] = range;
  Entry entry{};
  if (entries_.floor(extent.base, entry) && entry.extent.base == extent.base) {
    note_change();
    // At the limit on mappings, the middle of one cannot be changed.
    if (mprotect(range.start.pointer(), range.bytes, PROT_NONE) != 0 ||
        !unmap(range.start, range.bytes))
      unmap_all();
  }
  return UMA_OK;
}

void Runs::lose_node() {
  const std::lock_guard lock(lock_);
  lost_ = true;
  unmap_all();
}

void Runs::note_change() {
  if (++changes_ % kChangesPerCount == 0 && count_mappings() > kMostMappings) unmap_all();
}

// It goes upward, so no run shares a mapping with one below, and each can be unmapped.
void Runs::unmap_all() {
  for (Entry entry{}; entries_.ceiling({}, entry); entries_.erase(entry.extent.base)) {
    std::ignore = unmap_whole(entry);
  }
}

}  // namespace uma::lib::managed
