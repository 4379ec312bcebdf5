// uma probe: the program that `uma doctor` runs on a fabric, with libuma preloaded.
#include <dlfcn.h>
#include <fmt/core.h>
#include <uma/uma.h>

#include <numeric>

#include "base/bytes.h"
#include "base/failure.h"
#include "tools/commands.h"
#include "tools/launch/files.h"

// `uma` does not link libuma, whose wrappers of libc have no business in the other commands.
#define LIBUMA(function) reinterpret_cast<decltype(&(function))>(find_symbol(#function))

namespace uma::tools {
namespace {

void* find_symbol(const char* name) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  if (symbol == nullptr) throw Failure(UMA_ERROR_SYSTEM, "libuma could not be preloaded");
  return symbol;
}

void require(uma_status status) {
  if (status != UMA_OK) throw Failure(status, LIBUMA(uma_last_error)());
}

uma_device_info describe(int device) {
  uma_device_info info{.size = sizeof info};
  require(LIBUMA(uma_device_query)(device, &info));
  return info;
}

uint64_t* allocate(int device, size_t bytes) {
  void* memory = nullptr;
  require(LIBUMA(uma_alloc)(device, bytes, UMA_DIRECT, &memory));
  return static_cast<uint64_t*>(memory);
}

// Stores, loads and a locked instruction, each of which traps, checked by an explicit call.
void probe_trap() {
  constexpr uint64_t kRounds = 200;
  const int device = LIBUMA(uma_device_count)() - 1;
  if (describe(device).native != 0) throw Failure(UMA_ERROR_UNSUPPORTED, "no GPU is remote");
  uint64_t* word = allocate(device, kPageBytes);
  volatile uint64_t& plain = *word;
  const TimePoint start = Clock::now();
  for (uint64_t round = 0; round < kRounds; ++round) plain = plain + 1;
  const double seconds = to_seconds(Clock::now() - start);
  __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
  uint64_t total = 0;
  require(LIBUMA(uma_fetch_add_u64)(word, 0, &total));
  if (total != kRounds + 1) {
    throw Failure(UMA_ERROR_SYSTEM, fmt::format("counted {} instead of {}", total, kRounds + 1));
  }
  fmt::print("remote pointers work, at {:.0f} us an access\n", seconds * 1e6 / (2 * kRounds));
}

std::string measure_link(int device) {
  constexpr int kRounds = 100;
  const size_t bytes = std::min<size_t>(4 * kMiB, describe(device).capacity / 2);
  std::vector<uint64_t> sent(bytes / sizeof(uint64_t));
  std::vector<uint64_t> back(sent.size());
  std::iota(sent.begin(), sent.end(), static_cast<uint64_t>(device) << 32);
  uint64_t* remote = allocate(device, bytes);
  const TimePoint start = Clock::now();
  require(LIBUMA(uma_copy)(remote, sent.data(), bytes));
  require(LIBUMA(uma_copy)(back.data(), remote, bytes));
  const TimePoint copied = Clock::now();
  uint64_t old = 0;
  for (int i = 0; i < kRounds; ++i) require(LIBUMA(uma_fetch_add_u64)(remote, 1, &old));
  const double round_trip = to_seconds(Clock::now() - copied) / kRounds;
  require(LIBUMA(uma_free)(remote));
  if (back != sent || old != sent[0] + kRounds - 1) throw Failure(UMA_ERROR_SYSTEM, "wrong data");
  return fmt::format("{:.0f} us a round trip, {:.0f} MB/s", round_trip * 1e6,
                     2e-6 * static_cast<double>(bytes) / to_seconds(copied - start));
}

// One line for each other node that this one may reach.
int probe_links() {
  const int own = LIBUMA(uma_device)();
  int status = 0;
  for (int device = 0; device < LIBUMA(uma_device_count)(); ++device) {
    const uma_device_info peer = describe(device);
    int reachable = 0;
    require(LIBUMA(uma_can_access_peer)(own, device, &reachable));
    if (peer.index != 0 || peer.node == describe(own).node || reachable == 0) continue;
    const std::string link = fmt::format("node {} to node {}", describe(own).node, peer.node);
    try {
      fmt::print("{}: {}\n", link, measure_link(device));
    } catch (const Failure& failure) {
      fmt::print("{}: FAILED: {}\n", link, failure.what());
      status = kExitFailure;
    }
  }
  return status;
}

}  // namespace

void declare_probe(Command uma) {
  Command command = uma.subcommand("probe", "");
  auto& links = command.make<bool>();
  command.flag("--links", links, "Test every link, instead of the trap");
  command.action([&links] {
    require(LIBUMA(uma_init)());
    if (!links) probe_trap();
    const int status = links ? probe_links() : 0;
    require(LIBUMA(uma_finalize)());
    return status;
  });
}

}  // namespace uma::tools
