// Allocation, handles, references and revocation, on 4 nodes of 2 GPUs with 256 MiB each.
#include <algorithm>
#include <cstring>

#include "tests/memory/ranks.h"

namespace uma::test {
namespace {

constexpr size_t kCapacity = size_t{256} << 20;

uma_status read_word(const void* pointer) {
  uint64_t word = 0;
  return uma_copy(&word, pointer, sizeof word);
}

TEST(Sharing, EveryProcessSeesTheSameDevicesAndAddresses) {
  ASSERT_EQ(uma_device_count(), 8);
  EXPECT_EQ(uma_device(), uma_rank());
  uma_device_info device{.size = sizeof device};
  ASSERT_EQ(uma_device_query(3, &device), UMA_OK);
  EXPECT_EQ(device.fabric_base, 0x0001'0080'0000'0000U);
  EXPECT_EQ(device.capacity, kCapacity);

  const Symmetric<char> memory(100);
  const uma_pointer_info info = query(memory[3] + 10);
  EXPECT_EQ(memory[3], from_rank(5, memory[3]));
  EXPECT_EQ(info.base, memory[3]);
  EXPECT_EQ(info.bytes, 100U);
  EXPECT_EQ(info.device, 3);
  EXPECT_EQ(info.node, 1);
  EXPECT_EQ(info.native, device.native);
  EXPECT_EQ(info.aperture, uma_rank() == 3 ? UMA_APERTURE_VIDEO : UMA_APERTURE_PEER);
  EXPECT_EQ(info.fabric_address >> 39, device.port);
  EXPECT_EQ(info.fabric_address % 4096, 10U);

  uma_probe_info probe{.size = sizeof probe};
  ASSERT_EQ(uma_probe(&probe), UMA_OK);
  EXPECT_EQ(probe.state, UMA_PROBE_DONE);
  EXPECT_EQ(probe.node, uma_rank() / 2);
  EXPECT_EQ(probe.fabric_base, static_cast<uint64_t>(probe.node) << 48);
  EXPECT_EQ(std::memcmp(probe.cluster_uuid, from_rank(0, probe).cluster_uuid, 16), 0);
}

TEST(Sharing, BadCallsEachHaveAStatusAndASentence) {
  void* memory = nullptr;
  EXPECT_TRUE(refused(uma_alloc(8, 1, 0, &memory), UMA_ERROR_UNKNOWN_DEVICE, "no device 8"));
  EXPECT_TRUE(refused(uma_alloc(-1, 1, 0, &memory), UMA_ERROR_UNKNOWN_DEVICE, "no device -1"));
  EXPECT_TRUE(refused(uma_alloc(0, 0, 0, &memory), UMA_ERROR_INVALID_ARGUMENT, "one byte"));
  EXPECT_TRUE(refused(uma_alloc(0, 1, 0x4000, &memory), UMA_ERROR_INVALID_ARGUMENT, "flags"));
  EXPECT_TRUE(refused(uma_alloc(0, 1, 0, nullptr), UMA_ERROR_INVALID_ARGUMENT, "null"));
  EXPECT_TRUE(
      refused(uma_alloc(0, kCapacity + 1, 0, &memory), UMA_ERROR_OUT_OF_MEMORY, "are free"));
  EXPECT_TRUE(refused(uma_alloc(0, SIZE_MAX, 0, &memory), UMA_ERROR_OUT_OF_MEMORY, "more than"));

  ASSERT_EQ(uma_alloc(far_rank(), 100, 0, &memory), UMA_OK);
  EXPECT_TRUE(
      refused(uma_free(static_cast<char*>(memory) + 1), UMA_ERROR_INVALID_ARGUMENT, "points into"));
  EXPECT_EQ(uma_free(memory), UMA_OK);
  EXPECT_TRUE(refused(uma_free(memory), UMA_ERROR_NOT_OWNED, "freed already"));
  EXPECT_TRUE(refused(uma_free(static_cast<void*>(&memory)), UMA_ERROR_NOT_OWNED, "no reference"));
  EXPECT_EQ(uma_free(nullptr), UMA_OK);
  barrier();
}

TEST(Sharing, CapacityIsRealAndReusedMemoryIsZeroed) {
  for (int round = 0; round < 2; ++round) {
    const Allocation<char> whole(far_rank(), kCapacity);
    void* more = nullptr;
    EXPECT_EQ(uma_alloc(far_rank(), 1, 0, &more), UMA_ERROR_OUT_OF_MEMORY);
    for (const size_t place : {size_t{0}, kCapacity / 2, kCapacity - 1})
      EXPECT_EQ(std::exchange(whole[place], 'x'), 0);
  }
  barrier();
}

TEST(Sharing, FirstTouchMapsAndTheLastReferenceRevokes) {
  for (const int owner : {0, 5}) {
    Allocation<uint64_t> owned;
    if (uma_rank() == owner) owned = Allocation<uint64_t>(0, 8);
    uint64_t* words = from_rank(owner, owned.data());
    words[uma_rank()] = 1;
    barrier();
    EXPECT_EQ(std::count(words, words + 8, 1), 8);
    if (uma_rank() != owner) {
      EXPECT_EQ(uma_free(words), UMA_ERROR_NOT_OWNED);
    }
    barrier();
    owned.reset();
    barrier();
    EXPECT_TRUE(refused(read_word(words), UMA_ERROR_NOT_MAPPED, "freed"));
  }
}

TEST(Sharing, ACallThatRacesWithAFreeGetsTheDataOrAnError) {
  constexpr size_t kBytes = size_t{1} << 20;
  std::vector<char> seen(kBytes);
  for (int round = 0; round < 10; ++round) {
    Allocation<char> owned;
    if (uma_rank() == 0) std::ranges::fill(owned = Allocation<char>(0, kBytes), 7);
    const char* memory = from_rank(0, owned.data());
    if (uma_rank() == 1) check(uma_copy(seen.data(), memory, kBytes));
    barrier();
    owned.reset();
    while (uma_rank() == 1 && uma_copy(seen.data(), memory, kBytes) == UMA_OK) {
      ASSERT_EQ(std::memchr(seen.data(), 0, kBytes), nullptr);
    }
    barrier();
  }
}

TEST(Sharing, PrivateMemoryOpensOnlyToItsHandleAndOutlivesItsOwner) {
  Allocation<uint64_t> owned;
  uma_handle handle{};
  if (uma_rank() == 0) {
    owned = Allocation<uint64_t>(0, 16, UMA_PRIVATE);
    ASSERT_EQ(uma_export(&owned[8], &handle), UMA_OK);
  }
  uint64_t* base = from_rank(0, owned.data());
  handle = from_rank(0, handle);
  if (uma_rank() != 0) {
    EXPECT_TRUE(refused(read_word(base), UMA_ERROR_ACCESS_DENIED, "private"));
  }

  Allocation<uint64_t> imported(handle);
  ASSERT_EQ(imported.data(), base + 8);
  ASSERT_EQ(imported.size(), 8U);
  barrier();
  owned.reset();
  barrier();
  imported[uma_rank()] = 1;
  barrier();
  EXPECT_EQ(std::ranges::count(imported, 1), 8);
  barrier();
  if (uma_rank() != 7) {
    imported.reset();
    EXPECT_EQ(read_word(base), UMA_ERROR_ACCESS_DENIED);
  }
  barrier();
  imported.reset();
  barrier();
  void* pointer = nullptr;
  EXPECT_TRUE(refused(uma_import(&handle, 0, &pointer), UMA_ERROR_STALE_HANDLE, "stale"));
}

TEST(Sharing, AReadOnlyImportCannotWriteOrBeWidened) {
  const Symmetric<uint64_t> memory(1);
  *memory.own() = 42;
  uma_handle handle{};
  ASSERT_EQ(uma_export(memory.own(), &handle), UMA_OK);
  handle = from_rank(0, handle);
  if (uma_rank() == 0) return;
  const Allocation<uint64_t> view(handle, UMA_READ_ONLY);
  const Allocation<uint64_t> again(view.share());
  EXPECT_EQ(again[0], 42U);
  EXPECT_NE(query(again.data()).flags & UMA_READ_ONLY, 0U);
  EXPECT_TRUE(
      refused(uma_fetch_add_u64(again.data(), 1, nullptr), UMA_ERROR_ACCESS_DENIED, "read-only"));
}

TEST(Sharing, EveryFlippedBitOfAHandleIsCaught) {
  const Allocation<char> memory(far_rank(), 1);
  for (size_t bit = 0; bit < 8 * sizeof(uma_handle); ++bit) {
    uma_handle handle = memory.share();
    handle.opaque[bit / 8] ^= 1 << bit % 8;
    void* pointer = nullptr;
    ASSERT_EQ(uma_import(&handle, 0, &pointer), UMA_ERROR_INVALID_HANDLE) << "bit " << bit;
  }
}

TEST(Sharing, MoreImportsThanSlotsMayBeInFlight) {
  const Allocation<char> memory(far_rank(), 1);
  const uma_handle handle = memory.share();
  std::vector<uma_import_request*> requests(300);
  for (auto& request : requests) ASSERT_EQ(uma_import_async(&handle, 0, &request), UMA_OK);
  for (size_t i = 0; i < requests.size(); ++i) {
    void* pointer = nullptr;
    uma_status status = i % 2 == 0 ? uma_import_test(requests[i], &pointer) : UMA_ERROR_NOT_READY;
    if (status == UMA_ERROR_NOT_READY) status = uma_import_wait(requests[i], &pointer);
    ASSERT_EQ(status, UMA_OK);
    ASSERT_EQ(pointer, memory.data());
    ASSERT_EQ(uma_free(pointer), UMA_OK);
  }
  EXPECT_EQ(memory[0], 0);
}

TEST(Sharing, AllocAllDeliversPrivateMemoryAndFailsEverywhereOrNowhere) {
  int* stale = nullptr;
  {
    const Symmetric<int> memory(8, UMA_PRIVATE);
    for (int rank = 0; rank < 8; ++rank) memory[rank][uma_rank()] = 1;
    barrier();
    EXPECT_EQ(std::count(memory.own(), memory.own() + 8, 1), 8);
    stale = memory[neighbour()];
  }
  EXPECT_EQ(read_word(stale), UMA_ERROR_NOT_MAPPED);

  void* pointers[8];
  EXPECT_TRUE(refused(uma_alloc_all(UMA_WORLD, uma_rank() == 6 ? 2 : 1, 0, pointers),
                      UMA_ERROR_MISMATCH, "rank 6 for 2"));
  {
    const Allocation<char> hog =
        uma_rank() == 3 ? Allocation<char>(3, kCapacity) : Allocation<char>();
    EXPECT_EQ(uma_alloc_all(UMA_WORLD, 1, 0, pointers), UMA_ERROR_OUT_OF_MEMORY);
  }
  EXPECT_NO_THROW(Symmetric<char>{kCapacity});
}

// Alternating devices keep the kernel from merging mappings, of which it allows 65,530.
TEST(Scale, MoreAllocationsThanTheKernelHasMappingsStayUsable) {
  std::vector<Allocation<int>> all;
  all.reserve(70000);
  for (int i = 0; i < 70000; ++i) all.emplace_back(i % 1000 == 999 ? 2 : i % 2, 1)[0] = i;
  for (int i = 0; i < 70000; ++i) ASSERT_EQ(all[i][0], i);
}

}  // namespace
}  // namespace uma::test
