#include "node/profile/tallies.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma::node {
namespace {

using profile::Tally;

// The program may be writing it, and need not have ended it.
template <size_t kBytes>
std::string text_of(const char (&shared)[kBytes]) {
  std::string text(shared, kBytes);
  text.resize(std::min(text.find('\0'), kBytes));
  return text;
}

std::string place_of(const Tally& tally, uint64_t address) {
  for (const Tally::Module& module : tally.modules) {
    if (address >= module.end.load() || address < module.start) continue;
    return fmt::format("{}+{:#x}", text_of(module.path),
                       address - module.start + module.file_offset);
  }
  return fmt::format("+{:#x}", address);
}

// Drops the entries that rank lowest.
template <class Map, class Rank>
void keep_best(Map& map, size_t limit, Rank rank) {
  if (map.size() <= limit) return;
  std::vector<typename Map::iterator> entries;
  for (auto entry = map.begin(); entry != map.end(); ++entry) entries.push_back(entry);
  std::ranges::sort(entries, std::greater{},
                    [&](auto entry) { return std::invoke(rank, entry->second); });
  for (size_t index = limit; index < entries.size(); ++index) map.erase(entries[index]);
}

}  // namespace

void Tallies::share(const Program& program, const Tally& tally) {
  withdraw(program);
  shared_[&program] = {&tally, Clock::now()};
}

void Tallies::withdraw(const Program& program) {
  const auto held = shared_.extract(&program);
  if (held.empty()) return;
  note_failures(held.mapped());
  add(ended_, program, held.mapped());
}

void Tallies::note_failures() {
  for (auto& [program, shared] : shared_) note_failures(shared);
}

void Tallies::note_failures(Shared& shared) {
  const uint64_t failures = shared.tally->failed_accesses;
  if (failures <= shared.failures_noted) return;
  faults_.note("failed_access", text_of(shared.tally->last_failure), shared.tally->last_failure_us,
               failures - std::exchange(shared.failures_noted, failures));
}

void Tallies::add(Sum& sum, const Program& program, const Shared& shared) {
  const Tally& tally = *shared.tally;
  const uint64_t traps = tally.traps;
  const uint64_t nanoseconds = tally.trap_nanoseconds;
  sum.traps += traps;
  sum.trap_nanoseconds += nanoseconds;
  sum.cache_fills += tally.cache_fills;
  sum.cache_fill_bytes += tally.cache_fill_bytes;
  sum.failed_accesses += tally.failed_accesses;
  if (traps == 0) return;

  Job& job = sum.jobs[program.identity().job];
  job.latest_start = std::max(job.latest_start, shared.start);
  ++job.programs;
  job.traps += traps;
  job.trap_nanoseconds += nanoseconds;
  job.max_trap_nanoseconds = std::max(job.max_trap_nanoseconds, nanoseconds);
  for (const Tally::Site& entry : tally.sites) {
    const uint64_t address = entry.address;
    if (address == 0) continue;
    Site& site = job.sites[place_of(tally, address)];
    site.reads += entry.reads;
    site.writes += entry.writes;
    site.nanoseconds += entry.nanoseconds;
  }
  keep_best(job.sites, kMaxSites, &Site::nanoseconds);
  keep_best(sum.jobs, kMaxJobs, &Job::latest_start);
}

messages::Traps Tallies::summarize(size_t max_sites, TimePoint since) const {
  Sum sum = ended_;
  for (const auto& [program, shared] : shared_) add(sum, *program, shared);
  std::erase_if(sum.jobs, [since](const auto& entry) { return entry.second.latest_start < since; });
  keep_best(sum.jobs, max_sites, &Job::latest_start);

  messages::Traps traps{static_cast<const messages::ProgramCounters&>(sum)};
  for (auto& [name, job] : sum.jobs) {
    keep_best(job.sites, max_sites / sum.jobs.size(), &Site::nanoseconds);
    traps.jobs[name] = std::move(job);
  }
  return traps;
}

}  // namespace uma::node
