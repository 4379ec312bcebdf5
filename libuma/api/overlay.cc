// Overlays: a second mapping of native memory in place of the process's own pages.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <uma/memory.h>
#include <uma/overlay.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>

#include "libuma/device/process.h"
#include "libuma/support/arguments.h"
#include "libuma/window/hidden.h"
#include "libuma/window/window.h"

using namespace uma;
using namespace uma::lib;

namespace {

constexpr size_t kMaxOverlays = 64;

struct Overlay {
  std::byte* pages;  // null in a free entry
  size_t bytes;
  void* reference;
  std::byte* for_child;  // during a fork
};

// Plain data, since the handlers of fork use it before and after uma_init.
constinit Lock table_lock;
constinit std::array<Overlay, kMaxOverlays> overlays{};

// `to` is zeroed, and takes up memory only where it is written. The accesses are volatile and
// unchecked, because AddressSanitizer keeps its own bytes between global variables.
[[gnu::no_sanitize("address")]] void copy_pages(std::byte* to, const std::byte* from,
                                                size_t bytes) {
  auto* target = reinterpret_cast<volatile uint64_t*>(to);
  const auto* source = reinterpret_cast<const volatile uint64_t*>(from);
  for (size_t i = 0; i < bytes / sizeof(uint64_t); ++i) {
    if (const uint64_t word = source[i]; word != 0) target[i] = word;
  }
}

bool host_is_swapping() {
  struct sysinfo host{};
  return sysinfo(&host) != 0 || host.freeswap != host.totalswap;
}

// For memory that starts as zeros. Reading a page that was never written would cost a fault, and in
// HBM allocate it, so the kernel is asked which there are. It cannot tell one that is in swap.
void copy_written_pages(std::byte* to, std::byte* from, size_t bytes) {
  std::array<unsigned char, 1024> present{};
  for (size_t done = 0, run = 0; done < bytes; done += run) {
    run = std::min(bytes - done, present.size() * kPageBytes);
    const bool known = !host_is_swapping() && mincore(from + done, run, present.data()) == 0 &&
                       !host_is_swapping();
    for (size_t page = 0; page < run / kPageBytes; ++page) {
      const size_t offset = done + page * kPageBytes;
      if (!known || (present[page] & 1) != 0) copy_pages(to + offset, from + offset, kPageBytes);
    }
  }
}

// Null if the process is out of memory.
std::byte* private_copy(const Overlay& overlay) {
  void* copy =
      mmap(nullptr, overlay.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return nullptr;
  copy_written_pages(static_cast<std::byte*>(copy), overlay.pages, overlay.bytes);
  return static_cast<std::byte*>(copy);
}

bool put_in_place(std::byte* copy, const Overlay& overlay) {
  return copy != nullptr && mremap(copy, overlay.bytes, overlay.bytes,
                                   MREMAP_MAYMOVE | MREMAP_FIXED, overlay.pages) != MAP_FAILED;
}

// The copy is made before the fork: the child may not run until the parent has written again.
void before_fork() {
  table_lock.lock();
  for (Overlay& overlay : overlays) {
    if (overlay.pages != nullptr) overlay.for_child = private_copy(overlay);
  }
}

void after_fork_in_parent() {
  for (Overlay& overlay : overlays) {
    if (overlay.for_child != nullptr) munmap(std::exchange(overlay.for_child, {}), overlay.bytes);
  }
  table_lock.unlock();
}

void after_fork_in_child() {
  for (Overlay& overlay : overlays) {
    if (overlay.pages != nullptr && !put_in_place(overlay.for_child, overlay)) {
      constexpr std::string_view kText = "uma: there is no memory for a forked child's variables\n";
      syscall(SYS_write, STDERR_FILENO, kText.data(), kText.size());
      _exit(127);
    }
    overlay = {};
  }
  new (&table_lock) Lock;
}

// Registered before the program's own handlers, these run nearest to the fork on both sides. So
// the child sees what those wrote before it, and the parent does not see what they write after.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

uma_status end_overlay(Overlay& overlay) {
  {
    const SignalsBlocked blocked;
    std::byte* copy = private_copy(overlay);
    if (!put_in_place(copy, overlay)) {
      if (copy != nullptr) munmap(copy, overlay.bytes);
      return fail(UMA_ERROR_OUT_OF_MEMORY, "there is no memory to make the pages at %p private",
                  static_cast<void*>(overlay.pages));
    }
  }
  return uma_free(std::exchange(overlay, {}).reference);
}

// The node zeroes the memory once the process has left.
class Overlays : public Feature {
 public:
  explicit Overlays(Process& /*process*/) {}
  ~Overlays() override {
    const std::lock_guard lock(table_lock);
    for (Overlay& overlay : overlays) {
      if (overlay.pages != nullptr) end_overlay(overlay);
    }
  }
};

uma_status check_pages(const std::byte* pages, size_t bytes) {
  const void* shown = pages;
  if (touches_window(pages, bytes)) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "the pages at %p are in the fabric's window", shown);
  }
  for (const Overlay& other : overlays) {
    if (other.pages != nullptr && pages < other.pages + other.bytes && other.pages < pages + bytes)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the pages at %p have an overlay already", shown);
  }
  return UMA_OK;
}

// A part of the pages that is in one mapping.
struct PageRun {
  size_t offset;
  size_t bytes;
  bool is_anonymous;
};

uma_status find_runs(VirtualAddress pages, size_t bytes, std::vector<PageRun>& runs) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  if (!maps) throw_errno("cannot read /proc/self/maps");
  size_t done = 0;
  uint64_t first = 0, last = 0, inode = 0;
  char rights[5];
  while (done < bytes &&
         std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64 "%*[^\n]", &first,
                     &last, rights, &inode) == 4) {
    const uint64_t next = pages.value + done;
    if (last <= next) continue;
    if (first > next || rights[0] != 'r' || rights[1] != 'w' || rights[3] != 'p') break;
    runs.push_back({done, std::min(bytes - done, last - next), inode == 0});
    done += runs.back().bytes;
  }
  if (done == bytes) return UMA_OK;
  return fail(UMA_ERROR_NOT_MAPPED, "the page at %p is not mapped private and writable",
              (pages + done).pointer());
}

uma_status check_memory(void* memory, size_t bytes) {
  uma_pointer_info info{.size = sizeof info};
  UMA_TRY(uma_pointer_query(memory, &info));
  if (info.native == 0 || (info.flags & UMA_MODE_MASK) > UMA_POSTED ||
      (info.flags & UMA_READ_ONLY) != 0) {
    return fail(UMA_ERROR_INVALID_ARGUMENT,
                "%p is not writable direct or posted memory that this process maps natively",
                memory);
  }
  const size_t offset = VirtualAddress::of(memory) - VirtualAddress::of(info.base);
  if (bytes <= round_up(info.bytes, kPageBytes) - offset) return UMA_OK;
  return fail(UMA_ERROR_OUT_OF_BOUNDS, "%zu bytes at %p leave the allocation at %p, which has %zu",
              bytes, memory, info.base, info.bytes);
}

uma_status share(std::byte* pages, std::byte* memory, size_t bytes,
                 const std::vector<PageRun>& runs) {
  const SignalsBlocked blocked;
  // With an old size of 0, mremap maps the same part of the same file once more.
  void* view =
      mremap((VirtualAddress::of(memory) + hidden_offset).pointer(), 0, bytes, MREMAP_MAYMOVE);
  // The window's advice is undone. A child needs the pages until its handler has replaced them.
  if (view != MAP_FAILED && madvise(view, bytes, MADV_DOFORK) == 0 &&
      madvise(view, bytes, MADV_DODUMP) == 0 && madvise(view, bytes, MADV_REMOVE) == 0) {
    for (const PageRun& run : runs) {
      std::byte* to = static_cast<std::byte*>(view) + run.offset;
      if (run.is_anonymous) {
        copy_written_pages(to, pages + run.offset, run.bytes);
      } else {
        copy_pages(to, pages + run.offset, run.bytes);
      }
    }
    if (put_in_place(static_cast<std::byte*>(view), {pages, bytes})) return UMA_OK;
  }
  const int error = errno;
  if (view != MAP_FAILED) munmap(view, bytes);
  return fail(UMA_ERROR_SYSTEM, "cannot map %p a second time: %s", static_cast<void*>(memory),
              strerrordesc_np(error));
}

}  // namespace

uma_status uma_overlay(void* pages, void* memory, size_t bytes) {
  return with_process([&](Process& process) {
    require_pointer(pages, "pages");
    require_pointer(memory, "memory");
    if (bytes == 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "an overlay needs at least one page");
    if ((VirtualAddress::of(pages).value | VirtualAddress::of(memory).value | bytes) % kPageBytes !=
        0) {
      return fail(UMA_ERROR_MISALIGNED, "%p, %p and %zu are not all multiples of %zu", pages,
                  memory, bytes, kPageBytes);
    }
    UMA_TRY(check_memory(memory, bytes));
    process.feature<Overlays>();
    const std::lock_guard lock(table_lock);
    Overlay overlay{static_cast<std::byte*>(pages), bytes};
    UMA_TRY(check_pages(overlay.pages, bytes));
    std::vector<PageRun> runs;
    UMA_TRY(find_runs(VirtualAddress::of(pages), bytes, runs));
    const auto entry = std::ranges::find(overlays, nullptr, &Overlay::pages);
    if (entry == overlays.end()) {
      return fail(UMA_ERROR_LIMIT, "this process has its limit of %zu overlays", kMaxOverlays);
    }
    uma_handle handle;
    UMA_TRY(uma_export(memory, &handle));
    UMA_TRY(uma_import(&handle, 0, &overlay.reference));
    const uma_status status = share(overlay.pages, static_cast<std::byte*>(memory), bytes, runs);
    if (status == UMA_OK) {
      *entry = overlay;
    } else {
      uma_free(overlay.reference);
    }
    return status;
  });
}

uma_status uma_overlay_end(void* pages) {
  return with_process([&](Process&) {
    require_pointer(pages, "pages");
    const std::lock_guard lock(table_lock);
    const auto entry = std::ranges::find(overlays, static_cast<std::byte*>(pages), &Overlay::pages);
    if (entry == overlays.end()) return fail(UMA_ERROR_NOT_OWNED, "no overlay starts at %p", pages);
    return end_overlay(*entry);
  });
}
