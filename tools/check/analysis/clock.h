// Vector clocks that stay short with millions of agents.
//
// Time is an event's number in the recording. Agents form a tree, such as stream, block and warp,
// and an entry for an inner key covers all that was done beneath it until that time. So a barrier
// or a kernel's end replaces many entries by one.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace uma::check {

using Time = uint64_t;

// What is known of the accesses.
enum class Stage : uint32_t {
  kIssued,
  kAsyncFenced,  // a fence for that proxy has followed them
  kAliasFenced,
  kQuieted,      // by NVSHMEM in a kernel
  kLanded,       // posted writes; the group is their GPU
  kWrittenBack,  // cached writes
  kSignalled,    // data with a signal, and asynchronous copies; the member is their tag
};

struct Key {
  uint32_t root = 0;  // a stream, or all of a process's threads
  Stage stage = Stage::kIssued;
  uint32_t group = 0;   // a block or a thread, from 1; 0 for all
  uint32_t member = 0;  // a warp, likewise

  bool covers(const Key& other) const {
    return root == other.root && stage == other.stage &&
           (group == 0 || (group == other.group && (member == 0 || member == other.member)));
  }
  auto operator<=>(const Key&) const = default;
};

struct Moment {
  Key key;
  Time time = 0;

  bool covers(const Moment& other) const { return time >= other.time && key.covers(other.key); }
  bool operator==(const Moment&) const = default;
};

// Copies share their storage.
class Clock {
 public:
  bool empty() const { return entries_ == nullptr; }
  size_t size() const { return entries().size(); }
  // Until when it knows all that is under the key; 0 for nothing.
  Time time_of(const Key& key) const;
  bool knows(const Moment& moment) const { return time_of(moment.key) >= moment.time; }

  void join(const Clock& other);
  void join(const Moment& moment);
  // What both know.
  Clock meet(const Clock& other) const;
  // Every issued access that it knows has now reached that stage too.
  void advance_to(Stage stage);

 private:
  using Entries = std::span<const Moment>;

  Entries entries() const { return entries_ ? Entries(*entries_) : Entries(); }
  void merge(Entries others, const Clock* owner);

  std::shared_ptr<const std::vector<Moment>> entries_;  // by key; none covers another
};

}  // namespace uma::check
