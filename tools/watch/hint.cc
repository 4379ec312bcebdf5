#include "tools/watch/hint.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "net/messages/profile.h"
#include "tools/launch/files.h"
#include "tools/launch/manager.h"
#include "tools/report/hot_lines.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

// Nobody minds the speed of a shorter job, and it is spared the question.
constexpr Duration kMinLength = 1s;
constexpr Duration kPatience = 1500ms;
constexpr size_t kLinesShown = 3;

void give_hint(const Json& jobs, double seconds) {
  // On a standing fabric, another job may have run meanwhile, and be the slow one.
  if (jobs.size() != 1) return;
  const Json& job = jobs.front();
  const double share = job.at("max_trap_nanoseconds").get<double>() / 1e9 / seconds;
  if (share <= 0.5) return;
  say(fmt::format(
      "hint: a rank spent {:.0f}% of this run in traps, which take a round trip for each "
      "instruction on remote memory (--no-hint)",
      100 * std::min(share, 1.0)));

  Symbolizer symbolizer;
  std::vector<Snapshot::Site> sites = sites_of(jobs);
  for (Snapshot::Site& site : sites) site.source = find_source(symbolizer, site.place);
  std::vector<Snapshot::Site> lines = hot_lines(sites);
  lines.resize(std::min(lines.size(), kLinesShown));
  for (const Snapshot::Site& line : lines) {
    if (line.nanoseconds < lines[0].nanoseconds / 10) break;
    say(fmt::format("  {}: about {} traps, {}", printable(describe(line)),
                    show_count(static_cast<double>(line.reads + line.writes)),
                    show_seconds(static_cast<double>(line.nanoseconds) / 1e9)));
    say("    " + advice_for(line));
  }
}

// A node counts back from when it hears the question, so it misses a job whose programs started
// within the question's delay of `start`. Looking far back instead would take in earlier jobs.
Json jobs_that_trapped_since(const Manager& manager, TimePoint start) {
  for (Duration allowance{};;) {
    const TimePoint asked = Clock::now();
    const AsJson<messages::GetTraps> request{{to_seconds(asked - start + allowance)}};
    Json jobs = manager.call(request, kPatience).at("jobs");
    const Duration delay = Clock::now() - asked;
    if (!jobs.empty() || delay <= allowance) return jobs;
    allowance = 2 * delay;
  }
}

}  // namespace

void hint_at_traps(const Manager& manager, TimePoint start) {
  const Duration length = Clock::now() - start;
  if (length < kMinLength) return;
  try {
    give_hint(jobs_that_trapped_since(manager, start), to_seconds(length));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job's end says more
  }
}

}  // namespace uma::tools
