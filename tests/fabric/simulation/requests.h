// Makes traffic in a simulated fabric, and checks what becomes of each request.
#pragma once

#include <map>
#include <optional>

#include "tests/fabric/simulation/allocations.h"

namespace uma::sim {

// Each node has one program, with a buffer at every home. Each request has a word of its own in its
// buffer, so every access says which request made it.
class Requests {
 public:
  Requests(Simulation& simulation, Verdict& verdict, Allocations& allocations);
  ~Requests() { simulation_.on_access = nullptr; }

  // Starts the programs and allocations that are missing. True if none was.
  bool prepare();
  // An atomic add, or a store or load of `bytes`. Nothing, unless a program there could send it.
  void send(NodeId from, NodeId home, Opcode opcode, size_t bytes = sizeof(uint64_t));
  void exit_all();

  size_t failures() const { return failures_; }

 private:
  struct Target {
    std::optional<Allocations::Holding> buffer;
    bool allocating = false;
  };
  struct Sender {
    std::weak_ptr<FakeProgram> program;
    std::vector<Target> targets;  // by home
  };
  struct Entry {
    NodeId from;
    NodeId home;
    Epoch from_epoch;
    Epoch home_epoch;  // as the sender knew it
    bool excused;
    bool applied = false;
  };

  bool prepare(NodeId from, NodeId home);
  void applied(Epoch home_epoch, FabricAddress address, GrantKey key);
  void answered(size_t number, const Result& result);
  void require(bool kept, size_t number, std::string_view otherwise);

  Simulation& simulation_;
  Verdict& verdict_;
  Allocations& allocations_;
  std::vector<Sender> senders_;
  std::map<GrantKey, FabricAddress> buffers_;
  std::vector<Entry> entries_;
  std::map<std::pair<Epoch, Epoch>, size_t> last_applied_;
  size_t failures_ = 0;
};

}  // namespace uma::sim
