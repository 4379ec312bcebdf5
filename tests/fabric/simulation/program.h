// A program without libuma. It has a real socket and segment, and writes real records in its ring.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/mapping.h"
#include "protocol/program/messages.h"

namespace uma::sim {

struct Result {
  uma_status status;
  Bytes answer;  // a sentence, unless UMA_OK; it lasts until the callback returns

  program::Extent extent() const;
  std::string sentence() const;
};

// Destroying it is its exit.
class FakeProgram {
 public:
  // It must not make another call.
  using OnResult = std::function<void(const Result&)>;

  // The node has been given the other end of `socket`, and has attached the program. `run_node`
  // lets the node see what the program has done.
  FakeProgram(NodeId node, Epoch epoch, Fd socket, std::function<void()> run_node);

  NodeId node() const { return node_; }
  Epoch epoch() const { return epoch_; }

  void allocate(NodeId home, uint64_t bytes, OnResult done);
  void import(const program::Extent& extent, OnResult done);
  void free(const program::Extent& extent, OnResult done);
  // An atomic add, or a store or load of `bytes`.
  void access(const program::Extent& extent, uint64_t offset, Opcode opcode, size_t bytes,
              OnResult done);

  // Takes the node's answers and notices. True if it has written to the node in turn.
  bool poll();
  bool idle() const { return calls_.empty(); }

 private:
  struct Call {
    program::SlotIndex slot;
    program::RecordKind kind;
    OnResult done;
  };

  void call(program::RecordKind kind, Bytes body, size_t carried_bytes, OnResult done);
  bool answer_notices();

  NodeId node_;
  Epoch epoch_;
  Fd socket_;
  Fd doorbell_;
  std::function<void()> run_node_;
  Mapping mapping_;
  program::Segment* segment_ = nullptr;
  RingWriter ring_;
  std::list<Call> calls_;
  std::vector<program::SlotIndex> free_slots_;
};

}  // namespace uma::sim
