// The verbs medium. A message is one RDMA write into a ring at the peer. Its immediate value holds
// its size, and how many of the peer's messages have been consumed, which frees their places.
#include <array>
#include <deque>

#include "net/media/plugin.h"
#include "net/media/verbs/queue_pair.h"

namespace uma::media {
namespace {

constexpr size_t kRingBytes = QueuePair::kBoxBytes;
constexpr unsigned kSizeBits = 20;
constexpr size_t kMaxUnconsumed = 128;
constexpr uint64_t kSignalEvery = 16;
// A peer has at most that many messages on their way, a bare credit for each of ours, and its last.
static_assert(QueuePair::kDepth > 2 * kMaxUnconsumed);
// A sender is stuck only when the receiver owes it enough to say so unasked.
static_assert(kRingBytes - 2 * (kMaxMessageBytes + kCacheLineBytes) > kRingBytes / 4);

// Both ends place each message by its size alone. A position only grows.
struct RingCursor {
  uint64_t after(size_t size) const {
    const uint64_t start =
        position % kRingBytes + size > kRingBytes ? round_up(position, kRingBytes) : position;
    return start + round_up(size, kCacheLineBytes);
  }
  // Returns the message's offset.
  size_t place(size_t size) {
    position = after(size);
    return (position - round_up(size, kCacheLineBytes)) % kRingBytes;
  }

  uint64_t position = 0;
};

class VerbsPipe : public Pipe {
 public:
  VerbsPipe(Domain& domain, std::function<void()> wake)
      : wake_(std::move(wake)), queues_(domain, &wake_) {}

  std::string address() const override { return queues_.address(); }
  void connect(std::string_view peer_address) override { queues_.connect(peer_address); }

  size_t send(std::span<const Message> messages) override {
    size_t taken = 0;
    for (const Message message : messages) {
      const size_t size = size_of(message);
      UMA_ASSERT(size > 0 && size <= kMaxMessageBytes);
      if (!fits(size)) break;
      const size_t offset = outgoing_.place(size);
      unconsumed_.push_back(outgoing_.position);
      gather(message, queues_.outbox() + offset);
      add_write(offset, static_cast<uint32_t>(size));
      ++taken;
    }
    post();
    return taken;
  }

  std::optional<Bytes> receive() override {
    if (std::exchange(lent_, false)) {
      ++owed_;
      consumed_position_ = incoming_.position;
    }
    if (arrived_.empty()) reap();
    if (credit_due()) {
      add_write(0, 0);
      post();
    }
    if (arrived_.empty()) {
      if (failure_) throw Failure(*failure_);
      return std::nullopt;
    }
    const uint32_t size = arrived_.front();
    arrived_.pop_front();
    lent_ = true;
    return Bytes(queues_.inbox() + incoming_.place(size), size);
  }

  bool has_room() const override { return fits(kMaxMessageBytes); }

  bool arm() override {
    check(ibv_req_notify_cq(queues_.completions(), 0));
    reap();
    return arrived_.empty() && !failure_ && !lent_ && !credit_due();
  }

  void drain(TimePoint deadline) override {
    if (!can_post()) return;
    add_write(0, 0, true);
    post();
    while (completed_ < posted_ && !failure_ && Clock::now() < deadline) reap();
  }

 private:
  bool can_post() const { return !failure_ && posted_ - completed_ < QueuePair::kDepth; }

  bool fits(size_t size) const {
    return can_post() && unconsumed_.size() < kMaxUnconsumed &&
           outgoing_.after(size) - freed_position_ <= kRingBytes;
  }

  bool credit_due() const {
    return can_post() &&
           (owed_ >= kMaxUnconsumed / 4 || consumed_position_ - repaid_position_ >= kRingBytes / 4);
  }

  // One write in kSignalEvery asks for a completion, which retires those before it too.
  void add_write(size_t offset, uint32_t size, bool signal = false) {
    if (batched_ == batch_.size()) post();
    ++posted_;
    repaid_position_ = consumed_position_;
    batch_[batched_++] = {offset, size, size | std::exchange(owed_, 0) << kSizeBits,
                          signal || posted_ % kSignalEvery == 0 ? posted_ : 0};
  }

  void post() {
    if (batched_ > 0) check(queues_.post({batch_.data(), std::exchange(batched_, 0)}));
  }

  void reap() {
    std::array<ibv_wc, 32> completions;
    for (size_t count = completions.size(); count == completions.size() && !failure_;) {
      const int polled = ibv_poll_cq(queues_.completions(), completions.size(), completions.data());
      if (polled < 0) return check(EIO);
      count = static_cast<size_t>(polled);
      size_t receives = 0;
      for (const ibv_wc& completion : std::span(completions).first(count)) {
        if (completion.status != IBV_WC_SUCCESS) return fail(ibv_wc_status_str(completion.status));
        if ((completion.opcode & IBV_WC_RECV) == 0) {
          completed_ = completion.wr_id;
        } else if (arrive(be32toh(completion.imm_data))) {
          ++receives;
        } else {
          return fail("the peer overran the ring");
        }
      }
      check(queues_.post_receives(receives));
    }
  }

  bool arrive(uint32_t immediate) {
    const uint32_t size = immediate & ((1U << kSizeBits) - 1);
    uint32_t freed = immediate >> kSizeBits;
    if (size > kMaxMessageBytes || freed > unconsumed_.size() ||
        (size > 0 && arrived_.size() >= kMaxUnconsumed)) {
      return false;
    }
    for (; freed > 0; --freed) {
      freed_position_ = unconsumed_.front();
      unconsumed_.pop_front();
    }
    if (size > 0) arrived_.push_back(size);
    return true;
  }

  void check(int error) {
    if (error != 0) fail(strerror(error));
  }

  void fail(const std::string& why) {
    if (!failure_) failure_.emplace(UMA_ERROR_NODE_LOST, "the RDMA connection ended: " + why);
    wake_();
  }

  std::function<void()> wake_;
  QueuePair queues_;
  std::optional<Failure> failure_;

  RingCursor outgoing_;
  std::deque<uint64_t> unconsumed_;  // where each of our messages ends
  uint64_t freed_position_ = 0;
  std::array<QueuePair::Write, QueuePair::kMaxWritesPerPost> batch_{};
  size_t batched_ = 0;
  uint64_t posted_ = 0;
  uint64_t completed_ = 0;

  RingCursor incoming_;
  std::deque<uint32_t> arrived_;  // sizes
  bool lent_ = false;             // the caller reads the last message
  uint32_t owed_ = 0;             // messages consumed, of which the peer has not heard
  uint64_t consumed_position_ = 0;
  uint64_t repaid_position_ = 0;
};

class VerbsDriver : public Driver {
 public:
  explicit VerbsDriver(Port port) : domain_(std::move(port)) {}

  std::unique_ptr<Pipe> make_pipe(std::function<void()> wake) override {
    return std::make_unique<VerbsPipe>(domain_, std::move(wake));
  }

  int fd() const override { return domain_.channel->fd; }

  bool notified() override {
    ibv_cq* completions = nullptr;
    void* wake = nullptr;
    while (ibv_get_cq_event(domain_.channel.get(), &completions, &wake) == 0) {
      ibv_ack_cq_events(completions, 1);
      (*static_cast<std::function<void()>*>(wake))();
    }
    return false;
  }

 private:
  Domain domain_;
};

// Making one queue pair shows a low limit on locked memory at the start.
void check(const Config& config) {
  Domain domain(open_port(config, std::nullopt));
  const QueuePair trial(domain, nullptr);
}

std::unique_ptr<Driver> open_driver(const Config& config, const SocketAddress& local) {
  return std::make_unique<VerbsDriver>(open_port(config, local));
}

}  // namespace
}  // namespace uma::media

const uma::media::Plugin uma_medium_plugin_1{uma::media::check, uma::media::open_driver};
