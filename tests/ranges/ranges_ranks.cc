// Host memory, pools and ranges of several extents, on two nodes of two GPUs and three pools.
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "tests/ranges/support.h"

namespace uma::test {
namespace {

constexpr size_t kStripe = 64 * kKiB;
constexpr unsigned kPlacedModes[] = {UMA_DIRECT, UMA_POSTED, UMA_CACHED};
constexpr unsigned kModes[] = {UMA_DIRECT, UMA_POSTED, UMA_CACHED, UMA_MANAGED};

uint64_t used_in_pools() {
  uint64_t used = 0;
  for (const int pool : pool_list()) used += memory_of(pool).used;
  return used;
}

TEST(Devices, KeepTheirNumbers) {
  EXPECT_EQ(uma_device_count(), 4);
  EXPECT_EQ(uma_host_device(), UMA_HOST_DEVICE(uma_rank() / 2));
  EXPECT_EQ(pool_list(), (std::vector{UMA_POOL_DEVICE(2), UMA_POOL_DEVICE(3), UMA_POOL_DEVICE(4)}));
  int first = 0;
  int count = 0;
  check(uma_pool_list(&first, 1, &count));
  EXPECT_EQ(std::pair(first, count), std::pair(UMA_POOL_DEVICE(2), 3));

  uma_device_info info{.size = sizeof info};
  check(uma_device_query(UMA_POOL_DEVICE(4), &info));
  EXPECT_EQ(std::tuple(info.node, info.index, info.capacity, info.native),
            std::tuple(4, -1, 32 * kMiB, 0));
  check(uma_device_query(uma_host_device(), &info));
  EXPECT_EQ(std::pair(info.capacity, info.native), std::pair(64 * kMiB, 1));

  void* pointer = nullptr;
  for (const int device : {4, -1, UMA_HOST_DEVICE(2), UMA_HOST_DEVICE(5000), UMA_POOL_DEVICE(0),
                           UMA_POOL_DEVICE(5), UMA_POOL_DEVICE(100), INT32_MAX}) {
    EXPECT_EQ(uma_alloc(device, 1, 0, &pointer), UMA_ERROR_UNKNOWN_DEVICE) << device;
  }
}

TEST(HostMemory, IsNativeOnItsNodeAndCoherentWithAll) {
  char* memory = from_rank(0, uma_rank() == 0 ? allocate_on(uma_host_device(), kMiB) : nullptr);
  const uma_pointer_info info = query(memory);
  const bool own = uma_rank() < 2;
  EXPECT_EQ(info.aperture, own ? UMA_APERTURE_SYS : UMA_APERTURE_PEER);
  EXPECT_EQ(std::pair(info.device, info.native != 0), std::pair(UMA_HOST_DEVICE(0), own));
  EXPECT_EQ(info.fabric_address >> 39, 256U);
  scribble_in_turn(memory, 256 * kKiB, kStripe, 1);
  auto* counter = reinterpret_cast<uint64_t*>(memory + 512 * kKiB);
  for (int i = 0; i < 200; ++i) std::atomic_ref(*counter).fetch_add(1);
  barrier();
  EXPECT_EQ(peek(counter), 800U);
  EXPECT_EQ(memory_of(UMA_HOST_DEVICE(0)).used, kMiB);
  void* more = nullptr;
  EXPECT_TRUE(refused(uma_alloc(UMA_HOST_DEVICE(0), 64 * kMiB, 0, &more), UMA_ERROR_OUT_OF_MEMORY,
                      "the host memory of node 0 is out of memory"));
  barrier();
  if (uma_rank() == 0) check(uma_free(memory));
}

TEST(HostMemory, CanBePrivateAndIsCopiedByTheNode) {
  char* host = allocate_on(uma_host_device(), kMiB, UMA_PRIVATE);
  char* pool = allocate_on(UMA_POOL_DEVICE(2), kMiB, UMA_POSTED);
  std::iota(host, host + kMiB, static_cast<char>(uma_rank()));
  check(uma_put(pool, host, kMiB));
  EXPECT_TRUE(read_all(pool, kMiB) == read_all(host, kMiB));
  const char* first = from_rank(0, host);
  if (uma_rank() != 0) {
    EXPECT_EQ(try_peek(first), UMA_ERROR_ACCESS_DENIED);
  }
  barrier();
  check(uma_free(host));
  check(uma_free(pool));
  barrier();
}

TEST(Interleaved, IsOneRangeForEveryProcess) {
  constexpr size_t kBytes = 10 * kStripe + 100;
  for (const unsigned mode : kPlacedModes) {
    char* memory = from_rank(0, uma_rank() == 0 ? interleave(kStripe, kBytes, mode) : nullptr);
    for (size_t stripe = 0; stripe <= 10; ++stripe) {
      const uma_pointer_info info = query(memory + stripe * kStripe);
      EXPECT_EQ(info.device, UMA_POOL_DEVICE(2 + static_cast<int>(stripe % 3)));
      EXPECT_EQ(std::tuple(info.base, info.bytes, info.flags), std::tuple(memory, kBytes, mode));
    }
    EXPECT_EQ(memory_of(UMA_POOL_DEVICE(2)).used, 4 * kStripe);
    EXPECT_EQ(memory_of(UMA_POOL_DEVICE(3)).used, 3 * kStripe + kPageBytes);
    EXPECT_EQ(memory_of(UMA_POOL_DEVICE(4)).used, 3 * kStripe);
    scribble_in_turn(memory, kBytes, kStripe, mode);

    const std::vector<char> before = read_all(memory, kBytes);
    EXPECT_EQ(uma_memset(memory, 1, 11 * kStripe), UMA_ERROR_OUT_OF_BOUNDS);
    EXPECT_EQ(try_peek(memory + 10 * kStripe + kPageBytes), UMA_ERROR_OUT_OF_BOUNDS);
    EXPECT_TRUE(read_all(memory, kBytes) == before);
    barrier();
    if (uma_rank() == 0) {
      EXPECT_EQ(uma_free(memory + kStripe), UMA_ERROR_INVALID_ARGUMENT);
      check(uma_free(memory));
    }
    barrier();
    for (const size_t stripe : {0, 1, 10})
      EXPECT_EQ(try_peek(memory + stripe * kStripe), UMA_ERROR_NOT_MAPPED);
    EXPECT_EQ(used_in_pools(), 0U);
    barrier();
  }
}

TEST(Interleaved, LivesWhileItIsImportedAndKeepsItsRights) {
  char* memory = uma_rank() == 0 ? interleave(kStripe, 6 * kStripe, UMA_PRIVATE) : nullptr;
  uma_handle handle{};
  if (uma_rank() == 0) {
    check(uma_memset(memory, 9, 6 * kStripe));
    check(uma_export(memory + kStripe + 8, &handle));
  }
  memory = from_rank(0, memory);
  handle = from_rank(0, handle);
  void* imported = nullptr;
  if (uma_rank() != 0) {
    EXPECT_EQ(try_peek(memory + kStripe), UMA_ERROR_ACCESS_DENIED);
    check(uma_import(&handle, UMA_READ_ONLY, &imported));
    EXPECT_EQ(imported, memory + kStripe + 8);
  }
  barrier();
  if (uma_rank() == 0) check(uma_free(memory));
  barrier();
  if (uma_rank() != 0) {
    EXPECT_TRUE(read_all(memory, 6 * kStripe) == std::vector<char>(6 * kStripe, 9));
    for (size_t stripe = 0; stripe < 6; ++stripe)
      EXPECT_EQ(try_poke(memory + stripe * kStripe), UMA_ERROR_ACCESS_DENIED);
    // A handle that is made of it gives no more.
    uma_handle weaker{};
    void* again = nullptr;
    check(uma_export(memory + 2 * kStripe, &weaker));
    check(uma_import(&weaker, 0, &again));
    EXPECT_EQ(try_poke(again), UMA_ERROR_ACCESS_DENIED);
    check(uma_free(again));
    check(uma_import(&handle, 0, &again));
    EXPECT_EQ(uma_memset(memory, 9, 6 * kStripe), UMA_OK);
    check(uma_free(again));
    check(uma_free(imported));
  }
  barrier();
  EXPECT_EQ(uma_import(&handle, 0, &imported), UMA_ERROR_STALE_HANDLE);
  EXPECT_EQ(used_in_pools(), 0U);
  barrier();
}

TEST(Interleaved, WorksWithSignalsCollectivesFilesAndThreads) {
  char* memory = interleave(kStripe, 8 * kStripe);
  std::vector<char> data(3 * kStripe);
  std::iota(data.begin(), data.end(), 1);
  auto* signal = reinterpret_cast<uint64_t*>(memory + 7 * kStripe);
  check(uma_put_signal(memory + 5, data.data(), data.size(), signal, 3, UMA_SIGNAL_SET));
  check(uma_quiet());
  EXPECT_EQ(peek(signal), 3U);
  EXPECT_TRUE(read_all(memory + 5, data.size()) == data);

  FILE* file = tmpfile();
  EXPECT_EQ(write(fileno(file), memory + 5, data.size()), std::ssize(data));
  EXPECT_EQ(pread(fileno(file), memory + 4 * kStripe - 9, data.size(), 0), std::ssize(data));
  fclose(file);
  EXPECT_TRUE(read_all(memory + 4 * kStripe - 9, data.size()) == data);

  const std::vector<char> mine(4 * kStripe, static_cast<char>(uma_rank()));
  check(uma_alltoall(UMA_WORLD, memory + 100, mine.data(), kStripe));
  for (int rank = 0; rank < 4; ++rank) {
    EXPECT_TRUE(read_all(memory + 100 + rank * kStripe, kStripe) ==
                std::vector(kStripe, static_cast<char>(rank)));
  }
  const auto add_across = [](void* at) {
    asm volatile("lock addq $1, (%0)" : : "r"(at) : "memory", "cc");
  };
  EXPECT_TRUE(refused(uma_try(add_across, memory + kStripe - 4), UMA_ERROR_MISALIGNED, "atomic"));
  check(uma_free(memory));

  std::vector<std::jthread> threads(3);
  for (size_t seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([seed] {
      std::vector<char> model(5 * kStripe);
      char* own = interleave(kStripe, model.size());
      scribble(own, model, kStripe, seed);
      EXPECT_TRUE(read_all(own, model.size()) == model);
      check(uma_free(own));
    });
  }
  threads.clear();
  barrier();
}

TEST(Interleaved, RefusesWhatIsWrongOrTooLargeAndKeepsNothing) {
  void* pointer = nullptr;
  const auto attempt = [&](std::vector<int> pools, size_t stripe, size_t bytes, unsigned flags) {
    return uma_alloc_interleaved(pools.data(), static_cast<int>(pools.size()), stripe, bytes, flags,
                                 &pointer);
  };
  constexpr int kPool = UMA_POOL_DEVICE(2);
  constexpr uma_status kInvalid = UMA_ERROR_INVALID_ARGUMENT;
  EXPECT_TRUE(refused(attempt({kPool, kPool}, 0, 1, 0), kInvalid, "pool 2 is named twice"));
  EXPECT_TRUE(refused(attempt({kPool, 1}, 0, 1, 0), kInvalid, "device 1 is not a pool"));
  EXPECT_TRUE(refused(attempt({kPool}, 4096, 1, 0), kInvalid, "multiple of 64 KiB"));
  EXPECT_TRUE(refused(attempt({kPool}, 0, 0, 0), kInvalid, "at least one byte"));
  EXPECT_TRUE(refused(attempt(std::vector(65, kPool), 0, 1, 0), kInvalid, "1 to 64 pools"));
  EXPECT_TRUE(refused(attempt({kPool}, 0, 1, UMA_MANAGED), kInvalid, "cannot be interleaved"));
  if (uma_rank() == 0) {
    EXPECT_EQ(attempt({kPool, UMA_POOL_DEVICE(5)}, 0, 8 * kMiB, 0), UMA_ERROR_UNKNOWN_DEVICE);
    EXPECT_EQ(attempt({}, 0, SIZE_MAX, 0), UMA_ERROR_OUT_OF_MEMORY);
    EXPECT_EQ(attempt({kPool}, 0, SIZE_MAX, 0), UMA_ERROR_OUT_OF_MEMORY);
    for (const auto& pools : {pool_list(), std::vector{UMA_POOL_DEVICE(4), kPool}}) {
      EXPECT_TRUE(refused(attempt(pools, 0, 102 * kMiB, 0), UMA_ERROR_OUT_OF_MEMORY,
                          "pool 4 is out of memory"));
    }
    EXPECT_EQ(used_in_pools(), 0U);
    // More than any one has, and less than one stripe.
    for (const size_t bytes : {96 * kMiB, size_t{1}}) {
      char* memory = interleave(0, bytes);
      EXPECT_EQ(used_in_pools(), round_up(bytes, kPageBytes));
      check(uma_memset(memory + bytes - 1, 1, 1));
      check(uma_free(memory));
    }
  }
  barrier();
}

// The rank with most of that page's bytes; the lowest of equals.
int owner_of_page(const std::vector<size_t>& sizes, size_t page) {
  std::vector<size_t> shares;
  shares.reserve(sizes.size());
  for (size_t start = 0; const size_t size : sizes) {
    const size_t from = std::max(start, page);
    start += size;
    shares.push_back(std::max(std::min(start, page + kPageBytes), from) - from);
  }
  return static_cast<int>(std::ranges::max_element(shares) - shares.begin());
}

TEST(Contiguous, DealsPagesToTheRanksThatHaveMostOfThem) {
  std::mt19937 random(5);
  for (unsigned round = 0; round < 12; ++round) {
    const unsigned mode = kModes[round % std::size(kModes)];
    std::vector<size_t> sizes(uma_size());
    for (size_t& size : sizes) {
      const size_t choices[] = {0, 2048, 2 * kPageBytes, random() % 3000, random() % 90'000};
      size = choices[random() % std::size(choices)];
    }
    sizes[round % sizes.size()] += round % 2;
    const size_t total = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
    ASSERT_GT(total, 0U);
    std::vector<void*> parts(sizes.size());
    const unsigned flags = mode | (round >= 8 ? UMA_PRIVATE : 0);
    check(uma_alloc_contiguous(UMA_WORLD, sizes[uma_rank()], flags, parts.data()));
    char* memory = static_cast<char*>(parts[0]);
    EXPECT_EQ(memory, from_rank(0, memory));
    for (size_t rank = 1; rank < sizes.size(); ++rank)
      EXPECT_EQ(parts[rank], static_cast<char*>(parts[rank - 1]) + sizes[rank - 1]);
    for (size_t page = 0; page < total && mode != UMA_MANAGED; page += kPageBytes)
      EXPECT_EQ(query(memory + page).device, owner_of_page(sizes, page)) << "round " << round;
    if (mode == UMA_MANAGED) check(uma_prefetch(memory, total, uma_device()));
    scribble_in_turn(memory, total, kPageBytes, round);
    EXPECT_EQ(uma_memset(memory, 0, round_up(total, kPageBytes) + 1), UMA_ERROR_OUT_OF_BOUNDS);
    check(uma_free_contiguous(UMA_WORLD, parts.data()));
    for (size_t page = 0; page < total; page += 8 * kPageBytes)
      EXPECT_EQ(try_peek(memory + page), UMA_ERROR_NOT_MAPPED);
  }
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
}

TEST(Contiguous, FailsOnAllRanksOrNone) {
  const uint64_t used = memory_of(uma_device()).used;
  std::vector<void*> parts(uma_size(), &parts);
  check(uma_alloc_contiguous(UMA_WORLD, 0, 0, parts.data()));
  EXPECT_EQ(parts, std::vector<void*>(uma_size()));
  check(uma_free_contiguous(UMA_WORLD, parts.data()));

  const bool odd = uma_rank() == 2;
  EXPECT_EQ(uma_alloc_contiguous(UMA_WORLD, odd ? kGiB : kMiB, 0, parts.data()),
            UMA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(uma_alloc_contiguous(UMA_WORLD, odd ? SIZE_MAX : 1, 0, parts.data()),
            UMA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(uma_alloc_contiguous(UMA_WORLD, 8, odd ? UMA_POSTED : 0, parts.data()),
            UMA_ERROR_MISMATCH);
  EXPECT_EQ(uma_alloc_contiguous(UMA_WORLD, 8, 0, odd ? nullptr : parts.data()),
            UMA_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ((odd ? uma_alloc_all : uma_alloc_contiguous)(UMA_WORLD, 8, 0, parts.data()),
            UMA_ERROR_MISMATCH);
  EXPECT_EQ(memory_of(uma_device()).used, used);

  check(uma_alloc_contiguous(UMA_WORLD, 5000, 0, parts.data()));
  check(uma_free_contiguous(UMA_WORLD, parts.data()));
  EXPECT_EQ(uma_free_contiguous(UMA_WORLD, parts.data()), UMA_ERROR_NOT_OWNED);
  EXPECT_EQ(memory_of(uma_device()).used, used);
}

}  // namespace
}  // namespace uma::test
