// Brings the process to vm.max_map_count.
#pragma once

#include <sys/mman.h>

#include <fstream>

namespace uma::test {

// Takes every mapping that the process has left, but for about `spare`, while it lasts.
class AllMappingsTaken {
 public:
  // Why a test that needs this must be skipped, or null.
  static const char* why_not() {
#ifdef __SANITIZE_ADDRESS__
    return "the sanitizer needs mappings of its own";
#else
    return limit() == 0 || limit() > size_t{1} << 20 ? "vm.max_map_count is unknown or too high"
                                                     : nullptr;
#endif
  }

  explicit AllMappingsTaken(size_t spare = 0)
      : spare_(spare),
        bytes_((limit() + 2) * kPage),
        pages_(static_cast<char*>(
            mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    for (size_t at = kPage; mprotect(pages_ + at, kPage, PROT_READ) == 0;) at += 2 * kPage;
    if (spare != 0) munmap(pages_ + kPage, spare * kPage);
  }
  AllMappingsTaken(const AllMappingsTaken&) = delete;
  AllMappingsTaken& operator=(const AllMappingsTaken&) = delete;
  // Others may have mapped something where the spare ones were.
  ~AllMappingsTaken() {
    munmap(pages_ + (spare_ + 1) * kPage, bytes_ - (spare_ + 1) * kPage);
    munmap(pages_, kPage);
  }

 private:
  static constexpr size_t kPage = 4096;

  static size_t limit() {
    size_t count = 0;
    std::ifstream("/proc/sys/vm/max_map_count") >> count;
    return count;
  }

  size_t spare_;
  size_t bytes_;
  char* pages_;
};

}  // namespace uma::test
