// A host that runs out of memory gives errors that say so. Its figures come from files of the test.
#include <filesystem>
#include <fstream>

#include "tests/faults/attached.h"

namespace uma::test {
namespace {

constexpr size_t kFar = size_t{1} << 30;
constexpr const char* kSentence = "is out of memory";

enum class Limit { kHost, kCgroup1, kCgroup2 };

// A host of 64 GiB, or with a limit of 1 GiB on the cgroup above the node's.
class FakeHost {
 public:
  explicit FakeHost(Limit limit) : limit_(limit) {
    write("proc/self/cgroup", "4:cpu,memory:/box/job/step\n0::/job/step\n");
    write("proc/self/mountinfo",
          "30 20 0:1 /box /v1 rw shared:9 - cgroup cgroup rw,cpu,memory\n"
          "31 20 0:2 / /v2 rw - cgroup2 cgroup2 rw\n");
    write("v1/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    write("v2/job/step/memory.max", "max\n");
    leave_mib(900);
    setenv("UMA_HOST_ROOT", scratch_.file("root").c_str(), 1);
  }
  ~FakeHost() { unsetenv("UMA_HOST_ROOT"); }

  // In a cgroup, all of it is page cache that can be dropped.
  void leave_mib(uint64_t mib) const {
    const uint64_t host_kib = limit_ == Limit::kHost ? mib << 10 : 32 << 20;
    write("proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: " + std::to_string(host_kib) +
                              " kB\nSwapFree: 0 kB\n");
    const std::string cache = "inactive_file " + std::to_string(mib << 20) + "\n";
    if (limit_ == Limit::kCgroup1) {
      write("v1/job/memory.stat", "total_" + cache);
      write("v1/job/memory.usage_in_bytes", "1073741824\n");
      write("v1/job/memory.limit_in_bytes", "1073741824\n");
    } else if (limit_ == Limit::kCgroup2) {
      write("v2/job/memory.stat", cache);
      write("v2/job/memory.current", "1073741824\n");
      write("v2/job/memory.max", "1073741824\n");
    }
  }

 private:
  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = scratch_.file("root/" + name);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(scratch_.file("draft")) << text;
    std::filesystem::rename(scratch_.file("draft"), path);
  }

  Scratch scratch_;
  Limit limit_;
};

struct FullHost : testing::TestWithParam<Limit> {
  static uma_status store(char& byte) {
    return attempt([&] { *static_cast<volatile char*>(&byte) = 1; });
  }

  const FakeHost host{GetParam()};
  const Fabric fabric;
  const Attached attached{fabric};
};

TEST_P(FullHost, RefusesNewPagesAndKeepsTheOldOnes) {
  const Allocation<char> own(0, 70 * kFar);
  const Allocation<char> remote(1, 70 * kFar);
  const Allocation<char> managed(0, kFar, UMA_MANAGED);
  EXPECT_EQ(store(own[0]), UMA_OK);
  EXPECT_EQ(store(remote[0]), UMA_OK);

  host.leave_mib(100);
  ASSERT_TRUE(eventually([&] { return !query(own.data()).native; }));
  ASSERT_TRUE(
      eventually([&] { return fabric.log("node-1").find(kSentence) != std::string::npos; }));
  void* more = nullptr;
  EXPECT_TRUE(refused(uma_alloc(0, 1, UMA_DIRECT, &more), UMA_ERROR_OUT_OF_MEMORY,
                      GetParam() == Limit::kHost ? "the host has 100 of" : "job has 100 of"));
  for (char* memory : {own.data(), remote.data()}) {
    EXPECT_TRUE(refused(store(memory[kFar]), UMA_ERROR_OUT_OF_MEMORY, kSentence));
    EXPECT_TRUE(refused(add_one(&memory[kFar]), UMA_ERROR_OUT_OF_MEMORY, kSentence));
    EXPECT_EQ(++memory[0], 2);
  }
  EXPECT_TRUE(
      refused(uma_prefetch(managed.data(), 16 << 20, 0), UMA_ERROR_OUT_OF_MEMORY, kSentence));

  host.leave_mib(900);
  ASSERT_TRUE(eventually([&] { return query(own.data()).native != 0; }));
  for (char* memory : {own.data(), remote.data(), managed.data()}) {
    EXPECT_EQ(store(memory[kFar - 1]), UMA_OK);
  }
}

INSTANTIATE_TEST_SUITE_P(Memory, FullHost,
                         testing::Values(Limit::kHost, Limit::kCgroup1, Limit::kCgroup2));

}  // namespace
}  // namespace uma::test
