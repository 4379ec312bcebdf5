#include "tests/fabric/simulation/allocations.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma::sim {
namespace {

bool overlap(const program::Extent& a, const program::Extent& b) {
  return a.key != b.key && a.base < b.base + b.span() && b.base < a.base + a.span();
}

}  // namespace

Allocations::Allocations(Simulation& simulation, Verdict& verdict, bool may_wrap)
    : simulation_(simulation),
      verdict_(verdict),
      may_wrap_(may_wrap),
      programs_(simulation.node_count()) {}

std::shared_ptr<FakeProgram> Allocations::program_of(NodeId node) {
  if (programs_[node].expired()) programs_[node] = simulation_.attach(node);
  return programs_[node].lock();
}

void Allocations::check_refusal(const Result& result, bool excused, const char* call, NodeId from) {
  const bool lost = result.status == UMA_ERROR_NODE_LOST || result.status == UMA_ERROR_NO_MANAGER;
  if (lost && excused) return;
  verdict_.fail(fmt::format("{} from node {} failed: {}", call, from, result.sentence()));
}

void Allocations::allocate(const std::weak_ptr<FakeProgram>& program, NodeId home, uint64_t bytes,
                           const OnHeld& on_held) {
  const auto caller = program.lock();
  const NodeId from = caller->node();
  const bool excused = verdict_.excuses(from, home);
  caller->allocate(home, bytes, [=, this](const Result& result) {
    if (result.status != UMA_OK) {
      if (!may_wrap_ || result.status != UMA_ERROR_OUT_OF_MEMORY) {
        check_refusal(result, excused, "an allocation", from);
      }
      return on_held(nullptr);
    }
    const program::Extent extent = result.extent();
    if (std::ranges::any_of(handed_out_, std::bind_front(overlap, extent))) ++reuses_;
    handed_out_.push_back(extent);
    on_held(&hold(program, extent));
  });
}

void Allocations::allocate(NodeId from, NodeId home, uint64_t bytes) {
  if (const auto program = program_of(from)) allocate(program, home, bytes, [](const Holding*) {});
}

void Allocations::import_any(NodeId from) {
  const auto program = program_of(from);
  if (!program || holdings_.empty()) return;
  const auto index = static_cast<ptrdiff_t>(simulation_.network().pick(holdings_.size()));
  const program::Extent extent = std::next(holdings_.begin(), index)->extent;
  const bool excused = verdict_.excuses(from, extent.address.node());
  program->import(extent, [=, this, weak = programs_[from]](const Result& result) {
    if (result.status == UMA_OK) {
      hold(weak, result.extent());
    } else if (result.status != UMA_ERROR_STALE_HANDLE || simulation_.is_allocated(extent)) {
      check_refusal(result, excused, "an import", from);
    }
  });
}

void Allocations::free_any(NodeId from) {
  const auto program = programs_[from].lock();
  if (!program) return;
  std::vector<std::list<Holding>::iterator> own;
  for (auto holding = holdings_.begin(); holding != holdings_.end(); ++holding) {
    if (holding->holder.lock() == program) own.push_back(holding);
  }
  if (own.empty()) return;
  const auto chosen = own[simulation_.network().pick(own.size())];
  const program::Extent extent = chosen->extent;
  holdings_.erase(chosen);
  program->free(extent, [this, from](const Result& result) {
    if (result.status != UMA_OK) check_refusal(result, false, "a free", from);
  });
}

void Allocations::exit(NodeId from) { simulation_.exit(programs_[from]); }

const Allocations::Holding& Allocations::hold(const std::weak_ptr<FakeProgram>& program,
                                              const program::Extent& extent) {
  holdings_.remove_if([](const Holding& holding) { return holding.holder.expired(); });
  const auto holder = program.lock();
  const Holding fresh{
      extent,
      simulation_.is_allocated(extent) ? simulation_.epoch_of(extent.address.node()) : Epoch::kNone,
      program, holder->node(), holder->epoch()};
  for (const Holding& earlier : holdings_) {
    if (!overlap(earlier.extent, extent)) continue;
    if (!may_wrap_) fail_overlap(fresh);
    overlaps_.emplace_back(earlier, fresh);
  }
  return holdings_.emplace_back(fresh);
}

bool Allocations::survives(const Holding& holding) const {
  return holding.home_epoch != Epoch::kNone &&
         simulation_.epoch_of(holding.extent.address.node()) == holding.home_epoch &&
         simulation_.epoch_of(holding.holder_node) == holding.holder_epoch;
}

void Allocations::fail_overlap(const Holding& later) {
  verdict_.fail(fmt::format("the address {:#x} was handed out twice", later.extent.base.value));
}

void Allocations::check_held() {
  // A node that has been given up may still believe in its addresses, but is never taken back.
  for (const auto& [earlier, later] : overlaps_) {
    if (survives(earlier) && survives(later) && !simulation_.manager_forgot_a_node()) {
      fail_overlap(later);
    }
  }
  for (const Holding& holding : holdings_) {
    if (holding.holder.expired() || !survives(holding)) continue;
    if (simulation_.is_allocated(holding.extent)) continue;
    verdict_.fail(fmt::format("the memory at {:#x} was freed while node {} held it",
                              holding.extent.base.value, holding.holder_node));
  }
}

bool Allocations::all_returned() const {
  for (NodeId node = 0; node < simulation_.node_count(); ++node) {
    if (simulation_.used_bytes(node) != 0) return false;
  }
  return true;
}

}  // namespace uma::sim
