// Vector clocks: how much of each process's past is known at some point.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace uma::check {

// One event, by its number among its process's, from 1.
struct Moment {
  uint32_t process = 0;
  uint32_t time = 0;
};

// Copies share their storage until one of them learns something new about another process.
class Clock {
 public:
  explicit Clock(uint32_t process = 0) : now_{process, 0} {}

  Moment now() const { return now_; }
  void tick() { ++now_.time; }

  uint32_t at(uint32_t process) const {
    if (process == now_.process) return now_.time;
    return others_ && process < others_->size() ? (*others_)[process] : 0;
  }
  bool knows(Moment moment) const { return at(moment.process) >= moment.time; }

  void join(const Clock& other) {
    learn(other.now_);
    if (!other.others_ || other.others_ == others_) return;
    for (uint32_t process = 0; process < other.others_->size(); ++process) {
      learn({process, (*other.others_)[process]});
    }
  }

 private:
  using Times = std::vector<uint32_t>;

  void learn(Moment moment) {
    if (knows(moment)) return;
    if (moment.process == now_.process) {
      now_.time = moment.time;
      return;
    }
    if (others_.use_count() != 1) others_ = std::make_shared<Times>(others_ ? *others_ : Times());
    others_->resize(std::max<size_t>(others_->size(), moment.process + size_t{1}));
    (*others_)[moment.process] = moment.time;
  }

  Moment now_;
  std::shared_ptr<Times> others_;
};

// Posted writes that land before some later write does: those before a fence, or a signal's data.
// Each holds a ticket. Whoever sees the later write witnesses that the lower tickets have landed.
class Gate {
 public:
  uint32_t next_ticket = 0;

  void witness(Moment moment, uint32_t tickets) {
    std::vector<Sighting>& own = sightings_[moment.process];
    if (own.empty() || own.back().tickets < tickets) own.push_back({tickets, moment.time});
  }

  bool has_landed(uint32_t ticket, const Clock& clock) const {
    return std::ranges::any_of(sightings_, [&](const auto& entry) {
      const auto first = std::ranges::upper_bound(entry.second, ticket, {}, &Sighting::tickets);
      return first != entry.second.end() && clock.knows({entry.first, first->time});
    });
  }

 private:
  struct Sighting {
    uint32_t tickets;
    uint32_t time;
  };

  std::map<uint32_t, std::vector<Sighting>> sightings_;  // by process
};

}  // namespace uma::check
