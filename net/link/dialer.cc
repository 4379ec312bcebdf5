#include "net/link/dialer.h"

#include <algorithm>

#include "net/link/greeter.h"

namespace uma {

Dialer::Dialer(Loop& loop, const media::Config& medium, EndpointConfig config, Handlers handlers)
    : Dialer(loop, media::open(loop, medium), std::move(config), std::move(handlers)) {}

Dialer::Dialer(Loop& loop, std::shared_ptr<media::Medium> medium, EndpointConfig config,
               Handlers handlers)
    : loop_(loop),
      medium_(std::move(medium)),
      config_(std::move(config)),
      timer_(loop, [this] { dial(); }),
      handlers_(std::move(handlers)) {
  dial_now();
}

Dialer::~Dialer() = default;

void Dialer::dial_now() {
  if (endpoint_) return;
  greeter_.reset();
  backoff_ = kFirstBackoff;
  timer_.set(loop_.now());
}

void Dialer::dial() {
  std::unique_ptr<media::Connection> connection;
  try {
    connection = medium_->dial(handlers_->address());
  } catch (const Failure& failure) {
    return fail_attempt(failure);
  }
  greeter_ = std::make_unique<Greeter>(
      loop_, std::move(connection), Handshake::Role::kDialer, config_,
      Greeter::Handlers{
          .on_success = [this](auto endpoint) { come_up(std::move(endpoint)); },
          .on_failure = [this](const Failure& reason) { fail_attempt(reason); },
      });
}

void Dialer::come_up(std::unique_ptr<Endpoint> endpoint) {
  greeter_.reset();
  // The peer waits only a moment for one that has gone, so a lost first frame must cost little.
  if (up_since_ != TimePoint{}) endpoint->link().expect_loss(loop_.now());
  up_since_ = loop_.now();
  endpoint_ = std::move(endpoint);
  endpoint_->set_on_close([this](const Failure& reason) { go_down(reason); });
  handlers_.call(&Handlers::on_up, *endpoint_);
}

void Dialer::go_down(const Failure& reason) {
  const auto ended = std::move(endpoint_);
  // A peer that closes each link at once is dialed no faster than one that refuses.
  if (loop_.now() - up_since_ > kMaxBackoff) backoff_ = kFirstBackoff;
  back_off();
  handlers_.call(&Handlers::on_down, reason);
}

void Dialer::fail_attempt(const Failure& reason) {
  greeter_.reset();
  back_off();
  handlers_.call(&Handlers::on_attempt_failed, reason);
}

void Dialer::back_off() {
  timer_.set_after(backoff_);
  backoff_ = std::min(backoff_ * 2, kMaxBackoff);
}

}  // namespace uma
