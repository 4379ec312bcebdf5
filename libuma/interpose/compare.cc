// memcmp, which is how programs check what they moved. Remote bytes are fetched in large pieces.
#include <atomic>

#include "libuma/interpose/staging.h"
#include "libuma/support/next.h"
#include "libuma/trap/survey.h"

namespace uma::lib {
namespace {

using CompareFunction = int (*)(const void*, const void*, size_t);

constexpr size_t kPieceBytes = size_t{256} << 10;

// Stands in until the constructor has run, as in memory.cc.
int bare_compare(const void* left, const void* right, size_t bytes) {
  const auto* a = static_cast<const volatile unsigned char*>(left);
  const auto* b = static_cast<const volatile unsigned char*>(right);
  for (size_t i = 0; i < bytes; ++i) {
    if (const int difference = a[i] - b[i]; difference != 0) return difference;
  }
  return 0;
}

constinit std::atomic<CompareFunction> next_memcmp{bare_compare};

[[gnu::constructor]] void use_libc_compare() { next_memcmp = UMA_NEXT_AS(CompareFunction, memcmp); }

// How many of the bytes exist, if each access to some is a packet. Paged memory is read in place.
size_t remote_bytes(const char* bytes, size_t size) {
  const int saved_errno = errno;
  const Survey found = survey(bytes, size, false);
  errno = saved_errno;
  return found.remote ? found.usable_bytes : 0;
}

// A local copy if the bytes are remote and can be had. Otherwise libc reads them, and may fault.
const char* fetched(const char* bytes, size_t size, char* room) {
  const int saved_errno = errno;
  const bool copied = remote_bytes(bytes, size) == size && copy_or_fault(room, bytes, size);
  errno = saved_errno;
  return copied ? room : bytes;
}

[[gnu::noinline]] int compare_in_window(const char* left, const char* right, size_t bytes) {
  const CompareFunction compare = next_memcmp;
  if (remote_bytes(left, bytes) == 0 && remote_bytes(right, bytes) == 0) {
    return compare(left, right, bytes);
  }
  const size_t piece = std::min(bytes, kPieceBytes);
  const CallScratch scratch(2 * piece);
  if (scratch.data() == nullptr) return compare(left, right, bytes);
  int order = 0;
  for (size_t done = 0; done < bytes && order == 0; done += piece) {
    const size_t size = std::min(piece, bytes - done);
    order = compare(fetched(left + done, size, scratch.data()),
                    fetched(right + done, size, scratch.data() + piece), size);
  }
  return order;
}

}  // namespace

UMA_WRAPPER(int, memcmp, const void* left, const void* right, size_t bytes) {
  if (touches_window(left, bytes) || touches_window(right, bytes)) [[unlikely]] {
    return compare_in_window(static_cast<const char*>(left), static_cast<const char*>(right),
                             bytes);
  }
  return next_memcmp.load(std::memory_order_relaxed)(left, right, bytes);
}
UMA_ALIAS(bcmp, memcmp);

}  // namespace uma::lib
