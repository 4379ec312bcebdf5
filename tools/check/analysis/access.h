// What is remembered of one access.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "tools/check/analysis/clock.h"
#include "tools/check/analysis/finding.h"

namespace uma::check {

// The most that host code changes atomically.
inline constexpr uint64_t kWordBytes = 16;

inline constexpr std::array kScopes{Scope::kSystem, Scope::kGpu, Scope::kCluster, Scope::kBlock};
inline bool reaches(Scope scope, Scope distance) { return scope <= distance; }

template <class T>
struct ByScope : std::array<T, kScopes.size()> {
  T& operator[](Scope scope) { return this->data()[static_cast<size_t>(scope)]; }
  const T& operator[](Scope scope) const { return this->data()[static_cast<size_t>(scope)]; }
};

// All that the accesses of one instruction or call have in common, in one thread or stream.
struct Origin {
  Stack stack;
  uint32_t flags;
  uint32_t agent;
  uint32_t root;
  uint32_t process_root;
  uint32_t device;
  uint32_t cluster_blocks;
  uint16_t process;
  Actor actor;
  Scope scope;
  Space space;
  bool writes;
  bool is_word;   // a small access of host code, which may be to a flag
  bool is_small;  // of at most kWordBytes

  bool has(unsigned any) const { return (flags & any) != 0; }
  bool is_warp() const { return actor == Actor::kWarp; }
  bool is_strong() const { return has(kAtomic) || is_word; }
  bool operator==(const Origin&) const = default;
};

struct Site : Origin {
  // A loop that goes through an array word by word handles data, and not flags.
  static constexpr unsigned kSweepLength = 8;

  void note_range(uint64_t place, uint64_t bytes) {
    if (!sweeps()) run = place == next_place ? run + 1 : 1;
    next_place = place + bytes;
  }
  bool sweeps() const { return run >= kSweepLength; }

  uint64_t next_place = 0;
  unsigned run = 0;
  bool polls = false;
};

class Sites {
 public:
  Site& of(const Origin& origin);
  const std::deque<Site>& all() const { return sites_; }

 private:
  struct Hash {
    size_t operator()(const Origin& origin) const;
  };

  std::deque<Site> sites_;
  boost::unordered_flat_map<Origin, Site*, Hash> index_;
};

// In a Key, all warps of striped accesses that are laid out alike. Each byte has one of them, so
// such accesses are in program order. No clock has such a member: only a whole block's covers it.
inline uint32_t striped_member(uint32_t stripe_bytes, uint8_t at_zero) {
  return stripe_bytes << 8 | at_zero;
}

struct Access {
  Time time;
  uint64_t address;
  Site* site;
  uint32_t group;  // as in a Key
  uint32_t bytes;  // at most the largest that fits
  uint32_t tag;    // of its signal, or of its copy's groups; or the bytes of a stripe
  uint16_t alias;  // differs between two mappings of the same memory
  uint8_t member;
  bool is_witness : 1;  // a read that saw the writes before it, which are therefore done
  // It stands for one access of each of several warps. `address` and `member` are then what they
  // would be at the place 0.
  bool is_striped : 1;

  Moment moment(Stage stage = Stage::kIssued) const {
    return {{site->root, stage, group, is_striped ? striped_member(tag, member) : member}, time};
  }
  // The one warp's part of a striped access.
  Access stripe_at(uint64_t place) const;
  uint32_t cluster() const { return (group - 1) / site->cluster_blocks; }
  // When its signal or its group has been seen.
  Moment signalled() const {
    if (site->is_warp()) return {{site->root, Stage::kSignalled, cluster() + 1, tag}, time};
    return {{site->process_root, Stage::kSignalled, 1, tag}, time};
  }
  // Names the agents that a scope of this one's has. Empty if it has only this one.
  std::optional<uint64_t> domain(Scope scope) const;
  Step step() const;
  Step step(Step::Role role) const;
  bool operator==(const Access&) const = default;
};

inline Scope scope_of(uint64_t domain) { return static_cast<Scope>(domain >> 62); }

// The narrowest scope that has both.
Scope distance(const Access& one, const Access& other);

// Words that share a tag pass for each other, which can only hide a bug.
uint32_t tag_of_word(uint64_t place);
uint32_t tag_of_groups(uint32_t rank_in_cluster, uint32_t warp, bool is_bulk);

}  // namespace uma::check
