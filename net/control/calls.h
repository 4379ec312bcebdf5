// The two sides of a call: the reply that the caller gets, and the duty to give it.
//
// A message is a struct with UMA_FIELDS and a kMethod. It is a call if it also names its Result,
// and a notification if not. net/messages has the daemons'.
#pragma once

#include <functional>

#include "net/control/serializer.h"

namespace uma::control {

template <class M>
concept CallMessage = requires {
  M::kMethod;
  typename M::Result;
};
template <class M>
concept Notification = requires { M::kMethod; } && !CallMessage<M>;

// The same call, for a caller that shows the result instead of acting on it.
template <CallMessage M>
struct AsJson : M {
  using Result = Json;
};

// How a call ended.
struct Outcome {
  uma_status status = UMA_OK;
  std::string sentence;  // why, unless ok()
  // False if the call timed out, or the channel closed first (UMA_ERROR_NODE_LOST, or the status
  // that it was closed with). The peer may still have served it.
  bool answered = true;

  static Outcome of(const Failure& failure, bool answered = true) {
    return {failure.status(), failure.what(), answered};
  }
  bool ok() const { return status == UMA_OK; }
  Failure failure() const { return {status, sentence}; }
};

template <class T>
struct Reply : Outcome {
  T result{};  // empty unless ok()
};

using RawReply = Reply<Document>;
using OnRawReply = std::function<void(const RawReply&)>;

// Gives `on_reply` a Reply<M::Result>. A malformed result reaches it as a failure.
template <CallMessage M, class OnReply>
OnRawReply decoding(OnReply on_reply) {
  return [on_reply = std::move(on_reply)](const RawReply& raw) {
    using Result = typename M::Result;
    Reply<Result> reply{static_cast<const Outcome&>(raw)};
    try {
      if (raw.ok()) reply.result = raw.result.template as<Result>(M::kMethod);
    } catch (const Failure& failure) {
      static_cast<Outcome&>(reply) = Outcome::of(failure);
    }
    on_reply(reply);
  };
}

// The duty to answer one call. It may be copied and kept; only the first answer counts, and one to
// a channel that is gone is dropped. If the last copy goes unanswered, a peer gets an error.
class RawResponder {
 public:
  struct State;
  explicit RawResponder(std::shared_ptr<State> state) : state_(std::move(state)) {}
  // For a call within this process.
  static RawResponder to(OnRawReply on_reply);

  void reply(const Document& result) const;
  void fail(const Failure& failure) const;
  // False once it has been answered, or the channel has closed.
  bool waiting() const;

 private:
  std::shared_ptr<State> state_;
};

template <class T>
class Responder : public RawResponder {
 public:
  explicit Responder(RawResponder raw) : RawResponder(std::move(raw)) {}

  void reply(const T& result) const { RawResponder::reply(Document::of(result)); }
};

}  // namespace uma::control
