#include "net/waits/strays.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace uma::waits {
namespace {

using messages::ProgramWaits;
using Programs = std::vector<const ProgramWaits*>;

constexpr size_t kMaxGroupsListed = 4;

// "ranks 0-1 on "a"; rank 2 on "b"".
template <class Describe>
std::string group_by(const Programs& programs, Describe describe) {
  std::map<std::string, std::set<uint32_t>> groups;
  for (const ProgramWaits* program : programs) groups[describe(*program)].insert(program->rank);
  std::string text;
  for (size_t listed = 0; const auto& [trait, ranks] : groups) {
    if (listed++ == kMaxGroupsListed) return text + ", and more";
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ",
                        list_ranks({ranks.begin(), ranks.end()}), trait);
  }
  return text;
}

template <class Field>
bool differ(const Programs& programs, Field field) {
  return std::ranges::any_of(programs, [&](const ProgramWaits* program) {
    return program->*field != programs.front()->*field;
  });
}

// Those that wait, and then those of the same name that have the ranks which they lack.
Programs gather(const Wait& wait, const std::vector<ProgramWaits>& all) {
  const std::string key = std::to_string(wait.subject);
  std::set<uint32_t> missing(wait.absent.begin(), wait.absent.end());
  Programs programs;
  for (const ProgramWaits& program : all) {
    if (program.job_key != key) continue;
    programs.push_back(&program);
    missing.erase(program.rank);
  }
  if (programs.empty()) return {};
  for (const ProgramWaits& program : all) {
    if (program.job == wait.job && missing.contains(program.rank)) programs.push_back(&program);
  }
  return programs;
}

}  // namespace

std::string explain_strays(const Wait& wait, const std::vector<ProgramWaits>& all) {
  const Programs programs = gather(wait, all);
  if (!differ(programs, &ProgramWaits::job_key)) return "";
  // A program may print this, so it names neither another user nor that user's channel.
  if (differ(programs, &ProgramWaits::user)) {
    return fmt::format(
        "; the job's ranks run as different users, who can meet only on a channel that the "
        "topology lists: {}",
        group_by(programs, [&](auto& program) -> std::string {
          return program.user == programs.front()->user ? "as this user" : "as another";
        }));
  }
  if (differ(programs, &ProgramWaits::channel)) {
    return fmt::format("; the job's ranks are on different channels: {}; give them one UMA_CHANNEL",
                       group_by(programs, [](auto& program) -> std::string {
                         if (program.channel.empty()) return "on the default one";
                         return fmt::format("on \"{:.32}\"", program.channel);
                       }));
  }
  if (differ(programs, &ProgramWaits::size)) {
    return "; the job's ranks disagree on its size: " +
           group_by(programs, [](auto& program) { return fmt::format("with {}", program.size); });
  }
  return "; the job's ranks have not started libuma equally often: " +
         group_by(programs, [](auto& program) {
           return fmt::format("in uma_init number {}", program.incarnation + 1);
         });
}

}  // namespace uma::waits
