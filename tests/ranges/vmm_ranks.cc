// Virtual memory management, on the fabric of ranges_ranks.cc.
#include <thread>

#include "tests/ranges/support.h"

namespace uma::test {
namespace {

constexpr size_t kUnit = 2 * kMiB;
constexpr size_t kBlock = 64 * kKiB;
constexpr uma_status kInvalid = UMA_ERROR_INVALID_ARGUMENT;

uma_mem create(int device, size_t bytes = kUnit, unsigned flags = 0) {
  uma_mem mem = 0;
  check(uma_mem_create(device, bytes, flags, &mem));
  return mem;
}

char* reserve(size_t bytes, size_t alignment = 0, void* hint = nullptr) {
  void* pointer = nullptr;
  check(uma_mem_address_reserve(bytes, alignment, hint, &pointer));
  return static_cast<char*>(pointer);
}

uma_status allow(void* pointer, size_t bytes, uma_mem_access access, int device = uma_device()) {
  const uma_mem_access_desc desc{device, access};
  return uma_mem_set_access(pointer, bytes, &desc, 1);
}

char* map_all(uma_mem mem, size_t bytes = kUnit) {
  char* memory = reserve(bytes);
  check(uma_mem_map(memory, bytes, 0, mem));
  check(allow(memory, bytes, UMA_MEM_READ_WRITE));
  return memory;
}

void unmap_all(void* memory, size_t bytes = kUnit) {
  check(uma_mem_unmap(memory, bytes));
  check(uma_mem_address_free(memory, bytes));
}

std::vector<int> every_kind_of_device() {
  return {uma_device(), neighbour(), far_rank(), uma_host_device(), UMA_POOL_DEVICE(3)};
}

TEST(Vmm, AccessStartsClosedAndIsEnforced) {
  for (const int device : every_kind_of_device()) {
    size_t granularity = 0;
    check(uma_mem_granularity(device, &granularity));
    EXPECT_EQ(granularity, kUnit);
    const uma_mem mem = create(device);
    char* memory = reserve(kUnit);
    uint64_t word = 0;
    EXPECT_TRUE(refused(try_peek(memory), UMA_ERROR_NOT_MAPPED, "private address"));
    check(uma_mem_map(memory, kUnit, 0, mem));
    check(allow(memory, kUnit, UMA_MEM_READ_WRITE, far_rank()));
    EXPECT_TRUE(refused(try_peek(memory), UMA_ERROR_ACCESS_DENIED, "uma_mem_set_access"));
    EXPECT_EQ(uma_copy(&word, memory, 8), UMA_ERROR_ACCESS_DENIED);

    check(allow(memory, kUnit, UMA_MEM_READ_WRITE));
    EXPECT_EQ(peek(memory + kUnit - 8), 0U);
    poke(memory, 42);
    EXPECT_EQ(query(memory).device, device);
    EXPECT_EQ(try_peek(memory + kUnit - 4), UMA_ERROR_NOT_MAPPED);

    check(allow(memory, kUnit, UMA_MEM_READ));
    EXPECT_TRUE(refused(try_poke(memory), UMA_ERROR_ACCESS_DENIED, "read-only"));
    EXPECT_TRUE(refused(uma_put(memory, &word, 8), UMA_ERROR_ACCESS_DENIED, "mapped read-only"));
    EXPECT_EQ(uma_fetch_add_u64(reinterpret_cast<uint64_t*>(memory), 1, &word),
              UMA_ERROR_ACCESS_DENIED);
    EXPECT_EQ(peek(memory), 42U);
    for (const auto& [asked, expected] : {std::pair(uma_device(), UMA_MEM_READ),
                                          {far_rank(), UMA_MEM_READ_WRITE},
                                          {neighbour(), UMA_MEM_NO_ACCESS}}) {
      uma_mem_access access{};
      check(uma_mem_get_access(memory + 1, asked, &access));
      EXPECT_EQ(access, expected);
    }
    check(allow(memory, kUnit, UMA_MEM_NO_ACCESS));
    EXPECT_EQ(try_peek(memory), UMA_ERROR_ACCESS_DENIED);

    check(allow(memory, kUnit, UMA_MEM_READ_WRITE));
    check(uma_mem_unmap(memory, kUnit));
    EXPECT_EQ(try_peek(memory), UMA_ERROR_NOT_MAPPED);
    check(uma_mem_map(memory, kUnit, 0, mem));
    EXPECT_EQ(try_peek(memory), UMA_ERROR_ACCESS_DENIED);
    unmap_all(memory);
    check(uma_mem_release(mem));
  }
  barrier();
}

TEST(Vmm, MemoryCanBeMappedTwiceAndOutlivesItsRelease) {
  for (const int device : {uma_device(), far_rank()}) {
    const uint64_t used = memory_of(device).used;
    const uma_mem mem = create(device, 2 * kUnit, UMA_POSTED);
    // A ring buffer: its second half comes before it again.
    char* memory = reserve(3 * kUnit);
    check(uma_mem_map(memory, kUnit, kUnit, mem));
    check(uma_mem_map(memory + kUnit, 2 * kUnit, 0, mem));
    check(allow(memory, 3 * kUnit, UMA_MEM_READ_WRITE));
    check(uma_mem_release(mem));
    EXPECT_EQ(uma_mem_release(mem), UMA_ERROR_INVALID_HANDLE);
    poke(memory + kUnit - 4, 0x1111'1111'2222'2222);
    EXPECT_EQ(peek(memory + 3 * kUnit - 8) >> 32, 0x2222'2222U);

    check(uma_mem_unmap(memory, kUnit));
    EXPECT_EQ(peek(memory + kUnit), 0x1111'1111U);
    uma_mem again = 0;
    check(uma_mem_retain(memory + kUnit + 5, &again));
    EXPECT_EQ(again, mem);
    check(uma_mem_unmap(memory + kUnit, 2 * kUnit));
    uma_mem_info info{.size = sizeof info};
    check(uma_mem_query(mem, &info));
    EXPECT_EQ(std::tuple(info.bytes, info.device, info.flags),
              std::tuple(2 * kUnit, device, UMA_POSTED));
    check(uma_mem_map(memory, kUnit, 0, mem));
    check(uma_mem_release(mem));
    EXPECT_EQ(memory_of(device).used, used + 2 * kUnit);
    check(uma_mem_unmap(memory, kUnit));
    EXPECT_EQ(memory_of(device).used, used);
    check(uma_mem_address_free(memory, 3 * kUnit));
    barrier();
  }
}

TEST(Vmm, OneRangeCanSpanEveryKindOfDevice) {
  const std::vector<int> devices = every_kind_of_device();
  std::vector<char> model(devices.size() * kUnit);
  char* memory = reserve(model.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    const uma_mem mem = create(devices[i]);
    check(uma_mem_map(memory + i * kUnit, kUnit, 0, mem));
    check(uma_mem_release(mem));
  }
  check(allow(memory, model.size(), UMA_MEM_READ_WRITE));
  if (uma_rank() == 0) scribble(memory, model, kUnit, 3);
  // A call that fails at a later mapping has written nothing.
  for (const uma_mem_access access : {UMA_MEM_NO_ACCESS, UMA_MEM_READ}) {
    check(allow(memory + 3 * kUnit, kUnit, access));
    EXPECT_EQ(uma_memset(memory, 1, model.size()), UMA_ERROR_ACCESS_DENIED);
  }
  EXPECT_TRUE(read_all(memory, model.size()) == model);

  const std::vector<char> mine(4 * kBlock, static_cast<char>(uma_rank()));
  check(uma_alltoall(UMA_WORLD, memory, mine.data(), kBlock));
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(memory[rank * kBlock + 1], rank);
  unmap_all(memory, model.size());
  barrier();
}

TEST(Vmm, AddressesArePrivateAndHandlesAreShared) {
  const uma_mem own = create(uma_device());
  char* memory = map_all(own);
  EXPECT_EQ(memory, from_rank(0, memory));
  poke(memory, 100 + uma_rank());
  char* elsewhere = uma_rank() == 0 ? map_all(own) : nullptr;
  elsewhere = from_rank(0, elsewhere);
  EXPECT_EQ(peek(memory), 100U + uma_rank());
  uint64_t word = 0;
  if (uma_rank() != 0) {
    EXPECT_TRUE(refused(uma_copy(&word, elsewhere, 8), UMA_ERROR_NOT_MAPPED, "another process"));
  }

  uma_handle handle{};
  EXPECT_TRUE(refused(uma_export(memory, &handle), kInvalid, "uma_mem_export"));
  check(uma_mem_export(own, &handle));
  handle = from_rank(0, handle);
  void* pointer = nullptr;
  EXPECT_TRUE(
      refused(uma_import(&handle, 0, &pointer), UMA_ERROR_INVALID_HANDLE, "uma_mem_import"));
  uma_mem shared = 0;
  check(uma_mem_import(&handle, &shared));
  if (uma_rank() == 0) unmap_all(elsewhere);
  unmap_all(memory);
  check(uma_mem_release(own));

  memory = map_all(shared);
  check(uma_mem_release(shared));
  std::atomic_ref(*reinterpret_cast<uint64_t*>(memory)).fetch_add(1);
  barrier();
  EXPECT_EQ(peek(memory), 104U);
  unmap_all(memory);
  barrier();
  EXPECT_EQ(uma_mem_import(&handle, &shared), UMA_ERROR_STALE_HANDLE);
}

TEST(Vmm, RefusesWhatCudaRefuses) {
  uma_mem mem = 0;
  void* pointer = nullptr;
  EXPECT_TRUE(refused(uma_mem_create(0, kMiB, 0, &mem), kInvalid, "multiple of 2 MiB"));
  EXPECT_EQ(uma_mem_create(0, 0, 0, &mem), kInvalid);
  EXPECT_EQ(uma_mem_create(0, kUnit, UMA_MANAGED, &mem), kInvalid);
  EXPECT_EQ(uma_mem_create(0, kUnit, 0, nullptr), kInvalid);
  EXPECT_EQ(uma_mem_create(9, kUnit, 0, &mem), UMA_ERROR_UNKNOWN_DEVICE);
  EXPECT_EQ(uma_mem_create(0, kGiB, 0, &mem), UMA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(uma_mem_address_reserve(0, 0, nullptr, &pointer), kInvalid);
  EXPECT_EQ(uma_mem_address_reserve(100, 0, nullptr, &pointer), kInvalid);
  EXPECT_EQ(uma_mem_address_reserve(kUnit, 3, nullptr, &pointer), kInvalid);
  EXPECT_EQ(uma_mem_address_reserve(-kUnit, 0, nullptr, &pointer), UMA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(uma_mem_address_reserve(kUnit, size_t{1} << 63, nullptr, &pointer),
            UMA_ERROR_OUT_OF_MEMORY);

  mem = create(uma_device(), 2 * kUnit);
  char* memory = reserve(4 * kUnit, kGiB);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % kGiB, 0U);
  EXPECT_EQ(uma_mem_map(memory + 4096, kUnit, 0, mem), kInvalid);
  EXPECT_EQ(uma_mem_map(memory, kMiB, 0, mem), kInvalid);
  EXPECT_EQ(uma_mem_map(memory, 0, 0, mem), kInvalid);
  EXPECT_EQ(uma_mem_map(memory, 2 * kUnit, kUnit, mem), UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(uma_mem_map(memory, kUnit, 0, 0), UMA_ERROR_INVALID_HANDLE);
  EXPECT_TRUE(refused(uma_mem_map(memory + 3 * kUnit, 2 * kUnit, 0, mem), kInvalid, "reserve"));
  check(uma_mem_map(memory, 2 * kUnit, 0, mem));
  EXPECT_TRUE(refused(uma_mem_map(memory + kUnit, kUnit, 0, mem), kInvalid, "already"));
  EXPECT_TRUE(refused(uma_mem_unmap(memory, kUnit), kInvalid, "only a part"));
  EXPECT_EQ(uma_mem_unmap(memory + kUnit, kUnit), kInvalid);
  EXPECT_EQ(uma_mem_unmap(memory, 4 * kUnit), UMA_ERROR_NOT_MAPPED);
  EXPECT_EQ(allow(memory, 4 * kUnit, UMA_MEM_READ), UMA_ERROR_NOT_MAPPED);
  EXPECT_EQ(allow(memory, kUnit, UMA_MEM_READ), kInvalid);
  EXPECT_EQ(allow(memory, 2 * kUnit, static_cast<uma_mem_access>(2)), kInvalid);
  EXPECT_EQ(allow(memory, 2 * kUnit, UMA_MEM_READ, 9), UMA_ERROR_UNKNOWN_DEVICE);
  EXPECT_EQ(try_peek(memory), UMA_ERROR_ACCESS_DENIED);
  EXPECT_TRUE(refused(uma_mem_address_free(memory, 4 * kUnit), kInvalid, "still mapped"));
  EXPECT_EQ(uma_free(memory), UMA_ERROR_NOT_OWNED);
  check(uma_mem_unmap(memory, 2 * kUnit));

  // A vector grows in place, unless that is taken.
  char* more = reserve(kUnit, 0, memory + 4 * kUnit);
  EXPECT_EQ(more, memory + 4 * kUnit);
  char* other = reserve(kUnit, 0, more);
  EXPECT_NE(other, more);
  check(uma_mem_map(memory + 3 * kUnit, 2 * kUnit, 0, mem));
  check(uma_mem_unmap(memory + 3 * kUnit, 2 * kUnit));
  EXPECT_EQ(uma_mem_address_free(memory, 5 * kUnit), kInvalid);
  for (char* reserved : {more, other}) check(uma_mem_address_free(reserved, kUnit));
  check(uma_mem_address_free(memory, 4 * kUnit));
  EXPECT_EQ(uma_mem_address_free(memory, 4 * kUnit), kInvalid);
  check(uma_mem_release(mem));

  char* plain = allocate_on(uma_device(), kUnit);
  uma_handle handle{};
  check(uma_export(plain, &handle));
  EXPECT_TRUE(refused(uma_mem_import(&handle, &mem), UMA_ERROR_INVALID_HANDLE, "use uma_import"));
  check(uma_free(plain));
}

TEST(Vmm, AddressesAreUsedAgainWhenTheyWrap) {
  char* kept = reserve(kUnit);
  for (int round = 0; round < 20; ++round) {
    char* memory = reserve(3 * kTiB);
    EXPECT_TRUE(memory > kept || memory + 3 * kTiB <= kept);
    check(uma_mem_address_free(memory, 3 * kTiB));
  }
  check(uma_mem_address_free(kept, kUnit));
}

TEST(Vmm, ThreadsReadWhileOthersMapAndChangeRights) {
  for (const int device : {uma_device(), far_rank()}) {
    const uma_mem mem = create(device);
    char* steady = map_all(mem);
    char* fickle = map_all(mem);
    poke(steady, 7);
    std::atomic<bool> done = false;
    std::jthread reader([&] {
      for (uint64_t word = 0; !done; std::this_thread::yield()) {
        ASSERT_EQ(peek(steady), 7U);
        // A call may be refused, and is never a signal.
        if (uma_copy(&word, fickle, 8) == UMA_OK) {
          ASSERT_EQ(word, 7U);
        }
      }
    });
    std::jthread mapper([&] {
      for (size_t round = 1; round <= 30; ++round) {
        char* again = map_all(mem);
        poke(again + 8, round);
        EXPECT_EQ(peek(steady + 8), round);
        unmap_all(again);
      }
    });
    for (int round = 0; round < 100; ++round) {
      check(allow(steady, kUnit, round % 2 == 0 ? UMA_MEM_READ : UMA_MEM_READ_WRITE));
      check(allow(fickle, kUnit, UMA_MEM_NO_ACCESS));
      check(uma_mem_unmap(fickle, kUnit));
      check(uma_mem_map(fickle, kUnit, 0, mem));
      check(allow(fickle, kUnit, UMA_MEM_READ));
      std::this_thread::yield();
    }
    mapper.join();
    done = true;
    reader.join();
    for (char* memory : {steady, fickle}) unmap_all(memory);
    check(uma_mem_release(mem));
  }
  barrier();
}

}  // namespace
}  // namespace uma::test
