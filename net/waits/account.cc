#include "net/waits/account.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace uma::waits {
namespace {

using messages::ProgramWaits;
using messages::RankIdentity;
using messages::ThreadWait;
using Key = std::pair<std::string, uint32_t>;

Key key_of(const RankIdentity& who) { return {who.job, who.rank}; }

std::string name_of(const RankIdentity& who) {
  return fmt::format("rank {} of job \"{}\" (node {}, pid {})", who.rank, who.job, who.node,
                     who.pid);
}

// Ranks of which the same is to be said, by job.
class Crowd {
 public:
  void add(const RankIdentity& who) { jobs_[who.job].insert(who.rank); }
  void tell(const char* verb, const char* plural, const std::string& rest,
            std::vector<std::string>& sentences) const {
    for (const auto& [job, ranks] : jobs_) {
      sentences.push_back(fmt::format("{} of job \"{}\" {} {}",
                                      list_ranks({ranks.begin(), ranks.end()}), job,
                                      ranks.size() == 1 ? verb : plural, rest));
    }
  }

 private:
  std::map<std::string, std::set<uint32_t>> jobs_;
};

class Account {
 public:
  Account(Findings found, const std::vector<Wait>& waits) : found_(std::move(found)) {
    for (const Wait& wait : waits) {
      survey_.waits.push_back(wait.sentence);
      for (const uint32_t rank : wait.ranks) in_collective_.emplace(wait.job, rank);
    }
    std::ranges::stable_sort(found_.programs, {}, key_of);
    for (const ProgramWaits& program : found_.programs) {
      present_.insert(key_of(program));
      jobs_.insert(program.job);
    }
  }

  // Likely causes come first among the others, since a report may be cut.
  messages::WaitSurvey tell() && {
    tell_of_daemons();
    tell_of_ended();
    tell_of_lost_writes();
    std::ranges::move(found_.held_memory, std::back_inserter(survey_.others));
    for (ProgramWaits& program : found_.programs) tell_waits(program);
    tell_of_the_rest();
    survey_.ranks = std::move(found_.programs);
    return std::move(survey_);
  }

 private:
  void tell_of_daemons() {
    std::vector<std::string>& others = survey_.others;
    if (found_.manager == ManagerState::kStalled)
      others.emplace_back("the manager is stalled, and serves no call of a node");
    if (found_.manager == ManagerState::kSilent) {
      others.emplace_back(
          "the manager does not answer, so this covers only the nodes of this host, and no "
          "collective");
    }
    if (!jobs_.empty()) std::ranges::move(found_.losses, std::back_inserter(others));
    for (const unsigned node : found_.silent_nodes)
      others.push_back(fmt::format("node {} does not answer", node));
  }

  // A job with no process left is over, and a rank that has attached again is back.
  void tell_of_ended() {
    Crowd dead;
    Crowd left;
    for (const messages::EndedRank& ended : found_.ended) {
      if (!jobs_.contains(ended.job) || present_.contains(key_of(ended))) continue;
      (ended.died ? dead : left).add(ended);
      survey_.ended.push_back(ended);
    }
    dead.tell("has", "have", "died", survey_.others);
    left.tell("has", "have", "exited or called uma_finalize", survey_.others);
  }

  void tell_of_lost_writes() {
    std::ranges::stable_sort(found_.lost_writes, {}, key_of);
    for (const messages::LostWrites& lost : found_.lost_writes) {
      if (!jobs_.contains(lost.job)) continue;
      survey_.others.push_back(fmt::format(
          "{} has a failure that no quiet has collected: {:.1f} s ago, {}{}", name_of(lost),
          lost.seconds, lost.failure,
          lost.dropping ? "; its later writes to that node are dropped until uma_quiet" : ""));
      survey_.lost_writes.push_back(lost);
    }
  }

  // A wait with no words of its own is one for other ranks, unless the manager is not at work.
  bool is_for_manager(const ThreadWait& wait) const {
    return wait.set_up_call && (found_.manager >= ManagerState::kStalled ||
                                (found_.manager == ManagerState::kNew && !wait.what.empty()));
  }

  void tell_waits(ProgramWaits& program) {
    program.in_collective = in_collective_.contains(key_of(program));
    std::erase_if(program.waits, [this](const ThreadWait& wait) {
      return wait.what.empty() && !is_for_manager(wait);
    });
    for (ThreadWait& wait : program.waits) {
      if (is_for_manager(wait)) {
        wait.what = "for the manager in " + *wait.set_up_call;
        survey_.waits.push_back(fmt::format(
            "rank {} waits {} (job \"{}\", node {}, pid {}, {:.1f} s so far)", program.rank,
            wait.what, program.job, program.node, program.pid, wait.seconds));
        continue;
      }
      if (wait.set_up_call) wait.what += " in " + *wait.set_up_call;
      survey_.waits.push_back(
          fmt::format("{} has waited {:.1f} s {}", name_of(program), wait.seconds, wait.what));
    }
  }

  void tell_of_the_rest() {
    Crowd elsewhere;
    bool may_spin_unseen = false;
    for (const ProgramWaits& program : found_.programs) {
      if (program.stopped) {
        survey_.others.push_back(name_of(program) + " is stopped");
      } else if (program.waits.empty() && !program.in_collective) {
        elsewhere.add(program);
        may_spin_unseen = may_spin_unseen || !program.checked;
      }
    }
    elsewhere.tell("is", "are",
                   found_.manager == ManagerState::kSilent
                       ? "running, or waiting in a collective or outside the fabric"
                       : "running, or waiting outside the fabric",
                   survey_.others);
    if (may_spin_unseen) {
      survey_.others.emplace_back(
          "host code that spins on its own GPU's memory looks as if it were running; run the job "
          "with --check to see the address, the value and the line");
    }
  }

  Findings found_;
  std::set<Key> in_collective_;
  std::set<Key> present_;
  std::set<std::string> jobs_;
  messages::WaitSurvey survey_;
};

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

void Findings::add(const messages::NodeWaits& node) {
  append(programs, node.programs);
  append(ended, node.ended);
  append(lost_writes, node.lost_writes);
  append(held_memory, node.held_memory);
}

messages::WaitSurvey account_for(Findings found, const std::vector<Wait>& waits) {
  return Account(std::move(found), waits).tell();
}

}  // namespace uma::waits
