// JSON calls, replies and notifications, in order and in both directions, over one link.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "net/link/endpoint.h"

namespace uma::control {

using Json = nlohmann::json;

inline constexpr size_t kMaxMessageBytes = 16 * kMiB;
inline constexpr int kMaxDepth = 64;
// A peer that lets more than this wait for it is cut off.
inline constexpr size_t kMaxQueuedBytes = 64 * kMiB;
inline constexpr Duration kNoTimeout = Duration::max();

struct Reply {
  uma_status status;
  std::string sentence;  // why, unless ok()
  const Json& result;    // null unless ok(); lasts until the callback returns
  // False if the call timed out, or the channel closed first (UMA_ERROR_NODE_LOST, or the status
  // that it was closed with). The peer may still have served it.
  bool answered = true;

  bool ok() const { return status == UMA_OK; }
};

// The duty to answer one call. It may be copied and kept; only the first answer counts, and one to
// a channel that is gone is dropped. If the last copy goes unanswered, the caller gets an error.
class Responder {
 public:
  struct State;
  explicit Responder(std::shared_ptr<State> state) : state_(std::move(state)) {}

  void reply(const Json& result) const;
  void fail(const Failure& failure) const;
  // False once it has been answered, or the channel has closed.
  bool waiting() const;

 private:
  std::shared_ptr<State> state_;
};

// It calls back from the loop only, and may be destroyed from any callback. Destroying it sends
// what can be sent at once, and calls nothing.
class Channel {
 public:
  // A Failure or JSON exception from on_call becomes the reply. One from on_notification or a
  // reply's callback is logged.
  struct Handlers {
    std::function<void(const std::string& method, const Json& params, const Responder&)> on_call;
    std::function<void(const std::string& method, const Json& params)> on_notification;
    // Called once, after the pending calls have failed.
    std::function<void(const Failure&)> on_close;
  };
  using OnReply = std::function<void(const Reply&)>;

  Channel(Loop& loop, std::unique_ptr<Endpoint> endpoint);
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  // Call it before returning to the loop.
  void set_handlers(Handlers handlers);

  // These two throw a Failure if the message is over kMaxMessageBytes.
  void call(const std::string& method, const Json& params, OnReply on_reply,
            Duration timeout = kNoTimeout);
  void notify(const std::string& method, const Json& params);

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
