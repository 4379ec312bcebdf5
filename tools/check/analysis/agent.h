// The agent of one event: what it knows, and how fences, flags and barriers change that.
//
// Warps, and host code under --strict, have PTX's rules: knowledge passes from a release, through a
// strong write and a strong read, to an acquire. Other host code is *lenient*, as x86 is: every
// write passes on all that is known. Its threads may be ordered through memory that is not
// recorded, so to other processes and to streams they count as one.
#pragma once

#include "tools/check/analysis/knowledge.h"

namespace uma::check {

class Agent {
 public:
  // Lasts for that event only. `root` is the process's threads, or the event's stream.
  Agent(Process& process, Root& root, const Event& event, Time now);

  // Of one warp's part of its striped event.
  Agent for_part(const Event& part) const;

  Process& process() const { return process_; }
  bool is_lenient() const { return is_lenient_; }
  const Moment& now() const { return own_; }
  const Past& past() const { return *past_; }
  Cluster& cluster();
  Origin origin() const;
  Access access(Site& site) const;

  bool knows(const Moment& moment) const {
    return own_.covers(moment) || synced_.covers(moment) || past_->clock.knows(moment) ||
           (is_lenient_ && moment.key.root != own_.key.root && root_.common.knows(moment));
  }
  // All that it knows, with its own past.
  Clock snapshot() const;
  // The same, with what its lenient siblings know and have done.
  Clock published() const;
  void learn(const Clock& clock);
  void learn(const Moment& moment);
  // From one of its siblings.
  void learn_alone(const Clock& clock) { change_past().clock.join(clock); }

  void release(Scope scope);
  void acquire(Scope scope);
  void fence_proxies();
  // A warp's, which completes the accesses with kNeedsQuiet that it comes after.
  void quiet();
  // What a strong write passes on. `landed` has the host's posted writes that land before it.
  Message compose(const Access& write, const Clock& landed) const;
  void receive(const Access& read, const Sighting& sighting);

  // Each of these is for the event of that name.
  void launch();
  void end_kernel();
  void end_block();
  void sync_block();
  void pass_barrier();
  void commit_group();
  void wait_groups();

 private:
  Block& block();
  Member& member();
  Past& change_past();
  Clock shared_view() const;
  void retire(const Member& member);
  void retire(const Cluster& cluster);
  void cover_kernel(Clock& clock) const;

  Process& process_;
  Root& root_;
  const Event& event_;
  const bool is_lenient_;
  Moment own_;
  Moment synced_;  // its block's last barrier
  Cluster* cluster_ = nullptr;
  Member* member_ = nullptr;
  const Past* past_ = nullptr;
};

}  // namespace uma::check
