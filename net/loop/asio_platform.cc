// The real platform: descriptors, the sleep's deadline, signals and names, through Asio.
//
// Each wait that Asio starts costs a system call. So a descriptor that has just been ready is
// "hot": it is polled directly, and goes back to Asio when it has been quiet for a while or the
// loop sleeps. Asio's handlers only take notes, and dispatch() makes the calls.
#include <arpa/inet.h>

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <deque>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "base/failure.h"
#include "net/loop/platform.h"

namespace uma {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// poll(2) takes time for every descriptor, ready or not, and epoll does not.
constexpr size_t kMostHot = 64;
// A descriptor stays hot for about two whole spins.
constexpr Duration kHotTime = 300us;
constexpr uint64_t kHotRounds = 64;
// How long a busy loop may leave the other descriptors waiting.
constexpr Duration kAskEvery = 25us;
constexpr int kMostHandlersPerRound = 256;
// After a wake-up that brought one event alone, this many are taken to do the same.
constexpr int kLoneWakeUps = 15;

bool is_numeric_host(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

class AsioPlatform final : public Platform {
 public:
  AsioPlatform() = default;
  ~AsioPlatform() override;

  TimePoint now() const override { return Clock::now(); }
  Random& random() override { return system_random(); }
  std::shared_ptr<Watch::State> watch(int fd) override;
  bool dispatch(TimePoint now, bool rings_busy) override;
  void sleep(TimePoint deadline) override;
  void on_stop_signal(std::function<void()> stop) override;
  std::shared_ptr<void> look_up(const std::string& host,
                                std::function<void(const HostAddresses&)> on_done) override;

 private:
  struct Descriptor;
  using Stream = asio::posix::stream_descriptor;

  // All that must go before the context does, and the context.
  struct Asio {
    asio::io_context context{1};
    asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
    asio::steady_timer alarm{context};
    std::optional<asio::signal_set> signals;
    std::optional<asio::ip::tcp::resolver> resolver;
  };

  void poll_hot();
  void heat(const std::shared_ptr<Descriptor>& descriptor);
  template <class IsQuiet>
  void cool(const IsQuiet& is_quiet);
  int run_handlers();
  void await_signal();

  std::unique_ptr<Asio> asio_ = std::make_unique<Asio>();
  std::vector<std::shared_ptr<Descriptor>> hot_;
  std::vector<pollfd> polled_;
  // What an exception leaves in these two is done by the next dispatch().
  std::deque<std::shared_ptr<Descriptor>> ready_;
  std::deque<std::function<void()>> finished_;
  std::function<void()> stop_;
  TimePoint alarm_at_ = kNever;
  TimePoint round_time_;
  TimePoint next_ask_;
  uint64_t rounds_ = 0;
  // By host. Asio has one thread for all look-ups and cannot drop one, so a redial joins the last.
  std::map<std::string, std::vector<std::function<void(HostAddresses)>>> look_ups_;
  int lone_wake_ups_ = 0;
};

struct AsioPlatform::Descriptor final : Watch::State {
  Descriptor(AsioPlatform& platform, int descriptor)
      : State(descriptor), owner(platform), stream(std::in_place, platform.asio_->context) {
    enrol();
  }

  std::shared_ptr<Descriptor> self() {
    return std::static_pointer_cast<Descriptor>(shared_from_this());
  }

  void enrol() {
    try {
      stream->assign(fd);
    } catch (const boost::system::system_error& error) {
      throw Failure(UMA_ERROR_SYSTEM, "cannot watch a descriptor: " + error.code().message());
    }
    awaited = 0;
    ++enrolment;
    reports_writable = false;
  }

  void update() override { owner.heat(self()); }

  void remove() override {
    stream->release();
    stream.reset();
  }

  void note(int events) {
    if (std::exchange(happened, happened | events) == 0) owner.ready_.push_back(self());
  }

  void hand_to_asio() {
    if (!stream) return;
    // Asio never takes back an interest in writing, which would end every sleep at once.
    if (reports_writable && (wanted() & POLLOUT) == 0) {
      stream->release();
      enrol();
    }
    const int missing = wanted() & ~awaited;
    if ((missing & POLLIN) != 0) await(Stream::wait_read, POLLIN);
    if ((missing & POLLOUT) != 0) await(Stream::wait_write, POLLOUT);
  }

  void await(Stream::wait_type type, int event) {
    awaited |= event;
    reports_writable = reports_writable || event == POLLOUT;
    stream->async_wait(type, [weak = weak_from_this(), event, of = enrolment](error_code) {
      const auto descriptor = std::static_pointer_cast<Descriptor>(weak.lock());
      if (!descriptor || descriptor->enrolment != of) return;
      descriptor->awaited &= ~event;
      if ((descriptor->wanted() & event) != 0) descriptor->note(event);
    });
  }

  AsioPlatform& owner;
  std::optional<Stream> stream;  // until it is removed; it does not own the descriptor
  uint64_t enrolment = 0;        // tells a wait that release() has ended from a later one
  int awaited = 0;               // in Asio
  int happened = 0;              // not 0 while it is in ready_
  bool reports_writable = false;
  bool hot = false;
  TimePoint last_busy;
  uint64_t last_busy_round = 0;
};

AsioPlatform::~AsioPlatform() {
  asio_->signals.reset();
  // Asio would wait here for a name server, which cannot be hurried.
  if (look_ups_.empty()) return;
  try {
    std::thread([abandoned = std::move(asio_)] {}).detach();
  } catch (const std::system_error&) {
    return;  // With no thread to spare, it has been waited for.
  }
}

std::shared_ptr<Watch::State> AsioPlatform::watch(int fd) {
  auto descriptor = std::make_shared<Descriptor>(*this, fd);
  heat(descriptor);
  return descriptor;
}

void AsioPlatform::heat(const std::shared_ptr<Descriptor>& descriptor) {
  descriptor->last_busy = round_time_;
  descriptor->last_busy_round = rounds_;
  if (descriptor->hot) return;
  descriptor->hot = true;
  hot_.push_back(descriptor);
}

template <class IsQuiet>
void AsioPlatform::cool(const IsQuiet& is_quiet) {
  for (size_t i = hot_.size(); i-- > 0;) {
    if (hot_[i]->stream && i < kMostHot && !is_quiet(*hot_[i])) continue;
    const auto descriptor = std::exchange(hot_[i], hot_.back());
    hot_.pop_back();
    descriptor->hot = false;
    descriptor->hand_to_asio();
  }
}

void AsioPlatform::poll_hot() {
  polled_.clear();
  for (const auto& descriptor : hot_) {
    // poll(2) reports a hang-up whatever it is asked for, but skips a negative descriptor.
    const short wanted = descriptor->wanted();
    polled_.push_back({wanted != 0 ? descriptor->fd : -1, wanted, 0});
  }
  if (poll(polled_.data(), polled_.size(), 0) <= 0) return;
  for (size_t i = 0; i < polled_.size(); ++i) {
    if (polled_[i].revents != 0) hot_[i]->note(polled_[i].revents);
  }
}

int AsioPlatform::run_handlers() {
  int count = 0;
  while (count < kMostHandlersPerRound && asio_->context.poll_one() != 0) ++count;
  return count;
}

bool AsioPlatform::dispatch(TimePoint now, bool rings_busy) {
  round_time_ = now;
  ++rounds_;
  // A round asks the kernel once, and not at all if sleep() has just brought news.
  if (ready_.empty() && finished_.empty()) {
    cool([this](const Descriptor& descriptor) {
      return round_time_ - descriptor.last_busy > kHotTime &&
             rounds_ - descriptor.last_busy_round > kHotRounds;
    });
    if (!hot_.empty()) poll_hot();
    // Asio would spend a system call on each hot descriptor that is ready, so it waits for a round
    // in which none is, though not for long.
    const bool overdue = now >= next_ask_ + (ready_.empty() ? 0us : kAskEvery);
    if (overdue || (hot_.empty() && !rings_busy)) {
      const size_t before = ready_.size();
      run_handlers();
      next_ask_ = ready_.size() == before ? now + kAskEvery : now - kAskEvery;
    }
  }
  const bool any = !ready_.empty() || !finished_.empty();
  while (!ready_.empty()) {
    const auto descriptor = std::move(ready_.front());
    ready_.pop_front();
    if (descriptor->stream) heat(descriptor);
    descriptor->call_back(std::exchange(descriptor->happened, 0));
  }
  for (size_t count = finished_.size(); count > 0; --count) {
    const auto work = std::move(finished_.front());
    finished_.pop_front();
    work();
  }
  return any;
}

void AsioPlatform::sleep(TimePoint deadline) {
  if (!ready_.empty() || !finished_.empty()) return;
  cool([](const Descriptor&) { return true; });
  // The alarm only ever moves earlier: one that rings too soon costs less than setting it often.
  if (deadline < alarm_at_) {
    alarm_at_ = deadline;
    asio_->alarm.expires_at(deadline);
    asio_->alarm.async_wait([this, deadline](error_code error) {
      if (!error && alarm_at_ == deadline) alarm_at_ = kNever;
    });
  }
  const TimePoint alarm = alarm_at_;
  while (ready_.empty() && finished_.empty() && alarm_at_ == alarm) asio_->context.run_one();
  // Asio cannot say whether more came with that event, except by asking the kernel again. If this
  // guesses wrong, the next round has the rest. But a timeout must not overtake a reply.
  if (lone_wake_ups_ > 0 && Clock::now() < deadline) {
    --lone_wake_ups_;
    next_ask_ = {};
  } else if (run_handlers() == 0) {
    lone_wake_ups_ = kLoneWakeUps;
  }
}

void AsioPlatform::on_stop_signal(std::function<void()> stop) {
  stop_ = std::move(stop);
  if (asio_->signals) return;
  try {
    asio_->signals.emplace(asio_->context, SIGTERM, SIGINT);
  } catch (const boost::system::system_error& error) {
    throw Failure(UMA_ERROR_SYSTEM, "cannot catch signals: " + error.code().message());
  }
  // Asio's handlers would make a blocking write elsewhere in the process fail.
  for (const int number : {SIGTERM, SIGINT}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(number, &action, nullptr);
  }
  await_signal();
}

void AsioPlatform::await_signal() {
  asio_->signals->async_wait([this](error_code error, int /*number*/) {
    if (error) return;
    finished_.push_back(stop_);
    await_signal();
  });
}

std::shared_ptr<void> AsioPlatform::look_up(const std::string& host,
                                            std::function<void(const HostAddresses&)> on_done) {
  const auto handle = std::make_shared<decltype(on_done)>(std::move(on_done));
  const auto finish = [this, weak = std::weak_ptr(handle)](HostAddresses found) {
    finished_.emplace_back([weak, found = std::move(found)] {
      if (const auto wanted = weak.lock()) (*wanted)(found);
    });
  };
  // A number needs no name server, and so no thread.
  if (is_numeric_host(host)) {
    finish({{host}});
    return handle;
  }
  if (const auto pending = look_ups_.find(host); pending != look_ups_.end()) {
    pending->second.emplace_back(finish);
    return handle;
  }
  using Resolver = asio::ip::tcp::resolver;
  const auto on_answer = [this, host](error_code error, const Resolver::results_type& results) {
    HostAddresses found;
    if (error) found.error = "cannot find the host " + host + ": " + error.message();
    for (const auto& entry : results) {
      found.numeric.push_back(entry.endpoint().address().to_string());
    }
    const auto waiting = look_ups_.extract(host);
    for (const auto& tell : waiting.mapped()) tell(found);
  };
  try {
    if (!asio_->resolver) asio_->resolver.emplace(asio_->context);
    asio_->resolver->async_resolve(host, "0", Resolver::numeric_service, on_answer);
  } catch (const boost::system::system_error& error) {
    throw Failure(UMA_ERROR_SYSTEM, "cannot look " + host + " up: " + error.code().message());
  }
  look_ups_[host].emplace_back(finish);
  return handle;
}

}  // namespace

std::unique_ptr<Platform> make_asio_platform() {
  try {
    return std::make_unique<AsioPlatform>();
  } catch (const boost::system::system_error& error) {
    throw Failure(UMA_ERROR_SYSTEM, "cannot make an event loop: " + error.code().message());
  }
}

}  // namespace uma
