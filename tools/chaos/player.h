// Plays a scenario on a fabric, from the caller's loop, and judges how the fabric took it.
#pragma once

#include <list>
#include <optional>

#include "tools/chaos/observer.h"
#include "tools/chaos/plan.h"

namespace uma::tools {

class Player {
 public:
  // `ranks` is 0 if it is not known. Throws a Failure if there is no manager, or a target is wrong.
  Player(Loop& loop, const Manager& manager, const Scenario& scenario, unsigned ranks,
         Timeline& timeline, std::function<void()> on_done = {});

  // Whether every fault that is due by now has been inflicted, or given up.
  bool caught_up() const;
  bool all_ended() const;
  // The faults have ended, and the fabric has healed or run out of time.
  bool done() const { return done_; }
  // Whether a fault killed this rank, or the node that it was on.
  bool struck(unsigned rank) const;
  // What went wrong, or nothing.
  const std::string& failure() const { return failure_; }
  // "3 faults; the fabric is whole".
  std::string summary() const;

 private:
  struct Flight {
    const Step& step;
    size_t left;
    bool hit = false;
    bool excused = false;  // an earlier fault has taken a target away
    std::string reason;
  };
  struct Parcel {
    std::shared_ptr<Flight> flight;
    const Delivery* delivery;
  };

  Player(Loop& loop, const Manager& manager, const Scenario& scenario, unsigned ranks,
         Timeline& timeline, std::function<void()> on_done, const messages::DaemonStates& states);
  void tick();
  template <class M, class OnResult>
  void poll(bool& asking, M message, OnResult on_result);
  void check_start(const Json& status);
  void send(const Parcel& parcel);
  void hear(const Parcel& parcel, const control::Reply<messages::Struck>& reply);
  void note_hit(const Parcel& parcel, const messages::Struck& result);
  void judge(TimePoint now);
  void finish(const std::string& failure);

  const Scenario& scenario_;
  Timeline& timeline_;
  std::function<void()> on_done_;
  Observer observer_;
  std::vector<Step> steps_;
  size_t next_step_ = 0;
  size_t flights_ = 0;
  size_t hits_ = 0;
  size_t lasting_ = 0;  // faults that only a heal ends
  std::list<Parcel> unsent_;
  size_t fatal_calls_ = 0;         // kills and restarts that have no answer yet
  bool manager_is_dying_ = false;  // from such an order until its connection closes
  std::multimap<TimePoint, std::string> endings_;
  TimePoint last_end_;
  std::map<std::string, std::set<unsigned>> ranks_on_;  // a node, when it was struck
  std::set<unsigned> killed_ranks_;
  std::optional<uint64_t> first_traffic_bytes_;
  bool started_ = false;
  bool done_ = false;
  bool asking_states_ = false;
  bool asking_status_ = false;
  std::string trouble_ = "the manager does not answer";
  std::string failure_;
  Timer timer_;
  std::unique_ptr<control::Client> client_;
};

}  // namespace uma::tools
