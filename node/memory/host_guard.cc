#include "node/memory/host_guard.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <thread>

#include "base/log/log.h"

namespace uma::node {
namespace {

// More than one core can fault in. Native stores are not seen, so the host is measured before they
// can have taken what was spare.
constexpr double kBytesPerCoreSecond = 4e9;
constexpr Duration kShortestInterval = 1ms;
constexpr Duration kLongestInterval = 1s;
constexpr Duration kIntervalWhenFull = 20ms;

// Of the pages that the range touches. A read of a hole in a memory file fills it too.
uint64_t missing_bytes(const std::byte* data, uint64_t bytes) {
  const uint64_t first = round_down(VirtualAddress::of(data).value, kPageBytes);
  const uint64_t end = round_up(VirtualAddress::of(data).value + bytes, kPageBytes);
  std::vector<unsigned char> pages((end - first) / kPageBytes);
  if (mincore(VirtualAddress{first}.pointer(), end - first, pages.data()) != 0) return 0;
  return std::ranges::count_if(pages, [](unsigned page) { return (page & 1) == 0; }) * kPageBytes;
}

class HostGuard : public Service, Hbm::Host {
 public:
  HostGuard(const Context& context, Hbm& hbm, Diversions& diversions, HostMemory host)
      : context_(context),
        hbm_(hbm),
        diversions_(diversions),
        host_(std::move(host)),
        timer_(context.loop, [this] { measure(); }) {
    hbm.set_host(this);
  }
  ~HostGuard() override { hbm_.set_host(nullptr); }

  bool serves(RecordKind /*kind*/) const override { return false; }
  bool on_record(Program&, const RecordHeader&, Bytes) override { return false; }

 private:
  void admit_allocation(uint64_t bytes) override {
    if (timer_.deadline() == kNever || full_) measure();
    if (full_) throw Failure(UMA_ERROR_OUT_OF_MEMORY, explain());
    unbacked_bytes_ += bytes;
    timer_.set(std::min(timer_.deadline(), context_.loop.now() + interval()));
  }

  bool can_back(const std::byte* data, uint64_t bytes) override {
    const uint64_t wanted = data != nullptr ? missing_bytes(data, bytes) : bytes;
    if (wanted == 0 && full_) return true;
    measure();
    return wanted == 0 || (!full_ && wanted <= room_.available_bytes / 2);
  }

  std::string explain() const {
    return fmt::format(
        "the host of node {} is out of memory: {} has {} of its {} MiB left, and UMA keeps {} free",
        context_.id, room_.source, room_.available_bytes / kMiB, room_.limit_bytes / kMiB,
        room_.reserve_bytes() / kMiB);
  }

  // Every node may be on this host, and each takes only its share for granted.
  uint64_t share_of(uint64_t bytes) const { return bytes / context_.topology.declared_nodes(); }

  void measure() {
    room_ = host_.measure();
    unbacked_bytes_ = hbm_.unbacked_bytes();
    // It ends later than it begins, so that a host at the edge does not flip programs to and fro.
    const bool was_full =
        std::exchange(full_, room_.spare_bytes() <= (full_ ? room_.reserve_bytes() / 4 : 0));
    if (full_ && !was_full) log::warning("{}", explain());
    hbm_.take_for_granted(full_ ? 0 : share_of(room_.spare_bytes()) / 2);
    // Memory that has all its pages stays native: it cannot make things worse.
    diverted_ = full_ && (diverted_ || unbacked_bytes_ > share_of(room_.available_bytes) / 2);
    diversions_.set(Diversions::kHostIsFull,
                    diverted_ ? hbm_.mapped_devices() : std::vector<Hbm::Range>());
    if (full_ || hbm_.has_blocks()) {
      timer_.set_after(interval());
    } else {
      timer_.cancel();
    }
  }

  Duration interval() const {
    if (full_) return kIntervalWhenFull;
    if (unbacked_bytes_ < share_of(room_.spare_bytes())) return kLongestInterval;
    const double seconds =
        static_cast<double>(room_.spare_bytes()) / (kBytesPerCoreSecond * cores_);
    return std::clamp(from_seconds(std::min(seconds, 1e3)), kShortestInterval, kLongestInterval);
  }

  const Context& context_;
  Hbm& hbm_;
  Diversions& diversions_;
  HostMemory host_;
  unsigned cores_ = std::max(std::thread::hardware_concurrency(), 1U);
  HostRoom room_;
  uint64_t unbacked_bytes_ = 0;
  bool full_ = false;
  bool diverted_ = false;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Service> make_host_guard(const Context& context, Hbm& hbm, Diversions& diversions,
                                         HostMemory host) {
  return std::make_unique<HostGuard>(context, hbm, diversions, std::move(host));
}

}  // namespace uma::node
