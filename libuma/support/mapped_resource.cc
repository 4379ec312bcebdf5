#include "libuma/support/mapped_resource.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/bytes.h"
#include "base/virtual_address.h"

namespace uma::lib {
namespace {

class MappedResource final : public std::pmr::memory_resource {
  void* do_allocate(size_t bytes, size_t alignment) override {
    bytes = round_up(bytes, kPageBytes);
    const size_t slack = std::max(alignment, kPageBytes) - kPageBytes;
    void* mapped =
        mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    const VirtualAddress start = VirtualAddress::of(mapped);
    const VirtualAddress aligned{round_up(start.value, alignment)};
    const size_t lead = aligned - start;
    if (lead != 0) munmap(mapped, lead);
    if (lead != slack) munmap((aligned + bytes).pointer(), slack - lead);
    return aligned.pointer();
  }

  void do_deallocate(void* memory, size_t bytes, size_t /*alignment*/) override {
    munmap(memory, bytes);
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource* mapped_resource() {
  // Never destroyed, since a process may outlive static objects.
  alignas(MappedResource) static std::byte storage[sizeof(MappedResource)];
  static auto* const resource = new (storage) MappedResource;
  return resource;
}

}  // namespace uma::lib
