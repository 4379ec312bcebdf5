// A table of control methods by name, which a daemon's parts fill in.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "net/control/channel.h"

namespace uma::control {

// Answers one call, now or later. Unlike a Responder, it also serves calls made within a process.
class Respond {
 public:
  explicit Respond(Channel::OnReply on_reply) : on_reply_(std::move(on_reply)) {}
  explicit Respond(const Responder& responder);

  void operator()(const Json& result) const;
  void operator()(const Failure& failure) const;
  // Passes on another call's reply.
  void operator()(const Reply& reply) const { on_reply_(reply); }

 private:
  Channel::OnReply on_reply_;
};

// `Caller` is whatever the daemon knows of the other end.
template <class... Caller>
class Methods {
 public:
  // A Failure or JSON exception from a handler becomes the reply.
  using OnCall = std::function<void(Caller..., const Json& params, const Respond&)>;
  using OnNotification = std::function<void(Caller..., const Json& params)>;

  void serve(const std::string& method, OnCall handler) { calls_[method] = std::move(handler); }
  // A notification may have many listeners.
  void listen(const std::string& method, OnNotification handler) {
    notifications_.emplace(method, std::move(handler));
  }

  void dispatch(Caller... caller, const std::string& method, const Json& params,
                const Respond& respond) const {
    const auto entry = calls_.find(method);
    if (entry == calls_.end()) throw Failure(UMA_ERROR_UNSUPPORTED, "no such call: " + method);
    entry->second(caller..., params, respond);
  }
  void dispatch(Caller... caller, const std::string& method, const Json& params) const {
    for (auto [entry, end] = notifications_.equal_range(method); entry != end; ++entry) {
      entry->second(caller..., params);
    }
  }

 private:
  std::map<std::string, OnCall> calls_;
  std::multimap<std::string, OnNotification> notifications_;
};

}  // namespace uma::control
