// Calls and answers between directories and sites. Each call ends once: with its answer, or with
// the loss of the node that was called. Messages in one direction between two parties keep order.
#pragma once

#include <string>
#include <unordered_map>

#include "protocol/coherence/messages.h"
#include "protocol/coherence/reliable_streams.h"

namespace uma::coherence {

// The body lasts until the callback returns.
struct ReceivedMessage {
  NodeId from;
  Message message;
  Bytes body;

  uma_status status() const { return static_cast<uma_status>(message.status); }
  bool ok() const { return message.status == UMA_OK; }
  std::string sentence() const { return {reinterpret_cast<const char*>(body.data()), body.size()}; }
};

class Exchange {
 public:
  using OnMessage = std::function<void(const ReceivedMessage&)>;
  struct Config {
    NodeId self;
    Epoch epoch;
    // Whether a directory reaches the sites of its own node through the switch.
    bool isolated;
  };
  struct Handlers {
    OnMessage on_call;
    // Asks for deliver_local() soon, and for the streams' ticks.
    std::function<void()> on_work;
  };

  Exchange(const Config& config, LossyNetwork& network, Handlers handlers);

  // None of these calls anything back before it returns. A body is `head`, then `tail`.
  void call(NodeId to, Message message, OnMessage on_answer, Bytes head = {}, Bytes tail = {});
  void tell(NodeId to, const Message& message, Bytes head = {}, Bytes tail = {});
  // `call` needs no body.
  void answer(const ReceivedMessage& call, Message answer = {}, Bytes body = {});
  void refuse(const ReceivedMessage& call, uma_status status, std::string_view sentence);

  void deliver_local();
  // Fails the calls to it. Tell directories and sites first.
  void on_node_lost(NodeId node, Epoch epoch);

  ReliableStreams& streams() { return streams_; }
  NodeId self() const { return config_.self; }

 private:
  struct Open {
    NodeId to;
    OnMessage on_answer;
  };

  void send(NodeId to, bool to_site, const Message& message, Bytes head, Bytes tail);
  void receive(NodeId from, Bytes bytes);
  void fail(uint64_t ticket);

  Config config_;
  Handlers handlers_;
  ReliableStreams streams_;
  // It starts from the epoch, so that an answer to an earlier incarnation matches no call.
  uint64_t next_ticket_;
  std::unordered_map<uint64_t, Open> calls_;
  std::deque<Buffer> local_;
  std::vector<uint64_t> doomed_;
};

inline Bytes bytes_of_text(std::string_view text) { return bytes_at(text.data(), text.size()); }

}  // namespace uma::coherence
