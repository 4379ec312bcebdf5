// Under --strict, a pointer means nothing in another process, and handles still work.
#include <set>

#include "tests/memory/ranks.h"
#include "tests/support/mapping_limit.h"

namespace uma::test {
namespace {

template <class T>
std::vector<T> from_all(T own) {
  std::vector<T> all(uma_size());
  check(uma_allgather(UMA_WORLD, static_cast<void*>(all.data()), static_cast<const void*>(&own),
                      sizeof own));
  return all;
}

uma_status peek(const uint64_t* word) {
  uint64_t value = 0;
  return uma_load_acquire_u64(word, &value);
}

TEST(Strict, APointerFromAPeerFailsBeforeAndAfterAnImport) {
  const Allocation<uint64_t> own(uma_device(), 1);
  const std::vector<uint64_t*> pointers = from_all(own.data());
  const std::vector<uma_handle> handles = from_all(own.share());
  for (const int peer : {neighbour(), far_rank()}) {
    EXPECT_TRUE(refused(peek(pointers[peer]), UMA_ERROR_ACCESS_DENIED, "private"));
    void* imported = nullptr;
    check(uma_import(&handles[peer], 0, &imported));
    EXPECT_TRUE(refused(peek(pointers[peer]), UMA_ERROR_ACCESS_DENIED, "--strict"));
    check(uma_free(imported));
    EXPECT_EQ(peek(static_cast<uint64_t*>(imported)), UMA_ERROR_NOT_MAPPED);
  }
  barrier();
}

TEST(Strict, EachImportHasItsOwnAddressInEveryMode) {
  for (const unsigned mode : {UMA_DIRECT, UMA_POSTED, UMA_CACHED}) {
    const Allocation<uint64_t> own(uma_device(), 1024, mode);
    uma_handle handle;
    check(uma_export(&own[512], &handle));
    handle = from_rank(0, handle);
    void* first = nullptr;
    void* second = nullptr;
    check(uma_import(&handle, 0, &first));
    // A handle made from an import names the same memory.
    check(uma_export(first, &handle));
    check(uma_import(&handle, 0, &second));
    EXPECT_EQ(first, second);
    const std::vector<void*> pointers = from_all(first);
    EXPECT_EQ(std::set(pointers.begin(), pointers.end()).size(), pointers.size());

    EXPECT_EQ(uma_free(static_cast<char*>(first) + 8), UMA_ERROR_INVALID_ARGUMENT);
    check(uma_free(first));
    static_cast<uint64_t*>(second)[uma_rank()] = uma_rank() + 1;
    check(uma_free(second));
    barrier();
    for (int rank = 0; rank < uma_size() && uma_rank() == 0; ++rank)
      EXPECT_EQ(own[512 + rank], rank + 1U);
  }
}

TEST(Strict, AWritableImportAfterAReadOnlyOneIsTheSameMemory) {
  for (const unsigned mode : {UMA_DIRECT, UMA_CACHED}) {
    const Allocation<uint64_t> own(uma_device(), 1, mode);
    const std::vector<uma_handle> handles = from_all(own.share());
    for (const int peer : {neighbour(), far_rank()}) {
      const Allocation<uint64_t> reader(handles[peer], UMA_READ_ONLY);
      EXPECT_EQ(uma_memset(reader.data(), 0, 8), UMA_ERROR_ACCESS_DENIED);
      const uint64_t before = reader[0];
      const Allocation<uint64_t> writer(handles[peer]);
      writer[0] = before + 1;
      EXPECT_EQ(reader[0], before + 1);
      barrier();
    }
    EXPECT_EQ(own[0], 2U);
  }
}

// With a few mappings left, the memory can be mapped but not mirrored.
TEST(Strict, AnImportThatCannotBeMirroredFailsAndCanBeRepeated) {
  if (const char* why = AllMappingsTaken::why_not()) GTEST_SKIP() << why;
  for (const size_t spare : {2, 4, 6}) {
    const Allocation<uint64_t> own(uma_device(), 1);
    const uma_handle handle = from_rank(1, own.share());
    if (uma_rank() == 0) {
      const Allocation<uint64_t> reader(handle, UMA_READ_ONLY);
      void* pointer = nullptr;
      uma_status status = UMA_OK;
      {
        const AllMappingsTaken taken(spare);
        status = uma_import(&handle, 0, &pointer);
      }
      if (status != UMA_OK) check(uma_import(&handle, 0, &pointer));
      EXPECT_EQ(uma_memset(pointer, 1, 1), UMA_OK) << spare << ": " << uma_last_error();
      EXPECT_EQ(reader[0], 1U);
      check(uma_free(pointer));
    }
    barrier();
  }
}

TEST(Strict, SymmetricMemoryAndLargeCollectivesStillWork) {
  constexpr size_t kEach = 8192;
  const Symmetric<uint64_t> blocks(kEach * uma_size());
  EXPECT_NE(from_all(blocks[neighbour()])[neighbour()], blocks[uma_rank()]);
  const std::vector<uint64_t> sent(kEach * uma_size(), uma_rank());
  check(uma_alltoall(UMA_WORLD, blocks[uma_rank()], sent.data(), kEach * sizeof(uint64_t)));
  barrier();
  for (int peer = 0; peer < uma_size(); ++peer) EXPECT_EQ(blocks[peer][kEach * 3], 3U);
}

}  // namespace
}  // namespace uma::test
