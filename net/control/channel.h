// Calls, replies and notifications, in order and in both directions, over one link.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/control/calls.h"
#include "net/link/endpoint.h"

namespace uma::control {

inline constexpr size_t kMaxMessageBytes = 16 * kMiB;
inline constexpr int kMaxDepth = 64;
// A peer that lets more than this wait for it is cut off.
inline constexpr size_t kMaxQueuedBytes = 64 * kMiB;
inline constexpr Duration kNoTimeout = Duration::max();

// It calls back from the loop only, and may be destroyed from any callback. Destroying it sends
// what can be sent at once, and calls nothing.
class Channel {
 public:
  // A Failure from on_call becomes the reply. One from on_notification or a reply's callback is
  // logged. Methods gives the first two their types.
  struct Handlers {
    std::function<void(const std::string& method, const Document&, const RawResponder&)> on_call;
    std::function<void(const std::string& method, const Document&)> on_notification;
    // Called once, after the pending calls have failed.
    std::function<void(const Failure&)> on_close;
  };

  Channel(Loop& loop, std::unique_ptr<Endpoint> endpoint);
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  // Call it before returning to the loop.
  void set_handlers(Handlers handlers);

  // These throw a Failure if the message is over kMaxMessageBytes.
  template <CallMessage M, class OnReply>
  void call(const M& message, OnReply on_reply, Duration timeout = kNoTimeout) {
    call_raw(M::kMethod, Document::of(message), decoding<M>(std::move(on_reply)), timeout);
  }
  template <Notification M>
  void notify(const M& message) {
    notify_raw(M::kMethod, Document::of(message));
  }
  void call_raw(const std::string& method, const Document& params, OnRawReply on_reply,
                Duration timeout = kNoTimeout);
  void notify_raw(const std::string& method, const Document& params);

  // Tells the peer why. on_close follows.
  void close(const Failure& reason);
  // How long the peer may be silent.
  void set_dead_after(Duration silence);
  // The other end, for the log.
  const std::string& peer() const;

  class State;

 private:
  // A client's endpoint belongs to its dialer, which reports its end.
  friend class Client;
  Channel(Loop& loop, Endpoint& endpoint);
  void end(const Failure& reason);

  std::unique_ptr<Endpoint> owned_endpoint_;
  std::shared_ptr<State> state_;
};

}  // namespace uma::control
