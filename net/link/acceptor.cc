#include "net/link/acceptor.h"

#include "base/log/log.h"
#include "net/link/greeter.h"

namespace uma {
namespace {

// A peer that was refused dials again and again.
constexpr Duration kWarnEvery = 10s;

}  // namespace

Acceptor::Acceptor(Loop& loop, const media::Config& medium, const media::Address& address,
                   EndpointConfig config, OnAccept on_accept)
    : loop_(loop),
      config_(std::move(config)),
      listener_(media::open(loop, medium)
                    ->listen(address, [this](auto connection) { greet(std::move(connection)); })),
      handlers_({std::move(on_accept)}) {}

Acceptor::~Acceptor() = default;

void Acceptor::greet(std::unique_ptr<media::Connection> connection) {
  // Refusing the newest instead would let idle strangers keep everyone out.
  if (!greeters_.empty() && greeters_.size() >= config_.max_handshakes) {
    greeters_.front()->refuse(
        {UMA_ERROR_LIMIT,
         fmt::format("more than {} connections are in their handshake", config_.max_handshakes)});
  }
  const auto place = greeters_.emplace(greeters_.end());
  Greeter::Handlers handlers{
      .on_success =
          [this, place](std::unique_ptr<Endpoint> endpoint) {
            greeters_.erase(place);
            handlers_.call(&Handlers::on_accept, std::move(endpoint));
          },
      .on_failure =
          [this, place](const Failure& reason) {
            log_refusal((*place)->peer(), reason);
            greeters_.erase(place);
          },
  };
  *place = std::make_unique<Greeter>(loop_, std::move(connection), Handshake::Role::kAcceptor,
                                     config_, std::move(handlers));
}

void Acceptor::log_refusal(const std::string& peer, const Failure& reason) {
  if (reason.status() == UMA_ERROR_NODE_LOST || loop_.now() < quiet_until_) {
    return log::debug("no link from {}: {}", peer, reason.what());
  }
  quiet_until_ = loop_.now() + kWarnEvery;
  log::warning("refused {}: {}", peer, reason.what());
}

}  // namespace uma
