// memcpy, memset and their kin. On remote memory they are one bulk copy, not a trap per vector.
#include <cerrno>
#include <cstring>

#include "base/arch/emulator/emulate.h"
#include "libuma/support/next.h"
#include "libuma/support/plain.h"
#include "libuma/trap/handler.h"
#include "libuma/trap/survey.h"
#include "libuma/window/window.h"

namespace uma::lib {

namespace {

// From this size on, writing to paged memory is left to its pager, which need not fetch what is
// about to be overwritten. Smaller writes, and reads, run natively.
constexpr size_t kBulkWriteBytes = size_t{1} << 20;

// A managed block may stay elsewhere, and native code would then trap for each vector.
bool is_managed_bulk(const void* pointer, size_t bytes) {
  return bytes >= kPageBytes && touches_window(pointer, 1) && is_managed(pointer);
}

// libc's is its memmove, but a sanitizer's also checks for overlap.
constinit std::atomic<MoveFunction> next_memcpy{arch::bare_move};

[[gnu::constructor]] void use_libc() {
  next_memcpy = UMA_NEXT_AS(MoveFunction, memcpy);
  next_memmove = UMA_NEXT_AS(MoveFunction, memmove);
  next_memset = UMA_NEXT_AS(FillFunction, memset);
}

// A call that cannot be served fails as a pointer access does, before it has changed anything.
class BulkCall {
 public:
  explicit BulkCall(const void* caller) : caller_(caller) {}
  BulkCall(const BulkCall&) = delete;
  BulkCall& operator=(const BulkCall&) = delete;
  ~BulkCall() { errno = saved_errno_; }

  bool is_remote(const void* pointer, size_t bytes, bool writing) const {
    for (;;) {
      const Survey found = survey(pointer, bytes, writing);
      if (succeeded(found.status, VirtualAddress::of(pointer) + found.usable_bytes)) {
        return found.remote || (found.paged && writing && bytes >= kBulkWriteBytes);
      }
    }
  }

  bool succeeded(uma_status status, VirtualAddress address) const {
    if (status != UMA_OK) raise_access_failure(status, address, caller_);
    return status == UMA_OK;
  }

 private:
  const void* caller_;
  int saved_errno_ = errno;
};

[[gnu::noinline]] void* move_in_window(void* destination, const void* source, size_t bytes,
                                       const void* caller) {
  const BulkCall call(caller);
  for (;;) {
    const bool from_remote = call.is_remote(source, bytes, false);
    const bool to_remote = call.is_remote(destination, bytes, true);
    // Between two managed ranges, the pagers would copy twice.
    const bool by_pager = is_managed_bulk(source, bytes) != is_managed_bulk(destination, bytes);
    if (!from_remote && !to_remote && !by_pager) return plain_move(destination, source, bytes);
    const VirtualAddress blamed =
        VirtualAddress::of(from_remote || is_managed_bulk(source, bytes) ? source : destination);
    if (call.succeeded(move(destination, source, bytes), blamed)) return destination;
  }
}

[[gnu::noinline]] void* fill_in_window(void* destination, int value, size_t bytes,
                                       const void* caller) {
  const BulkCall call(caller);
  while (call.is_remote(destination, bytes, true) || is_managed_bulk(destination, bytes)) {
    const uma_status status = fill(destination, static_cast<unsigned char>(value), bytes);
    if (call.succeeded(status, VirtualAddress::of(destination))) return destination;
  }
  return plain_fill(destination, value, bytes);
}

[[gnu::always_inline]] inline void* copy_with(const std::atomic<MoveFunction>& next,
                                              void* destination, const void* source, size_t bytes) {
  if (touches_window(destination, bytes) || touches_window(source, bytes)) [[unlikely]] {
    return move_in_window(destination, source, bytes, __builtin_return_address(0));
  }
  return next.load(std::memory_order_relaxed)(destination, source, bytes);
}

[[gnu::always_inline]] inline void* set(void* destination, int value, size_t bytes) {
  if (touches_window(destination, bytes)) [[unlikely]] {
    return fill_in_window(destination, value, bytes, __builtin_return_address(0));
  }
  return plain_fill(destination, value, bytes);
}

}  // namespace

UMA_WRAPPER(void*, memcpy, void* destination, const void* source, size_t bytes) {
  return copy_with(next_memcpy, destination, source, bytes);
}

UMA_WRAPPER(void*, memmove, void* destination, const void* source, size_t bytes) {
  return copy_with(next_memmove, destination, source, bytes);
}

UMA_WRAPPER(void*, mempcpy, void* destination, const void* source, size_t bytes) {
  return static_cast<char*>(copy_with(next_memcpy, destination, source, bytes)) + bytes;
}
UMA_ALIAS(__mempcpy, mempcpy);

UMA_WRAPPER(void, bcopy, const void* source, void* destination, size_t bytes) {
  copy_with(next_memmove, destination, source, bytes);
}

UMA_WRAPPER(void*, memset, void* destination, int value, size_t bytes) {
  return set(destination, value, bytes);
}

UMA_WRAPPER(void, bzero, void* destination, size_t bytes) { set(destination, 0, bytes); }
UMA_ALIAS(explicit_bzero, bzero);

UMA_WRAPPER(void*, __memcpy_chk, void* destination, const void* source, size_t bytes,
            size_t capacity) {
  return copy_with(next_memcpy, destination, source, checked(bytes, capacity));
}

UMA_WRAPPER(void*, __memmove_chk, void* destination, const void* source, size_t bytes,
            size_t capacity) {
  return copy_with(next_memmove, destination, source, checked(bytes, capacity));
}

UMA_WRAPPER(void*, __mempcpy_chk, void* destination, const void* source, size_t bytes,
            size_t capacity) {
  return wrap_mempcpy(destination, source, checked(bytes, capacity));
}

UMA_WRAPPER(void*, __memset_chk, void* destination, int value, size_t bytes, size_t capacity) {
  return set(destination, value, checked(bytes, capacity));
}

UMA_WRAPPER(void, __explicit_bzero_chk, void* destination, size_t bytes, size_t capacity) {
  set(destination, 0, checked(bytes, capacity));
}

}  // namespace uma::lib
