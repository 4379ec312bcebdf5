#include "tools/check/analysis/analysis.h"

#include <bit>
#include <utility>

#include "protocol/check/files.h"
#include "tools/check/analysis/ordering.h"

namespace uma::check {
namespace {

constexpr unsigned kMaxWarps = 32;

bool makes_sense(const Event& event) {
  const bool by_warp = event.actor == Actor::kWarp;
  const bool needs_warp = event.kind >= Kind::kBlockSync || event.space == Space::kShared;
  const bool needs_stream = event.kind == Kind::kLaunch || event.kind == Kind::kKernelEnd;
  if (event.has(kStriped) &&
      !(by_warp && event.flags == kStriped && event.space != Space::kMulticast &&
        std::has_single_bit(event.word) && event.word >= kMaxWarps && event.word <= kPageBytes &&
        (event.place | event.bytes) % event.word == 0 &&
        event.bytes / event.word + event.warp <= kMaxWarps)) {
    return false;
  }
  return event.process < kMaxProcesses && event.actor <= Actor::kWarp &&
         event.space <= Space::kMulticast && event.scope <= Scope::kBlock &&
         event.warp < kMaxWarps && event.block != UINT32_MAX && event.agent != UINT32_MAX &&
         (by_warp || !needs_warp) && (event.actor == Actor::kStream || !needs_stream);
}

}  // namespace

Process& Analysis::process_of(const Event& event) {
  if (event.process >= processes_.size()) processes_.resize(event.process + size_t{1});
  std::unique_ptr<Process>& process = processes_[event.process];
  if (!process) {
    process = std::make_unique<Process>();
    process->threads.number = ++roots_;
  }
  return *process;
}

Root& Analysis::root_of(Process& process, const Event& event) {
  if (event.actor == Actor::kThread) return process.threads;
  Root& stream = process.streams[event.agent];
  if (stream.number == 0) stream.number = ++roots_;
  return stream;
}

void Analysis::take(const Event& event) {
  if (!makes_sense(event)) return;
  Process& process = process_of(event);
  Agent agent(process, root_of(process, event), event, ++now_);
  switch (event.kind) {
    case Kind::kStart:
      process.is_strict = event.has(kStrict);
      return;
    case Kind::kExit:
      complete_writes(agent, true);
      return lifetimes_.exit(event, agent.published(), agent.now());
    case Kind::kRead:
    case Kind::kWrite:
      return access(agent, event);
    case Kind::kRefused:
      if (event.space == Space::kShared) {
        findings_.add({.kind = Finding::kOverrun,
                       .steps = {Step::of_access(event)},
                       .offset = event.address});
      } else {
        lifetimes_.access(event);
      }
      return;
    case Kind::kPlainMulticast:
      findings_.add({Finding::kPlainMulticast, event.address, {Step::of_access(event)}});
      return;
    case Kind::kFence:
      process.fenced = now_;
      return agent.release(Scope::kSystem);
    case Kind::kQuiet:
    case Kind::kRelease:
      if (event.actor == Actor::kWarp) return agent.quiet();
      complete_writes(agent, event.kind == Kind::kRelease);
      if (!event.has(kAtomic)) agent.release(Scope::kSystem);
      return;
    case Kind::kAcquire:
      if (!event.has(kAtomic)) agent.acquire(Scope::kSystem);
      return process.acquired.join(agent.published());
    case Kind::kArrive:
      return arrive(agent, event);
    case Kind::kDepart:
      return depart(agent, event);
    case Kind::kSignal:
      return signal(agent, event);
    case Kind::kObserve:
      return observe(agent, event);
    case Kind::kAllocate:
      return lifetimes_.allocate(event);
    case Kind::kImport:
      return lifetimes_.import(event);
    case Kind::kFree:
      agent.learn(Moment{{process.threads.number, Stage::kLanded}, now_});
      return lifetimes_.free(event, agent.published());
    case Kind::kHeap:
      return lifetimes_.begin_heap(event);
    case Kind::kCarve:
      return lifetimes_.carve(event);
    case Kind::kUncarve:
      return lifetimes_.uncarve(event, agent.published());
    case Kind::kName:
      return lifetimes_.name(event);
    case Kind::kBind:
      groups_[event.value][{gpu_group_of(event.place), event.word}] = {event.address, event.place,
                                                                       event.bytes};
      return;
    case Kind::kUnbind:
      groups_[event.value].erase({gpu_group_of(event.place), event.word});
      if (groups_[event.value].empty()) groups_.erase(event.value);
      return;
    default:
      return take_kernel_event(agent, event);
  }
}

void Analysis::take_kernel_event(Agent& agent, const Event& event) {
  switch (event.kind) {
    case Kind::kLaunch:
      return agent.launch();
    case Kind::kKernelEnd:
      return agent.end_kernel();
    case Kind::kBlockEnd:
      return agent.end_block();
    case Kind::kScopedFence:
      if (event.has(kAcquires)) agent.acquire(event.scope);
      if (event.has(kReleases)) agent.release(event.scope);
      return;
    case Kind::kProxyFence:
      return agent.fence_proxies();
    case Kind::kBlockSync:
      return agent.sync_block();
    case Kind::kBarrierArrive:
    case Kind::kBarrierComplete:
    case Kind::kBarrierLeave:
      return agent.pass_barrier();
    case Kind::kCommitGroup:
      return agent.commit_group();
    case Kind::kWaitGroups:
      return agent.wait_groups();
    case Kind::kDivergentBarrier: {
      Finding finding{.kind = Finding::kDivergentBarrier,
                      .steps = {Step::of(Step::kBarrier, event)}};
      if (event.word != 0) {
        Step elsewhere = Step::of(Step::kElsewhere, event);
        elsewhere.stack = {event.word};
        finding.steps.insert(finding.steps.begin(), elsewhere);
      }
      findings_.add(std::move(finding));
      return;
    }
    default:
      return;
  }
}

// These cover the whole process. Under --strict, the writes must also be known to the agent.
void Analysis::complete_writes(Agent& agent, bool cached_too) {
  const uint32_t process = agent.process().threads.number;
  Clock done;
  for (const Stage stage : {Stage::kLanded, Stage::kSignalled, Stage::kWrittenBack}) {
    if (cached_too || stage != Stage::kWrittenBack) {
      done.join(Moment{{process, stage}, agent.now().time});
    }
  }
  agent.learn(done);
}

void Analysis::arrive(const Agent& agent, const Event& event) {
  Attendance& attendance = seats_[{event.address, event.value}];
  attendance.is_waiting = true;
  rounds_.try_emplace({event.address, ++attendance.rounds}, Clock(), event.bytes)
      .first->second.clock.join(agent.published());
}

// Rounds are counted, or a fast rank's next arrival would pass for this one.
void Analysis::depart(Agent& agent, const Event& event) {
  Attendance& attendance = seats_[{event.address, event.value}];
  const auto round = rounds_.find({event.address, attendance.rounds});
  if (!std::exchange(attendance.is_waiting, false) || round == rounds_.end()) return;
  agent.learn(round->second.clock);
  if (--round->second.yet_to_depart == 0) rounds_.erase(round);
}

void Analysis::signal(const Agent& agent, const Event& event) {
  const uint32_t owner = event.space == Space::kHost ? agent.process().threads.number : 0;
  Clock& clock = signals_[{owner, event.address}];
  if (event.has(kAfresh)) clock = {};
  clock.join(event.has(kAmongThreads) ? agent.snapshot() : agent.published());
}

void Analysis::observe(Agent& agent, const Event& event) {
  const uint32_t owner = event.space == Space::kHost ? agent.process().threads.number : 0;
  const auto known = signals_.find({owner, event.address});
  if (known == signals_.end()) return;
  event.has(kAmongThreads) ? agent.learn_alone(known->second) : agent.learn(known->second);
  if (event.has(kForgets)) signals_.erase(known);
}

void Analysis::access(Agent& agent, const Event& event) {
  // A message may be sent or received at any point of such a call.
  Clock* outside = event.has(kOutside) ? &signals_[{0, kOutsideKey}] : nullptr;
  if (outside != nullptr) agent.learn(*outside);
  event.space == Space::kMulticast ? access_copies(agent, event) : accesses_.take(agent, event);
  if (outside != nullptr) outside->join(agent.published());
}

void Analysis::access_copies(Agent& agent, const Event& event) {
  const auto group = groups_.find(event.word);
  if (group == groups_.end()) return;
  for (const auto& [where, binding] : group->second) {
    const uint64_t offset = where.second;
    const uint64_t begin = std::max(event.place, offset);
    const uint64_t end = std::min(event.place + event.bytes, offset + binding.bytes);
    Event copy = event;
    copy.place = binding.place + (begin - offset);
    copy.address = binding.address != 0 ? binding.address + (begin - offset)
                                        : event.address + (begin - event.place);
    copy.bytes = end - begin;
    // What is read is a reduction of the copies.
    if (event.kind == Kind::kRead) copy.flags &= ~unsigned{kValued};
    if (begin < end) accesses_.take(agent, copy);
  }
}

Verdict Analysis::finish() {
  lifetimes_.finish();
  return {findings_.take(), accesses_.polls()};
}

}  // namespace uma::check
