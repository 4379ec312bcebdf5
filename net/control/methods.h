// A table of handlers by the type of their message, which a daemon's parts fill in.
#pragma once

#include <map>

#include "net/control/calls.h"

namespace uma::control {

// `Caller` is whatever the daemon knows of the other end. It comes first in a handler's arguments.
template <class... Caller>
class Methods {
 public:
  // The handler takes the message and returns its result (nothing for Done), or else also takes a
  // Responder, to answer later. A Failure from it becomes the reply.
  template <CallMessage M, class Handler>
  void serve(Handler handler) {
    calls_[M::kMethod] = [handler = std::move(handler)](Caller... caller, const Document& params,
                                                        const RawResponder& raw) {
      const M message = params.as<M>(M::kMethod);
      const Responder<typename M::Result> responder(raw);
      if constexpr (requires { handler(caller..., message, responder); }) {
        handler(caller..., message, responder);
      } else if constexpr (std::is_same_v<typename M::Result, Done>) {
        handler(caller..., message);
        responder.reply({});
      } else {
        responder.reply(handler(caller..., message));
      }
    };
  }

  // A notification may have many listeners.
  template <Notification M, class Handler>
  void listen(Handler handler) {
    notifications_.emplace(
        M::kMethod, [handler = std::move(handler)](Caller... caller, const Document& params) {
          handler(caller..., params.as<M>(M::kMethod));
        });
  }

  void dispatch_call(Caller... caller, const std::string& method, const Document& params,
                     const RawResponder& responder) const {
    try {
      const auto entry = calls_.find(method);
      if (entry == calls_.end()) throw Failure(UMA_ERROR_UNSUPPORTED, "no such call: " + method);
      entry->second(caller..., params, responder);
    } catch (const Failure& failure) {
      responder.fail(failure);
    }
  }
  void dispatch_notification(Caller... caller, const std::string& method,
                             const Document& params) const {
    for (auto [entry, end] = notifications_.equal_range(method); entry != end; ++entry) {
      entry->second(caller..., params);
    }
  }

 private:
  std::map<std::string, std::function<void(Caller..., const Document&, const RawResponder&)>>
      calls_;
  std::multimap<std::string, std::function<void(Caller..., const Document&)>> notifications_;
};

}  // namespace uma::control
