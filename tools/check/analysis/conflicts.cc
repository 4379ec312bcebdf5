#include "tools/check/analysis/conflicts.h"

#include "tools/check/analysis/ordering.h"

namespace uma::check {
namespace {

// A flag's write that came after the earlier access, and that the later agent has heard of.
struct Route {
  const Hearing* hearing = nullptr;
  const Message* flag = nullptr;
};

const Message* first_after(const Message* newest, const Access& earlier, const Message* stop) {
  const Message* first = nullptr;
  for (const Message* one = newest; one != stop && one != nullptr; one = one->previous.get()) {
    const Site& writer = *one->write.site;
    // Under --strict, a sibling's flag is often meant to stand for the whole process.
    const bool is_sibling = !writer.is_warp() && writer.root == earlier.site->root;
    if (one->write.time > earlier.time && (is_sibling || one->follows(earlier.moment()))) {
      first = one;
    }
  }
  return first;
}

Route find_route(const Pair& pair, bool counted) {
  Route newest;
  for (const Hearing& hearing : pair.agent.past().hearings) {
    const Message* flag = counted ? hearing.seen.get() : hearing.not_counted.get();
    if (first_after(flag, pair.earlier, counted ? nullptr : hearing.seen.get()) == nullptr)
      continue;
    if (!flag->follows(pair.earlier.moment())) flag = first_after(flag, pair.earlier, nullptr);
    if (newest.hearing == nullptr || newest.hearing->poll.time < hearing.poll.time) {
      newest = {&hearing, flag};
    }
  }
  return newest;
}

Finding::Kind missing_release_of(const Site& earlier) {
  const bool is_posted = earlier.has(kPosted) || earlier.space == Space::kMulticast;
  return earlier.writes && !earlier.is_warp() && is_posted ? Finding::kMissingFence
                                                           : Finding::kMissingRelease;
}

Finding::Kind missing_on(const Route& route, const Access& earlier) {
  const Access& poll = route.hearing->poll;
  const Scope needed = distance(route.flag->write, poll);
  const Clock lesson = route.flag->whole_lesson().of(poll.domain(needed));
  if (lesson.knows(earlier.moment()) ||
      (earlier.site->has(kSignalled) && lesson.knows(earlier.signalled()))) {
    const bool tried = route.hearing->was_fenced || !reaches(poll.site->scope, needed);
    return tried ? Finding::kWrongScope : Finding::kMissingAcquire;
  }
  return route.flag->released.knows(earlier.moment()) ? Finding::kWrongScope
                                                      : missing_release_of(*earlier.site);
}

Finding finding_of(const Pair& pair, Finding::Kind kind, const Route& route) {
  Finding finding{.kind = kind, .steps = {pair.earlier.step()}};
  finding.needed = distance(pair.earlier, pair.later);
  if (route.hearing != nullptr) {
    finding.steps.push_back(route.flag->write.step(Step::kFlag));
    // Lenient code needs nothing of its polls.
    if (!pair.agent.is_lenient() || kind == Finding::kStaleSignal) {
      finding.steps.push_back(route.hearing->poll.step(Step::kPoll));
    }
    finding.needed = distance(route.flag->write, route.hearing->poll);
  }
  finding.steps.push_back(pair.later.step());
  return finding;
}

bool are_in_scope(const Pair& pair) {
  const Scope needed = distance(pair.earlier, pair.later);
  return reaches(pair.earlier.site->scope, needed) && reaches(pair.later.site->scope, needed);
}

Judgement judge_by_ptx(const Pair& pair) {
  const Site& earlier = *pair.earlier.site;
  const Site& later = *pair.later.site;
  if (earlier.is_strong() && later.is_strong() && are_in_scope(pair)) return Judgement::kFlags;
  const Site& reader = earlier.writes ? later : earlier;
  const Site& writer = earlier.writes ? earlier : later;
  // A copy may watch a counter.
  const bool watches =
      !reader.writes && !reader.is_warp() && writer.has(kAtomic) && writer.is_small;
  return watches && !reader.is_strong() ? Judgement::kFlags : Judgement::kFault;
}

// On x86 a release store is a plain one, so these pairs are how locks and flags work.
Judgement judge_host_writes(const Pair& pair, std::optional<uint64_t> value) {
  const Site& earlier = *pair.earlier.site;
  const Site& later = *pair.later.site;
  if (earlier.has(kAtomic) && later.has(kAtomic)) return Judgement::kFlags;
  if (!earlier.is_word || !later.is_word) return Judgement::kFault;
  const Message* last = pair.cell.message.get();
  const bool is_same_constant = later.has(kInstruction) && value && last && last->value == value;
  return pair.cell.is_flag || is_same_constant ? Judgement::kFlags : Judgement::kFault;
}

// An atomic load is a plain one too, so a word is taken for a flag until something says otherwise.
Judgement judge_host_read(const Pair& pair) {
  const bool read_first = pair.later.site->writes;
  const Site& reader = *(read_first ? pair.earlier : pair.later).site;
  const Site& writer = *(read_first ? pair.later : pair.earlier).site;
  if (reader.has(kAtomic | kUpdate) || writer.has(kAtomic)) return Judgement::kFlags;
  if (pair.cell.is_flag && (reader.is_word || writer.is_word)) return Judgement::kFlags;
  if (!reader.is_word) return Judgement::kFault;
  if (writer.has(kData)) return Judgement::kFault;
  const bool is_data = !writer.is_word || (reader.sweeps() && writer.sweeps()) ||
                       (read_first ? !writer.has(kInstruction)
                                   : pair.agent.knows(pair.earlier.moment()) ||
                                         find_route(pair, true).hearing != nullptr ||
                                         find_route(pair, false).hearing != nullptr);
  return is_data ? Judgement::kFaultUnlessPoll : Judgement::kFlags;
}

std::optional<Stage> proxy_fence_for(const Pair& pair) {
  const Site& earlier = *pair.earlier.site;
  const Site& later = *pair.later.site;
  if (!earlier.writes || !earlier.is_warp() || !later.is_warp()) return std::nullopt;
  if (later.has(kAsyncProxy) && !earlier.has(kAsyncProxy)) return Stage::kAsyncFenced;
  if (earlier.has(kAtomic) && later.has(kAtomic)) return std::nullopt;
  const bool is_remapped = later.space == Space::kFabric && earlier.process == later.process &&
                           pair.earlier.alias != pair.later.alias;
  if (earlier.space != later.space || is_remapped) return Stage::kAliasFenced;
  return std::nullopt;
}

}  // namespace

Judgement judge(const Pair& pair, std::optional<uint64_t> value) {
  const Site& earlier = *pair.earlier.site;
  const Site& later = *pair.later.site;
  if (earlier.is_warp() || later.is_warp()) return judge_by_ptx(pair);
  return earlier.writes && later.writes ? judge_host_writes(pair, value) : judge_host_read(pair);
}

std::optional<Finding::Kind> find_stale_view(const Pair& pair) {
  const Site& earlier = *pair.earlier.site;
  const Site& later = *pair.later.site;
  if (const auto stage = proxy_fence_for(pair)) {
    if (!pair.agent.knows(pair.earlier.moment(*stage))) return Finding::kMissingProxyFence;
  }
  if (!later.has(kCached) || later.writes || earlier.process == later.process) return std::nullopt;
  const Clock& acquired = pair.agent.process().acquired;
  if (has_completed(pair.earlier, pair.place, acquired, later.process) ||
      is_witnessed(pair.earlier, pair.cell, acquired)) {
    return std::nullopt;
  }
  return Finding::kMissingAcquire;
}

Finding explain(const Pair& pair, Finding::Kind kind) {
  return finding_of(pair, kind, find_route(pair, true));
}

Finding explain(const Pair& pair) {
  const Site& earlier = *pair.earlier.site;
  const Site& later = *pair.later.site;
  if (pair.agent.knows(pair.earlier.moment())) {
    if (earlier.has(kAsync)) return finding_of(pair, Finding::kUnfinishedCopy, {});
    return explain(pair, earlier.has(kCached) ? Finding::kMissingRelease : Finding::kMissingFence);
  }
  const auto is_atomic = [&](const Site& site) {
    return site.has(kAtomic) || (site.is_word && pair.cell.is_flag);
  };
  if (is_atomic(earlier) && is_atomic(later) && !are_in_scope(pair)) {
    return finding_of(pair, Finding::kWrongScope, {});
  }
  if (const Route route = find_route(pair, false); route.hearing != nullptr) {
    // Otherwise the wait was right, and the buffer has been used again too soon.
    if (route.hearing->is_stale || (earlier.writes && !later.writes && !pair.cell.is_reused))
      return finding_of(pair, Finding::kStaleSignal, route);
  }
  const bool are_siblings = pair.agent.is_lenient() && earlier.root == later.root;
  if (const Route route = find_route(pair, true); route.hearing != nullptr && !are_siblings) {
    return finding_of(pair, missing_on(route, pair.earlier), route);
  }
  Finding race = finding_of(
      pair, earlier.writes && later.writes ? Finding::kWriteRace : Finding::kReadWriteRace, {});
  // A kernel of host code can use atomics in ordinary memory, as a thread can.
  const bool has_host_kernel = (earlier.actor == Actor::kBlock || later.actor == Actor::kBlock) &&
                               earlier.actor != Actor::kStream && later.actor != Actor::kStream &&
                               !earlier.is_warp() && earlier.process == later.process;
  race.is_within_process = are_siblings || (pair.agent.is_lenient() && has_host_kernel);
  return race;
}

}  // namespace uma::check
