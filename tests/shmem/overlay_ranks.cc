// The calls of libuma that OpenSHMEM rests on: overlays and posted atomics. Two GPUs a node.
#include <sys/mman.h>
#include <uma/overlay.h>
#include <uma/posted.h>

#include <algorithm>

#include "tests/memory/ranks.h"

namespace uma::test {
namespace {

constexpr size_t kPage = 4096;

char* map_pages(size_t bytes) {
  return static_cast<char*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

TEST(Overlay, SharesPagesUntilItEnds) {
  for (const unsigned flags : {UMA_DIRECT, UMA_POSTED | UMA_PRIVATE}) {
    std::vector<void*> all(uma_size());
    check(uma_alloc_all(UMA_WORLD, 3 * kPage, flags, all.data()));
    char* own = static_cast<char*>(all[uma_rank()]) + kPage;
    char* far = static_cast<char*>(all[far_rank()]) + kPage;
    char* pages = map_pages(2 * kPage);
    pages[1] = 'a';
    own[2] = 'x';
    check(uma_overlay(pages, own, 2 * kPage));
    barrier();
    EXPECT_TRUE(far[1] == 'a' && far[2] == 0);
    far[kPage] = 'b';
    barrier();
    EXPECT_EQ(pages[kPage], 'b');
    check(uma_overlay_end(pages));
    own[1] = 'c';
    check(uma_free_all(UMA_WORLD, all.data()));
    EXPECT_TRUE(pages[1] == 'a' && pages[kPage] == 'b');
    munmap(pages, 2 * kPage);
  }
}

TEST(Overlay, KeepsItsMemoryAlive) {
  void* memory = nullptr;
  check(uma_alloc(uma_device(), kPage, UMA_DIRECT, &memory));
  char* pages = map_pages(kPage);
  pages[0] = 'a';
  check(uma_overlay(pages, memory, kPage));
  check(uma_free(memory));
  EXPECT_EQ(pages[0], 'a');
  check(uma_overlay_end(pages));
  EXPECT_EQ(uma_free(memory), UMA_ERROR_NOT_OWNED);
  munmap(pages, kPage);
}

TEST(Overlay, RefusesWhatCannotWork) {
  std::vector<void*> all(uma_size());
  check(uma_alloc_all(UMA_WORLD, 2 * kPage, UMA_DIRECT, all.data()));
  void* own = all[uma_rank()];
  char* pages = map_pages(3 * kPage);
  pages[0] = 'a';
  const uma_status kInvalid = UMA_ERROR_INVALID_ARGUMENT;
  EXPECT_TRUE(refused(uma_overlay(pages + 8, own, kPage), UMA_ERROR_MISALIGNED, "multiples"));
  EXPECT_TRUE(refused(uma_overlay(pages, all[far_rank()], kPage), kInvalid, "natively"));
  EXPECT_TRUE(refused(uma_overlay(own, own, kPage), kInvalid, "window"));
  EXPECT_TRUE(refused(uma_overlay(pages, own, 3 * kPage), UMA_ERROR_OUT_OF_BOUNDS, "leave"));
  EXPECT_TRUE(refused(uma_overlay(reinterpret_cast<void*>(kPage), own, kPage), UMA_ERROR_NOT_MAPPED,
                      "not mapped"));
  mprotect(pages + 2 * kPage, kPage, PROT_NONE);
  EXPECT_TRUE(
      refused(uma_overlay(pages + kPage, own, 2 * kPage), UMA_ERROR_NOT_MAPPED, "writable"));
  EXPECT_TRUE(refused(uma_overlay_end(pages), UMA_ERROR_NOT_OWNED, "no overlay"));
  check(uma_overlay(pages, own, 2 * kPage));
  EXPECT_TRUE(refused(uma_overlay(pages + kPage, own, kPage), kInvalid, "already"));
  check(uma_overlay_end(pages));
  EXPECT_EQ(pages[0], 'a');
  check(uma_free_all(UMA_WORLD, all.data()));
  munmap(pages, 3 * kPage);
}

TEST(PostedAtomics, AgreeWithNativeOnes) {
  struct Words {
    uint32_t sum, bits;
    uint64_t wide;
  };
  std::vector<void*> all(uma_size());
  check(uma_alloc_all(UMA_WORLD, sizeof(Words), UMA_DIRECT, all.data()));
  auto* first = static_cast<Words*>(all[0]);
  for (int i = 0; i < 1000; ++i) check(uma_post_atomic_u32(&first->sum, UMA_POST_ADD, -1U));
  check(uma_post_atomic_u32(&first->bits, UMA_POST_OR, 1U << uma_rank()));
  uint64_t* far = &static_cast<Words*>(all[far_rank()])->wide;
  for (const auto& [op, value] :
       {std::pair{UMA_POST_SET, 14UL}, {UMA_POST_AND, 7}, {UMA_POST_XOR, 3}}) {
    check(uma_post_atomic_u64(far, op, value << 40));
    check(uma_fence());
  }
  barrier();
  EXPECT_EQ(first->sum, -1000U * uma_size());
  EXPECT_EQ(first->bits, (1U << uma_size()) - 1);
  EXPECT_EQ(*far, 5UL << 40);
  EXPECT_EQ(uma_post_atomic_u64(reinterpret_cast<uint64_t*>(&first->bits), UMA_POST_ADD, 1),
            UMA_ERROR_MISALIGNED);
  check(uma_free_all(UMA_WORLD, all.data()));
}

}  // namespace
}  // namespace uma::test
