#include "net/link/endpoint.h"

#include "net/loop/platform.h"

namespace uma {

Endpoint::Endpoint(Loop& loop, std::unique_ptr<media::Connection> connection,
                   const LinkConfig& config, std::string peer_hello)
    : loop_(loop),
      observer_(dynamic_cast<LinkObserver*>(&loop.platform())),
      connection_(std::move(connection)),
      peer_(connection_->peer()),
      peer_hello_(std::move(peer_hello)),
      flush_(loop, [this] { flush(); }),
      timer_(loop, [this] { flush_.schedule(); }),
      link_(config, loop.now(), [this] { flush_.schedule(); }) {
  connection_->set_handlers({
      .on_message = [this](Bytes frame) { link_.receive(frame, loop_.now()); },
      .on_writable = [this] { flush_.schedule(); },
      .on_close = [this](const Failure& reason) { link_.close(reason); },
  });
  timer_.set(link_.deadline());
}

Endpoint::~Endpoint() {
  if (connection_) link_.flush(*connection_, loop_.now());
}

void Endpoint::flush() {
  if (!connection_) return;
  link_.flush(*connection_, loop_.now());
  timer_.set(link_.deadline());
  if (observer_ != nullptr) observer_->on_flushed(link_);
  if (!link_.failure()) return;
  connection_.reset();
  handlers_.call(&Handlers::on_close, Failure(*link_.failure()));
}

}  // namespace uma
