// The pieces of the address window that this node holds, from which its allocations get addresses.
#pragma once

#include <deque>
#include <map>

#include "net/messages/memory.h"
#include "node/memory/holds.h"

namespace uma::node {

class Leases {
 public:
  // The failure, if there is one, lasts until it returns.
  using OnAddress = std::function<void(VirtualAddress, const Failure*)>;

  explicit Leases(const Context& context);

  // Finds addresses that nobody has used since the window last wrapped. It may answer at once.
  void take(uint64_t bytes, OnAddress done);
  // Makes this node the home of part of a range that the manager reserved. The whole is held
  // for as long as the part, since the part's owner has pointers to all of it.
  void claim(VirtualAddress base, uint64_t bytes, OnAddress done);
  void give_back(VirtualAddress base);
  // Before its addresses are given back.
  void note_abandoned(const messages::Abandoned& allocation);

  Holds& holds() { return holds_; }
  messages::HeldAddresses held() const;
  void on_manager_joined();

 private:
  struct Lease {
    uint64_t bytes;
    size_t users;  // ranges taken from it, and one more while it is the current lease
    std::optional<AddressRange> whole;  // if it was claimed
    std::vector<messages::Abandoned> abandoned;
  };
  struct Waiter {
    uint64_t bytes;
    OnAddress done;
  };

  void serve_waiters();
  void finish_lease(uint64_t bytes, const control::Reply<VirtualAddress>& reply);

  const Context& context_;
  Holds holds_;
  std::map<VirtualAddress, Lease> leases_;
  std::vector<VirtualAddress> ended_unheard_;  // while the manager was away
  VirtualAddress current_;  // the lease that small allocations are cut from; 0 at first
  uint64_t current_bytes_ = 0;
  uint64_t current_used_ = 0;
  std::deque<Waiter> waiters_;
  bool leasing_ = false;
  uint64_t horizon_ = 0;
};

}  // namespace uma::node
