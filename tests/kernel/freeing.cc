// Freeing and unmapping memory that queued work may still use.
#include <gtest/gtest.h>
#include <uma/queue.h>
#include <uma/vmm.h>

#include <atomic>
#include <fstream>
#include <optional>
#include <thread>
#include <uma/uma.hpp>

namespace uma::test {
namespace {

using namespace std::chrono_literals;

int far_device() { return uma_rank() == 2 ? 0 : 2; }

bool is_allocated(const void* pointer) {
  char byte = 0;
  return uma_copy(&byte, pointer, 1) == UMA_OK;
}

// A kernel that names no memory, and runs until it is told to stop. Then it adds 1 at `target`.
class Persistent {
 public:
  Persistent() {
    stream_.launch({1}, [this](const uma_block&) {
      stops_.wait(false);
      if (target != nullptr) ++*target;
    });
  }
  ~Persistent() { EXPECT_EQ(stop(), UMA_OK); }
  uma_status stop() {
    stops_ = true;
    stops_.notify_all();
    return uma_stream_synchronize(stream_.get());
  }

  long* target = nullptr;

 private:
  std::atomic<bool> stops_{false};
  Stream stream_;
};

// Writes there after more than a free's grace for other kernels, and then sets `done`.
void write_late(const Stream& stream, long* word, std::atomic<bool>& done) {
  stream.launch({1}, [word, &done](const uma_block&) {
    std::this_thread::sleep_for(300ms);
    *word = 1;
    done = true;
  });
}

TEST(Freeing, WaitsForAKernelThatNamesTheMemory) {
  Allocation<long> memory(far_device(), 100);
  long* word = &memory[50];
  const Stream stream;
  std::atomic<bool> done = false;
  write_late(stream, word, done);
  memory.reset();
  EXPECT_TRUE(done);
  stream.synchronize();
  EXPECT_FALSE(is_allocated(word));
}

TEST(Freeing, WaitsForCopies) {
  Allocation<long> memory(far_device(), 1);
  memory[0] = 7;
  const Stream stream;
  stream.launch({1}, [](const uma_block&) { std::this_thread::sleep_for(300ms); });
  long seen = 0;
  stream.copy(&seen, memory.data(), sizeof seen);
  memory.reset();
  EXPECT_EQ(seen, 7);
  stream.synchronize();
}

TEST(Freeing, IsPutOffUntilAPersistentKernelEnds) {
  long* word = nullptr;
  check(uma_alloc(far_device(), sizeof *word, UMA_DIRECT, reinterpret_cast<void**>(&word)));
  Persistent kernel;
  kernel.target = word;
  EXPECT_EQ(uma_free(word), UMA_OK);
  EXPECT_TRUE(is_allocated(word));
  EXPECT_NE(uma_free(word + 512), UMA_OK);
  EXPECT_EQ(kernel.stop(), UMA_OK);
  EXPECT_FALSE(is_allocated(word));
}

TEST(Freeing, ThatIsPutOffDoesNotRunOutOfMemory) {
  const Persistent kernel;
  for (int round = 0; round < 3; ++round)
    EXPECT_NO_THROW(Allocation<char>(uma_device(), 100 << 20));
}

TEST(Freeing, WorksInAKernel) {
  void* memory = nullptr;
  check(uma_alloc(far_device(), 8, UMA_DIRECT, &memory));
  const Stream stream;
  stream.launch({1}, [memory](const uma_block&) { check(uma_free(memory)); });
  stream.synchronize();
  EXPECT_FALSE(is_allocated(memory));
}

TEST(Freeing, TogetherKeepsAPeersPartForAKernel) {
  std::optional<Persistent> kernel;
  long* theirs = nullptr;
  {
    const Symmetric<long> memory(1);
    theirs = memory[2];
    if (uma_rank() == 0) kernel.emplace().target = theirs;
  }
  if (!kernel) return;
  EXPECT_EQ(kernel->stop(), UMA_OK);
  EXPECT_FALSE(is_allocated(theirs));
}

TEST(Freeing, LetsAQueuesRequestsLand) {
  Allocation<long> memory(far_device(), 1 << 17);
  memory[memory.size() - 1] = 9;
  uma_queue* queue = nullptr;
  check(uma_queue_create(uma_device(), &queue));
  std::vector<long> seen(memory.size());
  const uma_piece piece{.fabric = memory.data(), .buffer = seen.data(), .bytes = 1 << 20};
  uma_ticket ticket = 0;
  check(uma_queue_gather(queue, &piece, 1, &ticket));
  memory.reset();
  EXPECT_EQ(uma_queue_test(queue, ticket), UMA_OK);
  EXPECT_EQ(seen.back(), 9);
  check(uma_queue_destroy(queue));
}

TEST(Freeing, UnmapWaitsToo) {
  constexpr size_t kBytes = 2 << 20;
  uma_mem mem = 0;
  void* place = nullptr;
  check(uma_mem_create(far_device(), kBytes, UMA_DIRECT, &mem));
  check(uma_mem_address_reserve(kBytes, 0, nullptr, &place));
  check(uma_mem_map(place, kBytes, 0, mem));
  const uma_mem_access_desc access{.device = uma_device(), .access = UMA_MEM_READ_WRITE};
  check(uma_mem_set_access(place, kBytes, &access, 1));
  const Stream stream;
  std::atomic<bool> done = false;
  write_late(stream, static_cast<long*>(place), done);
  check(uma_mem_unmap(place, kBytes));
  EXPECT_TRUE(done);
  stream.synchronize();
  check(uma_mem_release(mem));
}

TEST(Freeing, AMulticastObjectWaitsToo) {
  void* local = nullptr;
  void* all = nullptr;
  check(uma_multicast_alloc(UMA_WORLD, 4096, &local, &all));
  const Stream stream;
  std::atomic<bool> done = false;
  if (uma_rank() == 2) write_late(stream, static_cast<long*>(all), done);
  check(uma_multicast_free(UMA_WORLD, local, all));
  EXPECT_EQ(done, uma_rank() == 2);
  stream.synchronize();
}

long page_table_kib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmPTE:";) {
  }
  long kib = 0;
  status >> kib;
  return kib;
}

TEST(Freeing, FreesPageTables) {
  if (uma_rank() == 0) {
    constexpr long kRounds = 200;
    const long before = page_table_kib();
    for (long round = 0; round < kRounds; ++round) {
      const unsigned mode = round % 2 == 0 ? UMA_DIRECT : UMA_MANAGED;
      Allocation<char>(uma_device(), 2 << 20, mode)[0] = 1;
    }
    EXPECT_GT(before, 0);
    // One table of 4 KiB for each would leak. A sanitizer needs some for its shadow memory.
    EXPECT_LT(page_table_kib() - before, 2 * kRounds);
  }
  check(uma_barrier(UMA_WORLD));
}

}  // namespace
}  // namespace uma::test
