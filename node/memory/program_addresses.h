// Keeps addresses that this node's programs may still use from being handed out again, where no
// allocation does: reserved ranges, multicast pointers, and the memory of nodes that are lost.
#pragma once

#include "node/memory/leases.h"

namespace uma::node {

class ProgramAddresses {
 public:
  // Of one program.
  static constexpr size_t kMaxRanges = 65536;

  ProgramAddresses(const Context& context, Leases& leases);

  // For the homes of allocations to claim in parts.
  void reserve(const Program& program, uint64_t bytes, const Completion& done);
  // For a mapping that only the program knows.
  void take(const Program& program, uint64_t bytes, const Completion& done);
  void give_back(const Program& program, VirtualAddress base);

  void on_program_attached(const Program& program);
  void on_program_gone(const Program& program);
  // Before a join, with the memory that programs are known to use. A new manager cannot learn of it
  // from a home that has died, so it is held until there is news of its home.
  void vouch_for(std::vector<program::Extent> extents);

 private:
  struct Owned {
    uint64_t bytes;
    bool reserved;  // else it is part of a lease
  };
  struct User {
    uint64_t number;  // in the order of attaching
    std::map<VirtualAddress, Owned> ranges;
  };
  // Held until the programs that were attached at the time have ended.
  struct Lost {
    uint64_t first_later_program;
    std::vector<AddressRange> ranges;
  };
  struct Vouched {
    Epoch epoch;
    std::vector<AddressRange> ranges;
  };

  void require_room(const Program& program, uint64_t bytes) const;
  void own(VirtualAddress base, Owned owned, const Completion& done);
  void release(VirtualAddress base, Owned owned);
  void keep_lost(const std::vector<AddressRange>& ranges);
  void hear_of(const messages::MemberNews& news);

  const Context& context_;
  Leases& leases_;
  std::map<const Program*, User> users_;
  uint64_t next_program_ = 0;
  std::deque<Lost> lost_;              // oldest first
  std::map<NodeId, Vouched> vouched_;  // by home
};

}  // namespace uma::node
