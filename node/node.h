// One incarnation of a node: its parts, its programs, and the passing of events between them.
#pragma once

#include "node/chaos/chaos.h"
#include "node/core/meter.h"
#include "node/core/pacer.h"
#include "node/data/data_path.h"
#include "node/memory/hbm.h"
#include "node/memory/leases.h"
#include "node/program_listener.h"
#include "node/uplinks.h"

namespace uma::node {

class Node : Program::Owner {
 public:
  static constexpr size_t kMaxPrograms = 4096;

  // Puts an observer before the memory that requests reach. The result outlives the node.
  using WrapMemory = std::function<Memory&(Memory&)>;

  // The manager link has joined, and has a topology.
  Node(Loop& loop, const control::DaemonOptions& options, Epoch epoch,
       control::ManagerLink& manager, const WrapMemory& wrap_memory);

  // Answers the hello, and attaches the program if it asks. Throws a Failure to refuse it.
  void receive(ProgramConnection& connection);
  void describe(messages::Join& join) const;
  void on_manager_joined();

  const Context& context() const { return context_; }
  const Hbm& hbm() const { return hbm_; }
  Transport& transport() { return transport_; }
  size_t program_count() const { return programs_.size(); }

 private:
  struct Attached {
    std::shared_ptr<Program> program;
    std::vector<std::shared_ptr<Slab>> slabs;
  };

  bool on_record(Program& program, const RecordHeader& header, Bytes body) override;
  void on_pause(Program& program) override;
  void on_abandoned(Program& program) override;
  void on_gone(Program& program) override;

  Planes::Handlers plane_handlers();
  void learn_member(const messages::MemberNews& news);
  void lose_member(NodeId node, const std::string& why);
  void tell_planes();
  Buffer welcome(uint32_t slabs) const;
  void attach(ProgramConnection& connection);
  ChannelId channel_of(const ProgramConnection& connection) const;
  messages::NodeReport report() const;
  messages::NodeWaits waits() const;

  const control::DaemonOptions& options_;
  std::vector<Member> members_;
  Hbm hbm_;
  Meter meter_;
  Transport transport_;
  Pacer pacer_;
  Context context_;
  Leases leases_;
  Uplinks uplinks_;
  std::unordered_map<Program*, Attached> programs_;  // they outlast the services
  std::vector<std::unique_ptr<Service>> services_;
  Diversions* diversions_;
  Chaos* chaos_;
  DataPath* data_path_;
  std::array<Service*, program::kRecordKinds> servers_{};
  bool probed_ = false;
};

}  // namespace uma::node
