// The real platform: descriptors, the sleep's deadline, signals and names, through Asio.
//
// Each wait that Asio starts costs a system call. So a busy loop asks its socket set directly, and
// enters Asio to sleep. Asio's handlers only take notes, and dispatch() makes the calls.
#include <arpa/inet.h>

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
#include "net/loop/socket_set.h"

namespace uma {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// Sockets that have been quiet for about two whole spins are asked less often while rings are busy.
constexpr Duration kQuietTime = 300us;
constexpr Duration kAskSocketsEvery = 25us;
// How long a loop that never sleeps may leave signals and names waiting.
constexpr Duration kAskAsioEvery = 5ms;

bool is_numeric_host(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

class AsioPlatform final : public Platform {
 public:
  AsioPlatform() { asio_->sockets.assign(sockets_.fd()); }
  ~AsioPlatform() override;

  TimePoint now() const override { return Clock::now(); }
  Random& random() override { return system_random(); }
  std::shared_ptr<Watch::State> watch(int fd) override { return sockets_.add(fd); }
  bool dispatch(TimePoint now, bool rings_busy) override;
  void sleep(TimePoint deadline) override;
  void on_stop_signal(std::function<void()> stop) override;
  std::shared_ptr<void> look_up(const std::string& host,
                                std::function<void(const HostAddresses&)> on_done) override;

 private:
  using Stream = asio::posix::stream_descriptor;

  // All that must go before the context does, and the context.
  struct Asio {
    asio::io_context context{1};
    asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
    Stream sockets{context};  // it does not own the descriptor
    asio::steady_timer alarm{context};
    std::optional<asio::signal_set> signals;
    std::optional<asio::ip::tcp::resolver> resolver;
  };

  void await_signal();

  SocketSet sockets_;
  std::unique_ptr<Asio> asio_ = std::make_unique<Asio>();
  std::deque<std::function<void()>> finished_;  // what an exception leaves is done later
  std::function<void()> stop_;
  TimePoint alarm_at_ = kNever;
  TimePoint last_event_;
  TimePoint sockets_asked_;
  TimePoint asio_asked_;
  bool awaits_sockets_ = false;
  // By host. Asio has one thread for all look-ups and cannot drop one, so a redial joins the last.
  std::map<std::string, std::vector<std::function<void(HostAddresses)>>> look_ups_;
};

AsioPlatform::~AsioPlatform() {
  asio_->sockets.release();
  asio_->signals.reset();
  // Asio would wait here for a name server, which cannot be hurried.
  if (look_ups_.empty()) return;
  try {
    std::thread([abandoned = std::move(asio_)] {}).detach();
  } catch (const std::system_error&) {
    return;  // With no thread to spare, it has been waited for.
  }
}

bool AsioPlatform::dispatch(TimePoint now, bool rings_busy) {
  const bool may_skip =
      rings_busy && now - last_event_ > kQuietTime && now - sockets_asked_ < kAskSocketsEvery;
  if (!sockets_.has_ready() && !may_skip) {
    sockets_.collect();
    sockets_asked_ = now;
  }
  if (now - asio_asked_ > kAskAsioEvery) {
    asio_->context.poll();
    asio_asked_ = now;
  }
  if (sockets_.has_ready()) last_event_ = now;
  const bool any = sockets_.has_ready() || !finished_.empty();
  sockets_.call_back();
  for (size_t count = finished_.size(); count > 0; --count) {
    const auto work = std::move(finished_.front());
    finished_.pop_front();
    work();
  }
  return any;
}

void AsioPlatform::sleep(TimePoint deadline) {
  if (sockets_.has_ready() || !finished_.empty()) return;
  if (!std::exchange(awaits_sockets_, true))
    asio_->sockets.async_wait(Stream::wait_read, [this](error_code) { awaits_sockets_ = false; });
  // The alarm only ever moves earlier: one that rings too soon costs less than setting it often.
  if (deadline < alarm_at_) {
    alarm_at_ = deadline;
    asio_->alarm.expires_at(deadline);
    asio_->alarm.async_wait([this, deadline](error_code error) {
      if (!error && alarm_at_ == deadline) alarm_at_ = kNever;
    });
  }
  const TimePoint alarm = alarm_at_;
  while (awaits_sockets_ && finished_.empty() && alarm_at_ == alarm) asio_->context.run_one();
  asio_asked_ = Clock::now();
  sockets_asked_ = {};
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
