#include "net/link/greeter.h"

#include <fmt/core.h>

namespace uma {

Greeter::Greeter(Loop& loop, std::unique_ptr<media::Connection> connection, Handshake::Role role,
                 const EndpointConfig& config, Handlers handlers)
    : loop_(loop),
      config_(config),
      connection_(std::move(connection)),
      handshake_(role, config.key, config.hello),
      limit_(loop,
             [this] {
               refuse({UMA_ERROR_TIMEOUT, fmt::format("the handshake took more than {:g} s",
                                                      to_seconds(config_.handshake_limit))});
             }),
      handlers_(std::move(handlers)) {
  connection_->set_handlers({
      .on_message =
          [this](Bytes message) {
            handshake_.receive(message);
            advance();
          },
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

void Greeter::send() {
  std::string& message = handshake_.outbox();
  if (!message.empty() && connection_->send_one(bytes_in(message))) message.clear();
}

void Greeter::advance() {
  send();
  if (handshake_.failure()) {
    handlers_.call(&Handlers::on_failure, Failure(*handshake_.failure()));
  } else if (handshake_.succeeded() && handshake_.outbox().empty()) {
    handlers_.call(&Handlers::on_success,
                   std::make_unique<Endpoint>(loop_, std::move(connection_), config_.link,
                                              handshake_.peer_hello()));
  }
}

}  // namespace uma
