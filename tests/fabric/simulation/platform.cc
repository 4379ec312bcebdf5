#include "tests/fabric/simulation/platform.h"

#include "protocol/link/frame.h"

namespace uma::sim {
namespace {

// What a link may hold beyond kMaxRetainedBytes: the packet that filled it, and returned credit.
constexpr size_t kRetainedSlackBytes = 2 * kMaxFrameBodyBytes;

[[noreturn]] void lacks(const std::string& what) {
  throw Failure(UMA_ERROR_UNSUPPORTED, "the simulation has no " + what);
}

}  // namespace

struct FakePlatform::Descriptor final : Watch::State {
  Descriptor(FakePlatform& platform, int descriptor) : State(descriptor), owner(platform) {}

  void update() override { owner.note_descriptors(); }
  void remove() override { std::erase(owner.descriptors_, shared_from_this()); }

  FakePlatform& owner;
};

std::shared_ptr<Watch::State> FakePlatform::watch(int fd) {
  return descriptors_.emplace_back(std::make_shared<Descriptor>(*this, fd));
}

bool FakePlatform::poll_descriptors() {
  const auto watched = descriptors_;
  std::vector<pollfd> polled;
  polled.reserve(watched.size());
  for (const auto& each : watched) {
    polled.push_back({each->wanted() != 0 ? each->fd : -1, each->wanted(), 0});
  }
  if (poll(polled.data(), polled.size(), 0) == 0) return false;
  for (size_t i = 0; i < watched.size(); ++i) watched[i]->call_back(polled[i].revents);
  return true;
}

// What programs have done comes first, and so meets the node as they last saw it.
bool FakePlatform::dispatch(TimePoint /*now*/, bool /*rings_busy*/) {
  descriptors_used_ = descriptors_used_ && poll_descriptors();
  return descriptors_used_ || network_.deliver(host_);
}

void FakePlatform::sleep(TimePoint /*deadline*/) { lacks("sleep"); }

void FakePlatform::on_stop_signal(std::function<void()> /*stop*/) { lacks("signals"); }

std::shared_ptr<void> FakePlatform::look_up(const std::string& /*host*/,
                                            std::function<void(const HostAddresses&)> /*on_done*/) {
  lacks("name server");
}

void FakePlatform::on_flushed(const Link& link) {
  UMA_ASSERT(link.retained_bytes() <= kMaxRetainedBytes + kRetainedSlackBytes);
  UMA_ASSERT(!link.failure() || link.failure()->status() != UMA_ERROR_PROTOCOL);
}

}  // namespace uma::sim
