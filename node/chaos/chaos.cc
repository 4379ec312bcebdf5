// Only programs that are attached to this node are ever signalled, whatever the name in an order.
#include "node/chaos/chaos.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "net/chaos/victim.h"
#include "net/messages/chaos.h"
#include "net/messages/memory.h"
#include "protocol/collective/records.h"

namespace uma::node {
namespace {

using chaos::Fault;
using chaos::Order;

// By its UMA_NAME, or by the name of its program file.
bool is_named(int pid, const std::string& name) {
  std::string word;
  std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", pid)), word, '\0');
  if (std::filesystem::path(word).filename() == name) return true;
  std::ifstream variables(fmt::format("/proc/{}/environ", pid));
  while (std::getline(variables, word, '\0')) {
    if (word == "UMA_NAME=" + name) return true;
  }
  return false;
}

bool matches(const Order& order, const Identity& identity) {
  return (order.rank == chaos::kEveryRank || std::cmp_equal(order.rank, identity.rank)) &&
         (order.job.empty() || order.job == identity.job) &&
         (order.name.empty() || is_named(identity.pid, order.name));
}

std::optional<Fault> fault_for(const RecordHeader& header, Bytes body) {
  using collective::GroupRecord;
  if (header.kind == RecordKind::kImport) return Fault::kFailImport;
  if (header.kind != collective::kGroup) return std::nullopt;
  const GroupRecord::Step step = body_as<GroupRecord>(body).step;
  if (step == GroupRecord::kImport) return Fault::kFailImport;
  return step == GroupRecord::kBind ? std::optional(Fault::kFailBind) : std::nullopt;
}

}  // namespace

Chaos::Chaos(const Context& context, Hbm& hbm, Diversions& diversions, Home& home)
    : context_(context),
      hbm_(hbm),
      diversions_(diversions),
      home_(home),
      timer_(context.loop, [this] { settle(context_.loop.now()); }) {
  context.manager.serve<messages::Obey>(
      [this](const messages::Obey& message, const control::Responder<messages::Struck>& responder) {
        const messages::Struck struck{obey(message.order)};
        const Fault fault = message.order.fault;
        if (fault != Fault::kPoison && fault != Fault::kHeal) return responder.reply(struck);
        diversions_.when_obeyed([responder, struck] { responder.reply(struck); });
      });
}

Chaos::~Chaos() { thaw_programs(kNever); }

// Returns the ranks that the fault strikes, if it can end them.
std::vector<uint32_t> Chaos::obey(const Order& order) {
  const TimePoint now = context_.loop.now();
  if (dying_) throw Failure(UMA_ERROR_NODE_LOST, "its node is dying");
  std::vector<uint32_t> ranks;
  if (order.for_programs && order.fault <= Fault::kFreeze) {
    ranks = signal_programs(order);
  } else if (order.fault >= Fault::kPoison && order.fault <= Fault::kReapplyReplays) {
    if (active_.size() >= chaos::kMaxActiveFaults) {
      throw Failure(UMA_ERROR_LIMIT, "too many faults are active; heal some");
    }
    active_.push_back(
        {order, order.end(now), order.fault == Fault::kPoison ? range_of(order) : Hbm::Range{}});
  } else {
    chaos::inflict_on_self(context_.loop, order);
    dying_ = order.fault == Fault::kKill || order.fault == Fault::kRestart;
    for (const auto& [program, thaw] : programs_) ranks.push_back(program->identity().rank);
  }
  // Nobody else would thaw the programs that a dying node has frozen.
  settle(order.fault == Fault::kHeal || dying_ ? kNever : now);
  return ranks;
}

std::vector<uint32_t> Chaos::signal_programs(const Order& order) {
  std::vector<uint32_t> ranks;
  for (auto& [program, thaw] : programs_) {
    const Identity& identity = program->identity();
    if (!matches(order, identity)) continue;
    // A program in another container has no process ID here.
    if (identity.pid <= 0 ||
        kill(identity.pid, order.fault == Fault::kKill ? SIGKILL : SIGSTOP) != 0) {
      throw Failure(UMA_ERROR_ACCESS_DENIED,
                    fmt::format("node {} cannot signal {}: it is another user's, or in another "
                                "container",
                                context_.id, program->name()));
    }
    if (order.fault == Fault::kFreeze) thaw = order.end(context_.loop.now());
    timer_.set(context_.loop.now());
    ranks.push_back(identity.rank);
  }
  if (ranks.empty()) throw Failure(UMA_ERROR_NOT_MAPPED, "no such program is attached");
  return ranks;
}

Hbm::Range Chaos::range_of(const Order& order) const {
  if (order.address == 0) {
    if (order.gpu >= hbm_.gpus() || order.offset >= kMaxDeviceBytes) {
      throw Failure(
          UMA_ERROR_UNKNOWN_DEVICE,
          fmt::format("node {} has no GPU {}, or no such offset", context_.id, order.gpu));
    }
    return {FabricAddress::of(PortId::of(context_.id, order.gpu), Offset{order.offset}),
            std::min(order.bytes, kMaxDeviceBytes - order.offset)};
  }
  control::Reply<messages::Resolved> resolved;
  context_.call_node(context_.id, messages::Resolve{{order.address}},
                     [&](const auto& reply) { resolved = reply; });
  if (!resolved.ok()) throw resolved.failure();
  return {resolved.result.address, std::min(order.bytes, resolved.result.bytes)};
}

TimePoint Chaos::thaw_programs(TimePoint now) {
  TimePoint next = kNever;
  for (auto& [program, thaw] : programs_) {
    if (thaw == kNotFrozen) continue;
    if (thaw > now) {
      next = std::min(next, thaw);
    } else {
      kill(program->identity().pid, SIGCONT);
      thaw = kNotFrozen;
    }
  }
  return next;
}

void Chaos::settle(TimePoint now) {
  TimePoint next = thaw_programs(now);
  active_.remove_if([now](const Active& fault) { return fault.end <= now; });
  std::vector<Hbm::Range> poisoned;
  bool reapply = false;
  for (const Active& fault : active_) {
    if (fault.order.fault == Fault::kPoison) poisoned.push_back(fault.range);
    reapply = reapply || fault.order.fault == Fault::kReapplyReplays;
    next = std::min(next, fault.end);
  }
  diversions_.set(Diversions::kPoison, poisoned);
  hbm_.set_poisoned(std::move(poisoned));
  home_.set_reapply_replays(reapply);
  timer_.set(next);
}

void Chaos::admit(const Program& program, const RecordHeader& header, Bytes body) {
  if (active_.empty()) return;
  const std::optional<Fault> wanted = fault_for(header, body);
  for (Active& fault : active_) {
    if (fault.order.fault != wanted || !matches(fault.order, program.identity())) continue;
    if (fault.failed[program.identity().rank]++ >= fault.order.count) continue;
    throw Failure(UMA_ERROR_SYSTEM, fmt::format("uma chaos has failed this {}",
                                                wanted == Fault::kFailBind ? "bind" : "import"));
  }
}

}  // namespace uma::node
