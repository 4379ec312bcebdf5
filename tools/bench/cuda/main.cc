// Times one kind of CUDA kernel, as a program on a running fabric.
//
// Usage: bench-cuda copy|loop|saxpy|launch SECONDS BYTES
//        bench-cuda loads|from-peer|to-peer SECONDS BYTES PEER_DEVICE
//        bench-cuda allreduce 0 0 PID
//        bench-cuda checked-time|checked-memory 0 0 ROUNDS
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <numeric>
#include <thread>

#include "base/bytes.h"
#include "protocol/check/files.h"
#include "tools/bench/cuda/kernels.h"
#include "tools/bench/cuda/memory.h"
#include "tools/bench/cuda/rack.h"
#include "tools/bench/cuda/work.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

// Under `uma run --check`, waits until the analysis has emptied its pipe.
void await_analysis() {
  static const int events = [] {
    const char* folder = getenv(check::kFolderVariable);
    if (folder == nullptr) return -1;
    const int pipe = open((std::string(folder) + "/" + check::kEventsName).c_str(), O_RDWR);
    if (pipe < 0) throw std::runtime_error("cannot open the recording of --check");
    return pipe;
  }();
  for (int bytes = 0; events >= 0 && ioctl(events, FIONREAD, &bytes) == 0 && bytes != 0;)
    std::this_thread::sleep_for(50us);
}

// The first launch, which decodes the kernel, is the one that is checked.
double time_kernel(double seconds, const auto& launch, const auto& verify) {
  const auto run = [&] {
    launch();
    check(cudaDeviceSynchronize());
    await_analysis();
  };
  run();
  check(cudaGetLastError());
  verify();
  await_analysis();
  return seconds_each(seconds, run);
}

double time_array_work(ArrayWork work, double seconds) {
  const float* x = copy_to_device(work.x);
  float* y = copy_to_device(work.y);
  const auto verify = [&] {
    copy_back(work.y, y);
    work.check();
  };
  return time_kernel(seconds, [&] { launch_array_work(work.name, y, x, work.count); }, verify);
}

std::vector<uint64_t> numbered_words(size_t bytes) {
  std::vector<uint64_t> words(bytes / sizeof(uint64_t));
  std::iota(words.begin(), words.end(), 0);
  return words;
}

// Seconds for each load.
double time_loads(double seconds, size_t bytes, void* far) {
  check(cudaMemcpy(far, numbered_words(bytes).data(), bytes, cudaMemcpyDefault));
  const auto words = static_cast<unsigned>(bytes / sizeof(uint64_t));
  const unsigned count = words / 32 + 1;
  std::vector<uint64_t> loaded(count);
  uint64_t* to = copy_to_device(loaded);
  const auto launch = [&] { launch_gather(to, count, static_cast<uint64_t*>(far), words); };
  const auto verify = [&] {
    copy_back(loaded, to);
    for (unsigned i = 0; i < count; ++i) {
      if (loaded[i] != scattered(i, words)) throw std::runtime_error("wrong data after loads");
    }
  };
  return time_kernel(seconds, launch, verify) / count;
}

double time_stream(double seconds, size_t bytes, void* far, bool to_peer) {
  const std::vector<uint64_t> words = numbered_words(bytes);
  std::vector<uint64_t> landed(words.size());
  void* from = far;
  void* to = copy_to_device(landed);
  if (to_peer) std::swap(from, to);
  check(cudaMemcpy(from, words.data(), bytes, cudaMemcpyDefault));
  const auto verify = [&] {
    copy_back(landed, to);
    if (landed != words) throw std::runtime_error("wrong data after streaming");
  };
  return time_kernel(seconds, [&] { launch_stream(to, from, bytes); }, verify);
}

double measure(const std::string& what, double seconds, size_t bytes, const char* more) {
  if (more == nullptr) {
    choose_own_gpu();
    if (what == "launch") return time_kernel(seconds, launch_nothing, [] {});
    return time_array_work({what, bytes}, seconds);
  }
  if (what == "allreduce")
    return run_allreduces(1, [&](double /*seconds*/) { return bytes_below(std::stoi(more)); });
  if (what.starts_with("checked-")) {
    // The analysis runs in the ranks' parent.
    return run_allreduces(std::stoi(more), [&](double rounds) {
      const double all = rounds + seconds_each(0, await_analysis);
      return what == "checked-time" ? all : most_resident_bytes(getppid());
    });
  }
  bytes = round_up(bytes, 16);
  void* far = borrow_memory(more, round_up(bytes, kGranuleBytes));
  return what == "loads" ? time_loads(seconds, bytes, far)
                         : time_stream(seconds, bytes, far, what == "to-peer");
}

}  // namespace
}  // namespace uma::bench

int main(int argc, char** argv) {
  using namespace uma::bench;
  return print_result(argc, argv, [&](const std::string& what, double seconds, size_t bytes) {
    return measure(what, seconds, bytes, argv[4]);
  });
}
