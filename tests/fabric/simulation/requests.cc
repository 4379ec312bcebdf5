#include "tests/fabric/simulation/requests.h"

#include <fmt/core.h>

namespace uma::sim {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kMostRequests = 1024;
constexpr size_t kBufferBytes = kMaxPayloadBytes + kMostRequests * kWordBytes;

}  // namespace

Requests::Requests(Simulation& simulation, Verdict& verdict, Allocations& allocations)
    : simulation_(simulation),
      verdict_(verdict),
      allocations_(allocations),
      senders_(simulation.node_count()) {
  simulation.on_access = std::bind_front(&Requests::applied, this);
}

bool Requests::prepare(NodeId from, NodeId home) {
  Sender& sender = senders_[from];
  if (sender.program.expired()) {
    sender = {simulation_.attach(from), std::vector<Target>(senders_.size())};
    if (sender.program.expired()) return false;
  }
  Target& target = sender.targets[home];
  const Epoch present = simulation_.epoch_of(home);
  if (present == Epoch::kNone) return false;
  if (target.buffer && target.buffer->home_epoch == present) return true;
  // Until its node hears of a new home, a program goes on with the buffer that it has.
  if (target.allocating || simulation_.known_epoch(from, home) != present) return false;
  target.allocating = true;
  allocations_.allocate(sender.program, home, kBufferBytes,
                        [this, &target](const Allocations::Holding* holding) {
                          target.allocating = false;
                          if (holding == nullptr) return;
                          target.buffer = *holding;
                          buffers_[holding->extent.key] = holding->extent.address;
                        });
  return false;
}

bool Requests::prepare() {
  bool whole = true;
  for (NodeId from = 0; from < simulation_.node_count(); ++from) {
    for (NodeId home = 0; home < simulation_.node_count(); ++home) {
      whole = prepare(from, home) && whole;
    }
  }
  return whole;
}

void Requests::send(NodeId from, NodeId home, Opcode opcode, size_t bytes) {
  if (simulation_.frozen(from)) return;
  prepare(from, home);
  const auto program = senders_[from].program.lock();
  if (!program) return;
  const std::optional<Allocations::Holding>& buffer = senders_[from].targets[home].buffer;
  if (!buffer) return;
  const size_t number = entries_.size();
  UMA_ASSERT(number < kMostRequests);
  entries_.push_back({from, home, program->epoch(), simulation_.known_epoch(from, home),
                      verdict_.excuses(from, home)});
  program->access(buffer->extent, number * kWordBytes, opcode, bytes,
                  std::bind_front(&Requests::answered, this, number));
}

void Requests::exit_all() {
  for (const Sender& sender : senders_) simulation_.exit(sender.program);
}

void Requests::applied(Epoch home_epoch, FabricAddress address, GrantKey key) {
  const size_t number = (address.value - buffers_.at(key).value) / kWordBytes;
  Entry& entry = entries_.at(number);
  require(!std::exchange(entry.applied, true), number, "was applied twice");
  require(entry.home_epoch == home_epoch, number, "reached another incarnation of its home");
  size_t& last = last_applied_[{entry.from_epoch, home_epoch}];
  require(std::exchange(last, number) <= number, number, "was applied after a later one");
}

// The node itself asserts that no request is answered twice.
void Requests::answered(size_t number, const Result& result) {
  const Entry& entry = entries_[number];
  if (result.status == UMA_OK) return require(entry.applied, number, "succeeded and never ran");
  ++failures_;
  // A buffer is not mapped once either of its two nodes has been lost.
  const bool expected = result.status == UMA_ERROR_NODE_LOST ||
                        result.status == UMA_ERROR_TIMEOUT || result.status == UMA_ERROR_NOT_MAPPED;
  require(entry.excused && expected, number, "failed: " + result.sentence());
}

void Requests::require(bool kept, size_t number, std::string_view otherwise) {
  if (kept) return;
  verdict_.fail(fmt::format("request {}, from node {} to node {}, {}", number,
                            entries_[number].from, entries_[number].home, otherwise));
}

}  // namespace uma::sim
