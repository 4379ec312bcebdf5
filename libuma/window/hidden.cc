#include "libuma/window/hidden.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/failure.h"
#include "libuma/support/error.h"

namespace uma::lib {
namespace {

constexpr size_t kLeastBytes = 64 * kMiB;

constinit VirtualAddress covered_base;
constinit size_t covered_bytes = 0;

void* reserve_empty(void* place, size_t bytes, int placement) {
  void* got =
      mmap(place, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
  if (got == MAP_FAILED) return nullptr;
  madvise(got, bytes, MADV_DONTDUMP);
  return got;
}

bool is_covered(VirtualAddress address, size_t bytes) {
  return bytes <= covered_bytes && address - covered_base <= covered_bytes - bytes;
}

}  // namespace

// A sanitizer leaves no gap as large as the default window. Addresses are used from its start.
void reserve_hidden(VirtualAddress base, size_t bytes) {
  release_hidden();
  const size_t least = std::min(bytes, kLeastBytes);
  for (; bytes >= least; bytes = round_down(bytes / 2, kPageBytes)) {
    if (const void* hidden = reserve_empty(nullptr, bytes, 0)) {
      covered_base = base;
      covered_bytes = bytes;
      hidden_offset = VirtualAddress::of(hidden) - base;
      return;
    }
  }
  throw Failure(UMA_ERROR_SYSTEM, "--check needs addresses for a second window; raise ulimit -v");
}

void release_hidden() {
  if (hidden_offset != 0) munmap((covered_base + hidden_offset).pointer(), covered_bytes);
  hidden_offset = 0;
}

uma_status check_hidden(VirtualAddress address, size_t bytes) {
  if (hidden_offset != 0 && !is_covered(address, bytes)) {
    return fail(UMA_ERROR_UNSUPPORTED,
                "--check found room for only the first %zu GiB of the window, and %p is beyond; "
                "give the fabric a smaller --window",
                covered_bytes / kGiB, address.pointer());
  }
  return UMA_OK;
}

void unmap_hidden(VirtualAddress address, size_t bytes) {
  if (is_covered(address, bytes))
    reserve_empty((address + hidden_offset).pointer(), bytes, MAP_FIXED);
}

}  // namespace uma::lib
