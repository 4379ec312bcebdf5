// access.h on a memfd, which is mapped in the window only where a page is native.
#include "tests/trap/fake_fabric.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include "libuma/device/access.h"
#include "libuma/support/error.h"
#include "libuma/support/plain.h"
#include "libuma/trap/handler.h"
#include "libuma/window/window.h"

namespace uma::test {

Traffic traffic;

namespace {

std::array<Page, kFakeBytes / kPage> pages;
std::array<std::atomic<bool>, kFakeBytes / kPage> mapped;
size_t next_page = 1;
int backing = -1;
uint8_t* shadow = nullptr;

uint8_t* allocate(size_t count, Page kind) {
  if (shadow == nullptr) {
    if (lib::reserve_window({kFakeBase}, kFakeBytes) != UMA_OK) {
      throw std::runtime_error(uma_last_error());
    }
    lib::install_fault_handler();
    backing = memfd_create("fake-hbm", MFD_CLOEXEC);
    if (ftruncate(backing, kFakeBytes) != 0) throw std::runtime_error("no memory for the shadow");
    shadow = static_cast<uint8_t*>(
        mmap(nullptr, kFakeBytes, PROT_READ | PROT_WRITE, MAP_SHARED, backing, 0));
  }
  const size_t first = std::exchange(next_page, next_page + count + 1);
  std::fill_n(&pages.at(first), count, kind);
  return reinterpret_cast<uint8_t*>(kFakeBase + first * kPage);
}

// Checks a whole range, and gives the ordinary memory that stands for it.
uma_status find(const void* pointer, size_t bytes, bool writing, uint8_t*& found) {
  const VirtualAddress start = VirtualAddress::of(pointer);
  found = static_cast<uint8_t*>(start.pointer());
  if (!lib::touches_window(pointer, bytes)) return UMA_OK;
  found = shadow + (start.value - kFakeBase);
  bool remote = false;
  lib::Region region{};
  for (VirtualAddress at = start; at < start + bytes; at = region.end) {
    UMA_TRY(lib::resolve(at, region));
    if (writing && !region.writable) return lib::fail(UMA_ERROR_ACCESS_DENIED, "read-only");
    if (pages[(at.value - kFakeBase) / kPage] == Page::kLost) {
      return lib::fail(UMA_ERROR_NODE_LOST, "the node of %p is lost", at.pointer());
    }
    remote |= region.path == lib::Path::kRemote;
  }
  if (remote) {
    ++traffic.packets;
    (writing ? traffic.bytes_written : traffic.bytes_read) += bytes;
    errno = EAGAIN;  // as a real wait may leave it
  }
  return UMA_OK;
}

template <typename Word>
Word apply(AtomicOp op, Word* word, Word operand, Word expected) {
  switch (op) {
    case AtomicOp::kAdd:
      return __sync_fetch_and_add(word, operand);
    case AtomicOp::kAnd:
      return __sync_fetch_and_and(word, operand);
    case AtomicOp::kOr:
      return __sync_fetch_and_or(word, operand);
    case AtomicOp::kXor:
      return __sync_fetch_and_xor(word, operand);
    case AtomicOp::kSwap:
      return __sync_lock_test_and_set(word, operand);
    default:
      return __sync_val_compare_and_swap(word, expected, operand);
  }
}

// An unaligned word is changed in a copy: the kernel slows down a process that splits locks.
template <typename Word>
void run_atomic(AtomicOp op, uint8_t* place, const void* operand, const void* expected, void* old) {
  Word copy = 0;
  const bool aligned = VirtualAddress::of(place).value % sizeof copy == 0;
  if (!aligned) lib::plain_move(&copy, place, sizeof copy);
  *static_cast<Word*>(old) =
      apply(op, aligned ? reinterpret_cast<Word*>(place) : &copy,
            *static_cast<const Word*>(operand), *static_cast<const Word*>(expected));
  if (!aligned) lib::plain_move(place, &copy, sizeof copy);
}

}  // namespace

uint8_t* fake_pages(std::initializer_list<Page> kinds) {
  uint8_t* start = allocate(kinds.size(), Page::kNone);
  std::copy(kinds.begin(), kinds.end(), &pages[next_page - 1 - kinds.size()]);
  return start;
}

void* remote_bytes(size_t bytes, int /*place*/) {
  return allocate((bytes + kPage - 1) / kPage, Page::kRemote);
}

void* native_bytes(size_t bytes) { return allocate((bytes + kPage - 1) / kPage, Page::kNative); }

void* freed_address() { return allocate(1, Page::kNone); }

}  // namespace uma::test

const char* uma_last_error() { return uma::lib::last_sentence(); }

namespace uma::lib {

using test::Page;

uma_status resolve(VirtualAddress address, Region& region) {
  const size_t index = (address.value - test::kFakeBase) / kPageBytes;
  const Page kind = test::pages[index];
  if (kind == Page::kNone) {
    return fail(UMA_ERROR_NOT_MAPPED, "nothing is allocated at %p", address.pointer());
  }
  size_t end = index;
  while (test::pages[end] == kind) ++end;
  const bool native = kind == Page::kNative || kind == Page::kReadOnlyNative;
  region = {native ? Path::kNative : Path::kRemote,
            {test::kFakeBase + end * kPageBytes},
            kind != Page::kReadOnlyNative && kind != Page::kReadOnlyRemote};
  if (test::mapped[index]) return UMA_OK;
  const VirtualAddress start{test::kFakeBase + index * kPageBytes};
  if (native) {
    UMA_TRY(
        map_native(start, region.end - start, test::backing, index * kPageBytes, region.writable));
  } else {
    map_remote(start, region.end - start);
  }
  std::fill(&test::mapped[index], &test::mapped[end], true);
  return UMA_OK;
}

bool is_managed(const void* /*pointer*/) { return false; }
bool takes_atomics(VirtualAddress /*address*/) { return true; }
Observer* current_observer() { return nullptr; }

uma_status fault(VirtualAddress address, bool /*write*/, Served& /*served*/) {
  return fail(UMA_ERROR_UNSUPPORTED, "%p is not paged", address.pointer());
}

uma_status move(void* destination, const void* source, size_t bytes) {
  uint8_t* to = nullptr;
  uint8_t* from = nullptr;
  UMA_TRY(test::find(source, bytes, false, from));
  UMA_TRY(test::find(destination, bytes, true, to));
  plain_move(to, from, bytes);
  return UMA_OK;
}

uma_status load(void* data, VirtualAddress address, size_t bytes) {
  return move(data, address.pointer(), bytes);
}

uma_status store(VirtualAddress address, const void* data, size_t bytes) {
  return move(address.pointer(), data, bytes);
}

uma_status fill(void* destination, unsigned char value, size_t bytes) {
  uint8_t* to = nullptr;
  UMA_TRY(test::find(destination, bytes, true, to));
  plain_fill(to, value, bytes);
  return UMA_OK;
}

uma_status store_masked(VirtualAddress address, const void* data, size_t bytes, uint64_t mask) {
  uint8_t* to = nullptr;
  UMA_TRY(test::find(address.pointer(), bytes, true, to));
  test::traffic.bytes_written -= bytes - std::popcount(mask);
  for (size_t i = 0; i < bytes; ++i) {
    if ((mask >> i & 1) != 0) to[i] = static_cast<const uint8_t*>(data)[i];
  }
  return UMA_OK;
}

uma_status atomic(VirtualAddress address, AtomicOp op, size_t bytes, const void* operand,
                  const void* expected, void* old) {
  constexpr std::array kByWidth = {test::run_atomic<uint8_t>, test::run_atomic<uint16_t>,
                                   test::run_atomic<uint32_t>, test::run_atomic<uint64_t>,
                                   test::run_atomic<__uint128_t>};
  uint8_t* place = nullptr;
  UMA_TRY(test::find(address.pointer(), bytes, true, place));
  kByWidth[std::countr_zero(bytes)](op, place, operand, expected, old);
  return UMA_OK;
}

}  // namespace uma::lib
