#include "net/link/greeter.h"

#include <fmt/core.h>

#include "protocol/link/aead.h"

namespace uma {
namespace {

// The only randomness that a link needs.
Handshake::Nonce new_nonce(Random& random) {
  Handshake::Nonce nonce;
  random.fill(nonce);
  return nonce;
}

}  // namespace

Greeter::Greeter(Loop& loop, std::unique_ptr<media::Connection> connection, Handshake::Role role,
                 const EndpointConfig& config, Handlers handlers)
    : loop_(loop),
      config_(config),
      connection_(std::move(connection)),
      handshake_(role, config.key, new_nonce(loop.random()), config.hello),
      limit_(loop,
             [this] {
               refuse({UMA_ERROR_TIMEOUT, fmt::format("the handshake took more than {:g} s",
                                                      to_seconds(config_.handshake_limit))});
             }),
      handlers_(std::move(handlers)) {
  connection_->set_handlers({
      .on_message = [this](Bytes message) { receive(message); },
      .on_writable = [this] { advance(); },
      .on_close = [this](const Failure& reason) { handlers_.call(&Handlers::on_failure, reason); },
  });
  limit_.set_after(config.handshake_limit);
  send();
}

void Greeter::refuse(const Failure& reason) {
  handshake_.refuse(reason);
  advance();
}

void Greeter::receive(Bytes message) {
  // Only now is the dialer's connection known to be made.
  if (!std::exchange(offered_, true)) {
    handshake_.offer({
        .local_name = config_.plain == PlainLinks::kNowhere ? "" : connection_->local_name(),
        .trusted_network = config_.plain == PlainLinks::kAnywhere,
        .fast_aes = has_fast_aes(),
    });
  }
  handshake_.receive(message);
  advance();
}

void Greeter::send() {
  std::string& message = handshake_.outbox();
  if (!message.empty() && connection_->send_one(bytes_in(message))) message.clear();
}

void Greeter::advance() {
  send();
  if (handshake_.failure()) {
    handlers_.call(&Handlers::on_failure, Failure(*handshake_.failure()));
  } else if (handshake_.succeeded() && handshake_.outbox().empty()) {
    LinkConfig link = config_.link;
    link.keys = handshake_.keys();
    handlers_.call(
        &Handlers::on_success,
        std::make_unique<Endpoint>(loop_, std::move(connection_), link, handshake_.peer_hello()));
  }
}

}  // namespace uma
