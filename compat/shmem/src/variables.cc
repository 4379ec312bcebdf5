#include "compat/shmem/src/variables.h"

#include <link.h>
#include <uma/overlay.h>
#include <uma/uma.h>

#include <algorithm>
#include <span>

#include "base/bytes.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

// The first object is the executable. OpenSHMEM leaves shared libraries' variables private.
dl_phdr_info find_executable() {
  dl_phdr_info executable{};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* result) {
        *static_cast<dl_phdr_info*>(result) = *object;
        return 1;
      },
      &executable);
  return executable;
}

}  // namespace

Variables::Variables() {
  if (kDialect.is_for_kernels) return;
  copies_.resize(uma_size());
  const dl_phdr_info executable = find_executable();
  const std::span headers(executable.dlpi_phdr, executable.dlpi_phnum);
  const auto range_of = [&](const Elf64_Phdr& header) {
    return Range{executable.dlpi_addr + header.p_vaddr, header.p_memsz};
  };
  // The dynamic linker has made the start of a writable segment read-only.
  Range relocated;
  for (const Elf64_Phdr& header : headers) {
    if (header.p_type == PT_GNU_RELRO) relocated = constant_.emplace_back(range_of(header));
  }
  uintptr_t covered = 0;
  for (const Elf64_Phdr& header : headers) {
    if (header.p_type != PT_LOAD) continue;
    const Range segment = range_of(header);
    if ((header.p_flags & PF_W) == 0) {
      constant_.push_back(segment);
      continue;
    }
    uintptr_t begin = segment.begin;
    const uintptr_t end = begin + segment.bytes;
    if (relocated.begin < end) begin = std::max(begin, relocated.begin + relocated.bytes);
    if (begin >= end) continue;
    begin = std::max(round_down(begin, kPageBytes), covered);
    covered = round_up(end, kPageBytes);
    if (begin < covered) writable_.push_back({begin, covered - begin});
  }

  // The PEs may run different executables, and then share only their heaps.
  uint64_t most = std::max(bytes(), kPageBytes);
  require(uma_allreduce(UMA_WORLD, &most, &most, 1, UMA_U64, UMA_MAX));
  require(uma_alloc_all(UMA_WORLD, most, UMA_DIRECT, copies_.data()),
          "no room for the program's global variables");
  uma_set_name(copies_[uma_rank()], "symmetric variables");
  for (const Range& pages : writable_) {
    void* first = reinterpret_cast<void*>(pages.begin);
    require(uma_overlay(first, find(first, pages.bytes, uma_rank()), pages.bytes));
  }
}

Variables::~Variables() {
  for (const Range& pages : writable_) uma_overlay_end(reinterpret_cast<void*>(pages.begin));
  if (!copies_.empty()) uma_free_all(UMA_WORLD, copies_.data());
}

bool Variables::is_constant(const void* address, size_t bytes) const {
  return std::ranges::any_of(constant_, [&](Range range) { return range.holds(address, bytes); });
}

size_t Variables::bytes() const {
  size_t sum = 0;
  for (const Range& pages : writable_) sum += pages.bytes;
  return sum;
}

}  // namespace uma::shmem
