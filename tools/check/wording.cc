#include "tools/check/wording.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include <algorithm>

#include "tools/check/kinds.h"
#include "tools/launch/files.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

using check::Actor;
using check::Finding;
using check::Step;

bool has(const Step& step, unsigned any) { return (step.flags & any) != 0; }

std::string agent_of(const LocatedStep& step, const LocatedFinding& finding) {
  std::string rank = fmt::format("rank {}", step.rank);
  if (step.role == Step::kAllocate) return rank;
  switch (step.actor) {
    case Actor::kThread: {
      const bool needs_telling_apart = std::ranges::any_of(finding.steps, [&](const Step& other) {
        return other.process == step.process && other.actor == Actor::kThread &&
               other.agent != step.agent;
      });
      return needs_telling_apart ? fmt::format("{} (thread {})", rank, step.agent) : rank;
    }
    case Actor::kStream:
      if (step.interface == Interface::kOpenShmem) return rank + " (a non-blocking call)";
      return fmt::format("{} (stream {})", rank, step.agent);
    case Actor::kBlock:
      return fmt::format("{} (stream {}, block {})", rank, step.agent, step.block);
    case Actor::kWarp:
      break;
  }
  const std::string kernel = step.kernel.empty() ? "" : ", kernel " + printable(step.kernel);
  return fmt::format("{} (stream {}{}, block {}, warp {})", rank, step.agent, kernel, step.block,
                     step.warp);
}

// What the instruction says of itself.
std::string manner_of(const LocatedStep& step) {
  if (has(step, check::kAsyncProxy)) return " by a bulk copy";
  if (has(step, check::kNeedsQuiet)) return " by a call that only starts it";
  if (has(step, check::kAsync)) return " by an asynchronous copy";
  std::string route = step.space == check::Space::kMulticast ? " by multicast" : "";
  if (!step.is_warp() || !has(step, check::kAtomic)) return route;
  return fmt::format("{} with .{}.{}", route, ordering_of(step), name_of(step.scope));
}

std::string deed_of(const LocatedStep& step) {
  const std::string bytes = counted(step.bytes, "byte");
  switch (step.role) {
    case Step::kWrite:
      return "writes " + bytes + manner_of(step);
    case Step::kRead:
      return "reads " + bytes + manner_of(step);
    case Step::kAccess:
      return "accesses it";
    case Step::kFlag:
      return fmt::format("then writes the flag at {:#x}{}", step.address, manner_of(step));
    case Step::kPoll:
      return fmt::format("reads the flag at {:#x}{}", step.address, manner_of(step));
    case Step::kAllocate:
      return "allocated it";
    case Step::kImport:
      return "holds the import that it made";
    case Step::kFree:
      return "frees it";
    case Step::kExit:
      return "exits or finalizes with its reference";
    case Step::kDeath:
      return "died, and its reference with it";
    case Step::kBarrier:
      return "waits at a barrier";
    case Step::kElsewhere:
      break;
  }
  return "has other threads";
}

// "the write at a.c:7", or "rank 1's write" if it has no line.
std::string mention(const LocatedStep& step) {
  const char* noun = "access";
  if (step.role == Step::kWrite) noun = "write";
  if (step.role == Step::kRead) noun = "read";
  if (has(step, check::kAsync)) noun = "copy";
  if (step.role == Step::kFlag) noun = "flag";
  if (step.role == Step::kPoll) noun = "wait";
  if (step.role == Step::kFree) noun = "free";
  if (step.role == Step::kExit || step.role == Step::kDeath) noun = "end";
  if (!step.location.is_known()) return fmt::format("rank {}'s {}", step.rank, noun);
  return fmt::format("the {} at {}", noun, step.location.brief());
}

std::string narrow_scopes(const LocatedFinding& finding) {
  std::string narrow;
  for (const LocatedStep& step : finding.steps) {
    if (!has(step, check::kAtomic) || step.scope <= finding.found->needed) continue;
    narrow += fmt::format("{} {} has .{}", narrow.empty() ? ", where" : " and", mention(step),
                          name_of(step.scope));
  }
  return narrow.empty() ? " on the fences between " + mention(finding.first()) + " and " +
                              mention(finding.last())
                        : narrow;
}

}  // namespace

const char* severity_of(const LocatedFinding& finding) {
  return finding.is_warning() ? "warning" : "error";
}

const char* title_of(const LocatedFinding& finding) {
  if (has(finding.first(), check::kCached) || has(finding.last(), check::kCached)) {
    if (finding.kind() == Finding::kMissingRelease) return "stale cached read (missing release)";
    if (finding.kind() == Finding::kMissingAcquire) return "stale cached read (missing acquire)";
  }
  return kKindNames.at(finding.kind()).title;
}

const char* mode_of(const check::Allocation& allocation) {
  constexpr std::array kModes{"direct", "posted", "cached", "managed"};
  const size_t mode = allocation.flags & UMA_MODE_MASK;
  return mode < kModes.size() ? kModes[mode] : "unknown";
}

const char* name_of(check::Scope scope) {
  constexpr std::array kScopes{"sys", "gpu", "cluster", "cta"};
  const auto index = static_cast<size_t>(scope);
  return index < kScopes.size() ? kScopes[index] : "unknown";
}

const char* ordering_of(const Step& step) {
  if (has(step, check::kReleases)) return has(step, check::kAcquires) ? "acq_rel" : "release";
  return has(step, check::kAcquires) ? "acquire" : "relaxed";
}

std::string describe_memory(const LocatedFinding& finding) {
  const Finding& found = *finding.found;
  if (found.kind == Finding::kDivergentBarrier) return {};
  if (finding.last().space == check::Space::kShared) {
    return fmt::format("at offset {} of a block's shared memory",
                       static_cast<int64_t>(found.offset));
  }
  std::string text = found.address != 0 ? fmt::format("at {:#x}", found.address) : "";
  if (!found.allocation) return text;
  const check::Allocation& allocation = *found.allocation;
  const std::string name = finding.buffer_name.empty()
                               ? "the allocation"
                               : fmt::format("\"{}\"", printable(finding.buffer_name));
  text += fmt::format("{} offset {} of {}", text.empty() ? "at" : ",", found.offset, name);
  if (allocation.made.address != 0) text += fmt::format(" at {:#x}", allocation.made.address);
  text += ": " + counted(allocation.made.bytes, "byte");
  // CUDA has no modes.
  const Interface interface = finding.made->interface;
  if (interface != Interface::kCuda && interface != Interface::kNvshmem) {
    text += fmt::format(" of {} memory", mode_of(allocation));
  }
  if (allocation.device >= 0) text += fmt::format(" on device {}", allocation.device);
  return text;
}

std::string describe_step(const LocatedStep& step, const LocatedFinding& finding) {
  std::string text = agent_of(step, finding) + " " + deed_of(step);
  Location location = step.location;
  if (step.is_warp() && bare_name(location.source.function) == step.kernel) {
    location.source.function.clear();
  }
  if (const std::string where = location.text(); !where.empty()) text += " in " + where;
  if (step.caller.is_known()) text += ", called from " + step.caller.brief();
  return text;
}

std::string describe_missing_edge(const LocatedFinding& finding) {
  const std::string first = mention(finding.first());
  const std::string last = mention(finding.last());
  const LocatedStep* flag = finding.step(Step::kFlag);
  const LocatedStep* poll = finding.step(Step::kPoll);
  const std::string sent = flag != nullptr ? mention(*flag) : "whatever announces it";
  const std::string heard = poll != nullptr ? mention(*poll) : "hearing of " + first;
  switch (finding.kind()) {
    case Finding::kMissingFence:
      return fmt::format("a fence between {} and {}", first, sent);
    case Finding::kMissingRelease:
      return fmt::format("a release between {} and {}", first, sent);
    case Finding::kMissingAcquire:
      if (finding.steps.size() == 1) return "an acquire each time round, before " + last;
      return fmt::format("an acquire between {} and {}", heard, last);
    case Finding::kWrongScope:
      return fmt::format("the scope .{}{}", name_of(finding.found->needed), narrow_scopes(finding));
    case Finding::kMissingProxyFence:
      return fmt::format("fence.proxy.{} between {} and {}",
                         has(finding.last(), check::kAsyncProxy) ? "async" : "alias", first, last);
    case Finding::kUnfinishedCopy:
      return fmt::format("a wait for {}, before {}", first, last);
    case Finding::kWriteRace:
    case Finding::kReadWriteRace:
      return fmt::format("an order between {} and {}", first, last);
    case Finding::kStaleSignal:
      return fmt::format("{} before {} that only a signal after {} can end",
                         poll != nullptr ? "in place of " + heard + ", one" : "a wait", last,
                         first);
    case Finding::kUseAfterFree:
      if (finding.steps.size() < 2) return {};
      if (finding.last().role >= Step::kFree) return fmt::format("{} before {}", first, last);
      return fmt::format("{} before {}", last, first);
    default:
      return {};
  }
}

std::string describe_briefly(const LocatedFinding& finding) {
  std::string text =
      fmt::format("{}: {}", kKindNames.at(finding.kind()).key, mention(finding.first()));
  if (finding.steps.size() > 1) text += " and " + mention(finding.last());
  if (finding.count > 1) text += fmt::format(", {} times", finding.count);
  return text;
}

}  // namespace uma::tools
