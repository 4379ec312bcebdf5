// The floors: the fabric's processes, traps and streams with no work in them. Prints seconds each.
//
//   bench-floor SECONDS chain tcp|shm poll|sleep
//   bench-floor SECONDS star tcp|shm poll|sleep NODES
//   bench-floor SECONDS trap userfaultfd|sigsegv
//   bench-floor SECONDS relay BYTES
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <numeric>

#include "base/arch/plain_load.h"
#include "tools/bench/floor/carrier.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

constexpr unsigned kSpareSeconds = 60;
constexpr size_t kRelayBufferBytes = 256 * kKiB;

void expect(bool right) {
  if (!right) throw Failure(UMA_ERROR_SYSTEM, "wrong data");
}

// Processes that each repeat one step for as long as this object lives.
class Crew {
 public:
  Crew() = default;
  Crew(const Crew&) = delete;
  ~Crew() {
    for (const pid_t pid : pids_) kill(pid, SIGKILL);
    for (const pid_t pid : pids_) waitpid(pid, nullptr, 0);
  }

  void add(const auto& step) {
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) throw_errno("cannot start a process");
    if (pid > 0) return pids_.push_back(pid);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    try {
      for (;;) step();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      kill(parent, SIGTERM);
      _exit(1);
    }
  }

  // Each hop knows which side speaks next, which spares it the wait on both that a daemon needs.
  void add_hop(Carrier& inner, Carrier& outer) {
    add([&] {
      outer.send(Carrier::kNear, inner.receive(Carrier::kFar));
      inner.send(Carrier::kFar, outer.receive(Carrier::kNear));
    });
  }

 private:
  std::vector<pid_t> pids_;
};

uint64_t ask(Carrier& carrier, uint64_t value) {
  carrier.send(Carrier::kNear, {value});
  return carrier.receive(Carrier::kNear).value;
}

// Program, node, switch, home node, and back.
double chain(double seconds, bool tcp, bool poll) {
  Carrier ring(false, poll);
  Carrier up(tcp, poll);
  Carrier down(tcp, poll);
  Crew crew;
  crew.add_hop(ring, up);
  crew.add_hop(up, down);
  crew.add([&] { down.send(Carrier::kFar, {down.receive(Carrier::kFar).value + 1}); });
  uint64_t count = 0;
  return warm_seconds_each(seconds, [&] { expect(ask(ring, count) == count + 1), ++count; });
}

// A program and a node for each link, and a switch that answers all with the sum.
double star(double seconds, bool tcp, bool poll, size_t nodes) {
  std::vector<Carrier> rings;
  std::vector<Carrier> links;
  for (size_t node = 0; node < nodes; ++node) {
    rings.emplace_back(false, poll);
    links.emplace_back(tcp, poll);
  }
  Crew crew;
  for (size_t node = 0; node < nodes; ++node) {
    crew.add_hop(rings[node], links[node]);
    if (node > 0) crew.add([&] { ask(rings[node], 1); });
  }
  crew.add([&] {
    Message sum;
    for (Carrier& link : links) sum.value += link.receive(Carrier::kFar).value;
    for (Carrier& link : links) link.send(Carrier::kFar, sum);
  });
  return warm_seconds_each(seconds, [&] { expect(ask(rings.at(0), 1) == nodes); });
}

Fd register_for_sigbus(void* page) {
  Fd faults(static_cast<int>(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY)));
  if (!faults) {
    const Fd device(open("/dev/userfaultfd", O_RDWR));
    faults = Fd(ioctl(device.get(), _IO(0xAA, 0), UFFD_USER_MODE_ONLY));  // USERFAULTFD_IOC_NEW
  }
  uffdio_api api{.api = UFFD_API, .features = UFFD_FEATURE_SIGBUS};
  uffdio_register range{{reinterpret_cast<uintptr_t>(page), kPageBytes},
                        UFFDIO_REGISTER_MODE_MISSING};
  if (ioctl(faults.get(), UFFDIO_API, &api) != 0 ||
      ioctl(faults.get(), UFFDIO_REGISTER, &range) != 0) {
    throw_errno("cannot use userfaultfd");
  }
  return faults;
}

// A load that faults, and a handler that supplies its value and steps over it.
double trap(double seconds, bool userfaultfd) {
  constexpr uint64_t kValue = 42;
  void* page = mmap(nullptr, kPageBytes, userfaultfd ? PROT_READ : PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const Fd faults = userfaultfd ? register_for_sigbus(page) : Fd();
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    arch::skip_plain_load(*static_cast<ucontext_t*>(context), kValue);
  };
  sigaction(userfaultfd ? SIGBUS : SIGSEGV, &action, nullptr);
  return warm_seconds_each(seconds, [&] { expect(arch::plain_load(page) == kValue); });
}

// One buffer into another, through a process that only receives and sends.
double relay(double seconds, size_t bytes) {
  const auto up = make_tcp_pair();
  const auto down = make_tcp_pair();
  const auto answers = make_tcp_pair();
  std::vector<uint64_t> words;
  const auto touch = [&](size_t size) {
    words.resize(size / sizeof(uint64_t));
    return std::as_writable_bytes(std::span(words));
  };
  Crew crew;
  crew.add([&] {
    const MutableBytes buffer = touch(kRelayBufferBytes);
    send_all(down[0], buffer.first(receive_some(up[1], buffer)));
  });
  // The first word asks for the sum, which only the untimed last copy does.
  const auto sum = [&] { return std::accumulate(words.begin(), words.end(), uint64_t{0}); };
  crew.add([&] {
    receive_all(down[1], touch(bytes));
    send_all(answers[1], bytes_of(words[0] != 0 ? sum() : 0));
  });
  const Bytes source = touch(bytes);
  std::iota(words.begin(), words.end(), 0);
  uint64_t answer = 0;
  const auto copy = [&] {
    send_all(up[0], source);
    receive_all(answers[0], writable_bytes_of(answer));
  };
  const double each = warm_seconds_each(seconds, copy);
  words.at(0) = 1;
  copy();
  expect(answer == sum());
  return each;
}

double measure(const std::vector<std::string>& words) {
  const double seconds = std::stod(words.at(0));
  alarm(static_cast<unsigned>(2 * seconds) + kSpareSeconds);
  raise_descriptor_limit();
  const std::string& floor = words.at(1);
  if (floor == "trap") return trap(seconds, words.at(2) == "userfaultfd");
  if (floor == "relay") return relay(seconds, std::stoull(words.at(2)));
  const bool tcp = words.at(2) == "tcp";
  const bool poll = words.at(3) == "poll";
  if (floor == "chain") return chain(seconds, tcp, poll);
  return star(seconds, tcp, poll, std::stoull(words.at(4)));
}

}  // namespace
}  // namespace uma::bench

int main(int argc, char** argv) {
  try {
    std::printf("result %g\n", uma::bench::measure({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
