// The calls of <uma/queue.h>, and several GPUs in one process.
#include <numeric>
#include <random>
#include <thread>

#include "tests/faults/stopped.h"
#include "tests/queues/support.h"

namespace uma::test {
namespace {

uint64_t packets_sent() {
  uma_counters counters{.size = sizeof counters};
  check(uma_counters_query(&counters));
  return counters.packets_sent;
}

TEST(Queue, GathersAndScattersAsAModelDoes) {
  constexpr size_t kBytes = 200'000;
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  std::vector<Allocation<char>> memory;
  for (const auto& [device, mode] : {std::pair{0, UMA_DIRECT},
                                     {1, UMA_DIRECT},
                                     {2, UMA_POSTED},
                                     {1, UMA_CACHED},
                                     {2, UMA_MANAGED}}) {
    memory.emplace_back(device, kBytes, mode);
  }
  std::vector<std::string> model(memory.size(), std::string(kBytes, '\0'));
  const OwnedQueue queue = make_queue();
  std::deque<std::pair<std::string, std::string>> loads;  // what came, and what should have
  std::mt19937 random(1);
  uma_ticket last = 0;
  for (int call = 0; call < 150; ++call) {
    const bool writes = random() % 2 == 0;
    std::deque<std::string> sources;
    std::vector<uma_piece> pieces(1 + random() % 12);
    for (uma_piece& piece : pieces) {
      const size_t which = random() % memory.size();
      const size_t bytes = random() % (random() % 16 == 0 ? 150'000 : 70);
      const size_t offset = random() % (kBytes - bytes);
      std::string& buffer =
          writes ? sources.emplace_back(bytes, static_cast<char>(random()))
                 : loads.emplace_back(std::string(bytes, '?'), model[which].substr(offset, bytes))
                       .first;
      if (writes) model[which].replace(offset, bytes, buffer);
      piece = {&memory[which][offset], buffer.data(), bytes};
    }
    check(writes ? uma_queue_scatter(queue.get(), pieces.data(), pieces.size())
                 : uma_queue_gather(queue.get(), pieces.data(), pieces.size(), &last));
  }
  check(uma_queue_wait(queue.get(), last));
  for (const auto& [came, expected] : loads) ASSERT_TRUE(came == expected);
}

TEST(Queue, KeepsThousandsOfRequestsInFlightWithoutWaiting) {
  constexpr size_t kLoads = 2500;
  const Fabric fabric;
  const Attached attached(fabric);
  std::vector<uint64_t> values(kLoads);
  std::iota(values.begin(), values.end(), 1);
  const Allocation<uint64_t> words(1, kLoads);
  check(uma_copy(words.data(), values.data(), kLoads * sizeof(uint64_t)));
  const OwnedQueue queue = make_queue();
  std::vector<uint64_t> seen(kLoads);
  uma_ticket last = 0;
  {
    const Stopped frozen(fabric, "node-1");
    for (size_t i = 0; i < kLoads; ++i) {
      const uma_piece piece{&words[i], &seen[i], sizeof(uint64_t)};
      check(uma_queue_gather(queue.get(), &piece, 1, &last));
    }
    check(uma_queue_fence(queue.get(), &last));
    EXPECT_EQ(uma_queue_test(queue.get(), 1), UMA_ERROR_NOT_READY);
  }
  check(uma_queue_wait(queue.get(), last));
  EXPECT_EQ(seen, values);
}

TEST(Queue, KeepsPiecesForOneAddressInOrderWhereverTheyComeFrom) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  const Allocation<uint64_t> second(0, 1);
  uint64_t first = 1;
  second[0] = 2;
  const std::array<uma_piece, 2> pieces{
      {{word.data(), &first, 8}, {word.data(), second.data(), 8}}};
  check(uma_queue_scatter(make_queue().get(), pieces.data(), pieces.size()));
  EXPECT_EQ(word[0], 2);
}

TEST(Queue, PacksAGatherIntoFewPackets) {
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  const std::array<Allocation<uint64_t>, 2> words{{{1, 4096}, {2, 4096}}};
  std::vector<uint64_t> seen(8192, 1);
  std::vector<uma_piece> pieces(seen.size());
  for (size_t i = 0; i < seen.size(); ++i) pieces[i] = {&words[i % 2][i / 2], &seen[i], 8};
  const OwnedQueue queue = make_queue();
  const uint64_t before = packets_sent();
  uma_ticket ticket = 0;
  check(uma_queue_gather(queue.get(), pieces.data(), pieces.size(), &ticket));
  check(uma_queue_wait(queue.get(), ticket));
  EXPECT_EQ(std::ranges::count(seen, 0), seen.size());
  EXPECT_LT(packets_sent() - before, 100);
}

TEST(Queue, GoesOnWhenAnotherHoldsEveryTicket) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  const uint64_t one = 1;
  const std::array queues{make_queue(), make_queue()};
  std::vector<uint64_t> old(10'000);
  std::array<uma_ticket, 2> last{};
  for (size_t i = 0; i < old.size(); ++i) {
    const size_t which = i / 9000;
    check(uma_queue_atomic(queues[which].get(), word.data(), UMA_ATOMIC_ADD, 8, &one, nullptr,
                           &old[i], &last[which]));
  }
  check(add_one(word.data()));
  for (const size_t which : {0, 1}) check(uma_queue_wait(queues[which].get(), last[which]));
  for (size_t i = 0; i < old.size(); ++i) ASSERT_EQ(old[i], i);
}

TEST(Queue, GivesAFailureToItsTicketOnce) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, 2);
  poison(fabric, &words[1]);
  const OwnedQueue queue = make_queue();
  uint64_t seen = 0;
  std::array<uma_ticket, 3> tickets{};
  for (size_t i = 0; i < tickets.size(); ++i) {
    const uma_piece piece{&words[i % 2], &seen, sizeof seen};
    check(uma_queue_gather(queue.get(), &piece, 1, &tickets[i]));
  }
  EXPECT_EQ(uma_queue_wait(queue.get(), tickets[0]), UMA_OK);
  EXPECT_TRUE(refused(uma_queue_wait(queue.get(), tickets[2]), UMA_ERROR_POISONED, "poisoned"));
  EXPECT_EQ(uma_queue_wait(queue.get(), tickets[2]), UMA_OK);

  const uma_piece beyond{words.data(), &seen, 8192};
  EXPECT_EQ(uma_queue_gather(queue.get(), &beyond, 1, nullptr), UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_TRUE(refused(uma_queue_wait(queue.get(), 99), UMA_ERROR_INVALID_ARGUMENT, "no ticket 99"));
  EXPECT_EQ(uma_queue_atomic(queue.get(), words.data(), UMA_ATOMIC_ADD, 3, &seen, nullptr, nullptr,
                             nullptr),
            UMA_ERROR_INVALID_ARGUMENT);
}

TEST(Queue, MakesMultimemOperationsWithoutWaiting) {
  constexpr size_t kCount = 50'000;
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  const Multicast multicast({0, 1, 2}, kCount * sizeof(uint32_t));
  const OwnedQueue queue = make_queue();
  std::vector<uint32_t> values(kCount);
  std::iota(values.begin(), values.end(), 0);
  std::vector<uint32_t> sums(kCount);
  uma_ticket last = 0;
  {
    const Stopped frozen(fabric, "node-2");
    check(uma_queue_multimem_store(queue.get(), multicast.all, values.data(),
                                   kCount * sizeof(uint32_t), nullptr));
    check(uma_queue_multimem_reduce(queue.get(), multicast.all, values.data(), kCount, UMA_U32,
                                    UMA_SUM, nullptr));
    check(uma_queue_multimem_load_reduce(queue.get(), sums.data(), multicast.all, kCount, UMA_U32,
                                         UMA_SUM, &last));
    EXPECT_EQ(uma_queue_test(queue.get(), last), UMA_ERROR_NOT_READY);
  }
  check(uma_queue_wait(queue.get(), last));
  for (size_t i = 0; i < kCount; ++i) ASSERT_EQ(sums[i], 6 * i);
}

TEST(Queue, OutlivesFinalizeHarmlessly) {
  const Fabric fabric;
  uma_queue* queue = nullptr;
  {
    const Attached attached(fabric);
    queue = make_queue().release();
    check(uma_queue_fence(queue, nullptr));
  }
  const Attached again(fabric);
  EXPECT_TRUE(refused(uma_queue_fence(queue, nullptr), UMA_ERROR_NOT_INITIALIZED, "uma_finalize"));
  EXPECT_EQ(uma_queue_destroy(queue), UMA_OK);
}

TEST(PacedDevices, KeepOneThreadsRequestsInOrder) {
  const Fabric fabric({"--nodes", "2", "--gpus-per-node", "2", "--dilate", "100000"});
  const Attached attached(fabric);
  const Allocation<char> far(2, 1 << 18, UMA_POSTED);
  const std::string data(far.size(), 'x');
  check(uma_put(far.data(), data.data(), data.size()));
  check(uma_set_device(1));
  check(uma_memset(&far[data.size() - 1], 'y', 1));
  check(uma_quiet());
  EXPECT_EQ(far[data.size() - 1], 'y');
}

class Devices : public testing::Test {
 protected:
  const Fabric fabric_{{"--nodes", "2", "--gpus-per-node", "2"}};
  const Attached attached_{fabric_};
};

TEST_F(Devices, AreChosenByEachThreadAndKeptByItsStreams) {
  EXPECT_TRUE(refused(uma_set_device(2), UMA_ERROR_INVALID_ARGUMENT, "is on node 1"));
  check(uma_set_device(1));
  const Stream stream;
  std::thread([] { EXPECT_EQ(uma_device(), 0); }).join();
  EXPECT_TRUE(refused(uma_set_device(9), UMA_ERROR_UNKNOWN_DEVICE, "rank 0 (device 1)"));
  check(uma_set_device(0));
  stream.launch({4}, [](const uma_block&) {
    EXPECT_EQ(uma_device(), 1);
    EXPECT_EQ(uma_set_device(0), UMA_ERROR_INVALID_ARGUMENT);
  });
  stream.synchronize();
}

TEST_F(Devices, HaveTheirOwnRightsToAMapping) {
  constexpr size_t kBytes = 2 << 20;
  for (const int home : {0, 2}) {
    uma_mem mem = 0;
    void* base = nullptr;
    check(uma_mem_create(home, kBytes, UMA_DIRECT, &mem));
    check(uma_mem_address_reserve(kBytes, 0, nullptr, &base));
    check(uma_mem_map(base, kBytes, 0, mem));
    const auto grant = [&](int device, uma_mem_access access) {
      const uma_mem_access_desc desc{device, access};
      check(uma_mem_set_access(base, kBytes, &desc, 1));
    };
    uint64_t value = 0;
    grant(1, UMA_MEM_READ_WRITE);
    check(uma_set_device(1));
    EXPECT_EQ(add_one(base), UMA_OK);
    check(uma_set_device(0));
    EXPECT_TRUE(refused(uma_copy(&value, base, 8), UMA_ERROR_ACCESS_DENIED, "no access"));
    grant(0, UMA_MEM_READ);
    EXPECT_TRUE(refused(add_one(base), UMA_ERROR_ACCESS_DENIED, "read-only"));
    check(uma_copy(&value, base, 8));
    EXPECT_EQ(value, 1);
  }
}

TEST_F(Devices, ReadTheirOwnCopiesOfAMulticastObject) {
  const Multicast multicast({0, 1, 2}, 64);
  for (const int device : {0, 1}) multicast.copies[device][0] = 10 + device;
  for (const int device : {1, 0}) {
    check(uma_set_device(device));
    EXPECT_EQ(*static_cast<volatile uint32_t*>(multicast.all), 10 + device);
  }
}

TEST_F(Devices, UpdateEveryCopyByAnInstructionWithNoLock) {
  const Multicast multicast({0, 2}, 64);
  asm volatile("addl $5, %0; orl $2, %0; incl %0" : "+m"(*multicast.all));
  for (const auto& copy : multicast.copies) EXPECT_EQ(copy[0], 8);
}

}  // namespace
}  // namespace uma::test
