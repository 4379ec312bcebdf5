// The service for programs' loads, stores, atomics, copies and fences.
#pragma once

#include <unordered_map>

#include "node/data/copy_engine.h"

namespace uma::node {

class DataPath : public Service {
 public:
  explicit DataPath(const Context& context);

  bool serves(RecordKind kind) const override {
    return kind >= RecordKind::kOperations && kind <= RecordKind::kQuiet;
  }
  bool on_record(Program& program, const RecordHeader& header, Bytes body) override;
  void on_program_gone(Program& program) override;
  void explain_waits(messages::NodeWaits& waits) const override;
  // Whether posted writes of programs that are gone have yet to land or fail.
  bool is_draining();

  // Sends the posted writes that were being packed together. It must come before any other
  // program's record, and before any record that another service gets.
  void flush();

 private:
  struct Sender {
    explicit Sender(Program& program) : posted(std::make_shared<Posted>(program)) {}

    std::shared_ptr<Posted> posted;
    // For each node that it has been told to wait for, what it has sent there since.
    std::map<NodeId, size_t> overdrafts;
  };
  struct Departed {
    Identity identity;
    std::weak_ptr<Posted> posted;  // lasts while it has writes in flight
    std::shared_ptr<const WriteFailures> failures;
  };
  struct Batch {
    Request request;
    PortId port;
    Origin origin{};
    uint64_t data_bytes = 0;
  };

  Sender& sender_of(Program& program) {
    return senders_.try_emplace(&program, program).first->second;
  }
  Origin origin_of(const Program& program, const RecordHeader& header) const;
  void forget_drained();
  Batch& batch_for(PortId port);
  bool post(Program& program, const Origin& origin, PortId port, Bytes operations);
  bool admit(Program& program, PortId source, NodeId destination);
  void send(Batch& batch);
  void request(const Origin& origin, const Operation& first, Bytes operations,
               const Completion& completion);

  const Context& context_;
  Outbox outbox_;
  std::unordered_map<Program*, Sender> senders_;
  std::vector<Departed> departed_;
  std::deque<Departed> failed_departed_;  // that have drained, and left failures behind

  // One open packet for each port that the current program has written to. A packet has one
  // queue's writes, so that its failure has one owner.
  Program* batching_ = nullptr;
  std::vector<uint32_t> first_batch_;  // by node, and then the total; GPUs come last in a node
  std::vector<Batch> batches_;
  std::vector<Batch*> open_;
};

}  // namespace uma::node
