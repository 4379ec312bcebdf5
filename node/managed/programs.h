// The records of this node's programs about managed memory.
#pragma once

#include "node/managed/faults.h"
#include "node/managed/sites.h"

namespace uma::node::managed {

class Programs {
 public:
  Programs(const NodeParts& parts, Sites& sites) : parts_(parts), sites_(sites) {}

  void on_record(Program& program, const RecordHeader& header, Bytes body);
  void on_program_gone(Program& program);
  void on_ended(const Replica& replica);
  void on_waiting(const Replica& replica, const ReceivedMessage& incoming);
  // Fails the calls to nodes that have gone silent, and names programs that hold others up. Returns
  // whether anything still waits.
  bool check_delays();

  uint64_t faults() const { return faults_; }

 private:
  // A record that has not been answered. The work behind it goes on if it is failed early.
  struct PendingCall {
    RecordKind kind;
    Completion completion;
    TimePoint probed;
    NodeId peer;
    coherence::RangeRecord range{};
    Buffer rest;
    const Replica* replica = nullptr;
  };
  using PendingCallPointer = std::shared_ptr<PendingCall>;
  using Key = std::tuple<VirtualAddress, FabricAddress, GrantKey>;
  struct Attached {
    std::shared_ptr<Client> client;
    std::map<Key, std::shared_ptr<Faults>> opened;
    bool named = false;  // in the log, as late
  };

  void open(Program& program, const PendingCallPointer& call);
  void on_opened(const PendingCallPointer& call, const std::shared_ptr<Replica>& replica,
                 bool writable);
  void serve(const PendingCallPointer& call, Faults& faults);
  void access(const PendingCallPointer& call, Faults& faults, PortId device);
  void require_up(NodeId node) const;
  void finish(const PendingCallPointer& call, const ReceivedMessage& answer);
  Replica::Done finishing(PendingCallPointer call);

  NodeParts parts_;
  Sites& sites_;
  std::map<Program*, Attached> attached_;
  std::multimap<const Replica*, std::pair<Program*, Key>> users_;
  std::set<PendingCallPointer> calls_;
  uint64_t faults_ = 0;
};

}  // namespace uma::node::managed
