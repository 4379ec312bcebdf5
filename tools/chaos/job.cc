// The player shares the keeper's loop with the job's supervisor.
#include "tools/chaos/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/chaos/player.h"
#include "tools/launch/files.h"

namespace uma::tools {

int supervise_with_chaos(const Scenario& scenario, Keeper& keeper, const Job& job,
                         const Folder& fabric) {
  const std::string done_file = keeper.folder().file("chaos.done");
  Timeline timeline(stderr, "chaos: ");
  Player player(keeper.loop(), Manager(fabric), scenario,
                job.ranks > 0 ? job.ranks : scenario.start_programs, timeline,
                [&] { write_file(done_file, ""); });
  const auto wait_for = [&](bool (Player::*condition)() const) {
    keeper.loop().run_until([&] { return (player.*condition)() || keeper.interrupted(); });
    keeper.leave_if_interrupted();
  };
  wait_for(&Player::caught_up);

  std::vector<std::pair<unsigned, int>> ends;
  Job watched = job;
  watched.keep_going = true;
  watched.environment["UMA_CHAOS_DONE"] = done_file;
  watched.on_rank_end = [&](unsigned rank, int wait_status) {
    ends.emplace_back(rank, wait_status);
  };
  int status = supervise(keeper, watched, fabric);
  if (!player.caught_up())
    keeper.loop().run_until([&] { return player.caught_up(); }, Clock::now() + 1s);
  if (player.all_ended()) wait_for(&Player::done);

  std::string outcome = status == kExitDeadline ? "the job did not end" : "the job was interrupted";
  if (ends.size() == std::max(job.ranks, 1U)) {
    const size_t lost = std::erase_if(ends, [&](auto end) {
      return end.second != 0 && job.ranks > 0 && player.struck(end.first);
    });
    const auto failed = std::ranges::find_if(ends, [](auto end) { return end.second != 0; });
    status = failed == ends.end() ? 0 : shell_status(failed->second);
    if (status != 0) {
      outcome = (job.ranks > 0 ? fmt::format("rank {} ", failed->first) : "the job ") +
                describe_end(failed->second);
    } else if (ends.empty()) {
      status = kExitFailure;
      outcome = "no rank survived";
    } else {
      outcome = "the job succeeded";
      if (lost != 0) outcome += fmt::format(" without the {} that it lost", counted(lost, "rank"));
      if (!player.all_ended()) outcome += ", before the scenario was over";
    }
  }
  if (!player.failure().empty()) {
    outcome += "; " + player.failure();
    status = status != 0 ? status : kExitFailure;
  }
  timeline.print(fmt::format("{}: {} (seed {}; {})", status == 0 ? "PASS" : "FAIL", outcome,
                             scenario.seed, player.summary()));
  return status;
}

}  // namespace uma::tools
