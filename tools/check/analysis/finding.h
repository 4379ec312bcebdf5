// What the analysis has to say about a run.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "protocol/check/event.h"

namespace uma::check {

// Something that a process did.
struct Step {
  enum Role : uint8_t { kWrite, kRead, kAccess, kFlag, kAllocate, kImport, kFree, kExit };

  Role role = kWrite;
  uint32_t process = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  Stack stack{};

  static Step of(Role role, const Event& event) {
    return {role, event.process, event.address, event.bytes, event.stack};
  }
  static Step of_access(const Event& event) {
    if (event.kind == Kind::kRefused) return of(kAccess, event);
    return of(event.kind == Kind::kWrite || event.has(kWriting) ? kWrite : kRead, event);
  }
};

struct Allocation {
  Step made;  // with its base and size
  uint64_t place = 0;
  int device = -1;
  uint32_t flags = 0;
};

struct Finding {
  enum Kind : uint8_t {
    kMissingFence,
    kMissingRelease,
    kMissingAcquire,
    kWriteRace,
    kUseAfterFree,
    kOverrun,
    kPlainMulticast,
    kForgottenImport,
  };

  Kind kind;
  uint64_t address = 0;     // as the last step's process sees it
  std::vector<Step> steps;  // in order; the last is where it shows
  std::optional<Allocation> allocation;
  uint64_t offset = 0;  // of `address` in it
  uint64_t count = 1;

  bool is_warning() const { return kind == kPlainMulticast; }
};

// Keeps one finding of a kind for each pair of places in the code, and counts the rest.
class Findings {
 public:
  static constexpr size_t kLimit = 4096;

  void add(Finding finding) {
    const Step& first = finding.steps.front();
    const Step& last = finding.steps.back();
    const Key key{finding.kind, first.process, first.stack, last.process, last.stack};
    if (const auto known = index_.find(key); known != index_.end()) {
      ++list_[known->second].count;
    } else if (list_.size() < kLimit) {
      index_[key] = list_.size();
      list_.push_back(std::move(finding));
    }
  }
  std::vector<Finding> take() { return std::move(list_); }

 private:
  using Key = std::tuple<Finding::Kind, uint32_t, Stack, uint32_t, Stack>;

  std::map<Key, size_t> index_;
  std::vector<Finding> list_;
};

}  // namespace uma::check
