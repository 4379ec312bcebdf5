// A program in a simulated fabric with one allocation, for tests that follow a script.
#pragma once

#include <optional>

#include "base/failure.h"
#include "tests/fabric/simulation/simulation.h"

namespace uma::sim {

// Runs the simulation until the allocation is answered. Throws a Failure if it is refused.
inline program::Extent allocate_now(Simulation& simulation,
                                    const std::weak_ptr<FakeProgram>& program, NodeId home,
                                    uint64_t bytes) {
  std::optional<program::Extent> extent;
  std::string refusal = "the allocation hangs";
  program.lock()->allocate(home, bytes, [&](const Result& result) {
    if (result.status == UMA_OK) extent = result.extent();
    if (!extent) refusal = result.sentence();
  });
  simulation.run_until([&] { return program.lock()->idle(); });
  if (!extent) throw Failure(UMA_ERROR_SYSTEM, refusal);
  return *extent;
}

struct Client {
  Client(Simulation& simulation, NodeId from, NodeId home, uint64_t bytes = kMaxPayloadBytes)
      : program(simulation.attach(from)), extent(allocate_now(simulation, program, home, bytes)) {}

  void send(Opcode opcode, size_t bytes, FakeProgram::OnResult done) const {
    program.lock()->access(extent, 0, opcode, bytes, std::move(done));
  }

  std::weak_ptr<FakeProgram> program;
  program::Extent extent;
};

}  // namespace uma::sim
