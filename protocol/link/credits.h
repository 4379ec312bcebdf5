// The accounts of each lane's window, at the sender and at the receiver.
//
// A lane has an account only while it has credit out. Any port may send to any other, so the
// accounts would otherwise grow with the square of the ports.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>
#include <vector>

#include "protocol/link/link.h"

namespace uma {

// A switch visits its links in turn, so it finds each one's accounts out of the cache. A node-based
// map would then cost several misses and an allocation for every packet.
template <class Account>
using LaneTable = boost::unordered_flat_map<Lane, Account>;

// A table that a burst has made large gives its memory back once it is empty.
template <class Account>
void close_account(LaneTable<Account>& accounts, Lane lane) {
  constexpr size_t kKeptBuckets = 64;
  accounts.erase(lane);
  if (accounts.empty() && accounts.bucket_count() > kKeptBuckets) accounts.rehash(0);
}

class SenderCredits {
 public:
  // After false, the lane's next refund is kAwaited.
  bool has(Lane lane, size_t bytes) {
    Account* account = find(lane);
    if (account == nullptr || account->spent + bytes <= kLaneWindowBytes) return true;
    account->awaited = true;
    return false;
  }

  void spend(Lane lane, size_t bytes) {
    Account& account = accounts_[lane];
    account.spent += bytes;
    UMA_ASSERT(account.spent <= kLaneWindowBytes);
  }

  enum class Refund { kQuiet, kAwaited, kImpossible };
  Refund refund(Lane lane, size_t bytes) {
    Account* account = find(lane);
    if (account == nullptr || bytes > account->spent) return Refund::kImpossible;
    const bool awaited = std::exchange(account->awaited, false);
    account->spent -= bytes;
    if (account->spent == 0) close_account(accounts_, lane);
    return awaited ? Refund::kAwaited : Refund::kQuiet;
  }

 private:
  struct Account {
    uint32_t spent = 0;
    bool awaited = false;
  };

  Account* find(Lane lane) {
    const auto entry = accounts_.find(lane);
    return entry == accounts_.end() ? nullptr : &entry->second;
  }

  LaneTable<Account> accounts_;
};

class ReceiverCredits {
 public:
  // Returns false if the peer had no credit for the packet.
  bool admit(Lane lane, size_t bytes) {
    Account& account = accounts_[lane];
    account.held += bytes;
    check_urgency(account);
    return account.held + account.owed <= kLaneWindowBytes;
  }

  void release(Lane lane, size_t bytes) {
    Account& account = accounts_[lane];
    UMA_ASSERT(bytes <= account.held);
    if (account.owed == 0 && bytes != 0) owing_.push_back(lane);
    account.held -= bytes;
    account.owed += bytes;
    check_urgency(account);
    if (owing_.size() >= kMaxQuietDebts) urgent_ = true;
  }

  // Whether the credit that is owed deserves a frame of its own.
  bool urgent() const { return urgent_; }
  size_t lanes() const { return accounts_.size(); }

  // Calls `give(lane, bytes)` for all that is owed.
  template <class Give>
  void repay(const Give& give) {
    for (const Lane lane : owing_) {
      Account& account = accounts_[lane];
      give(lane, std::exchange(account.owed, 0));
      if (account.held == 0) close_account(accounts_, lane);
    }
    owing_.clear();
    urgent_ = false;
  }

 private:
  static constexpr size_t kMaxQuietDebts = 32;

  struct Account {
    uint32_t held = 0;  // received and not released
    uint32_t owed = 0;  // released and not returned
  };

  // A sender that may be stuck gets what there is, however little.
  void check_urgency(const Account& account) {
    const bool stuck = account.held + account.owed + kMaxLinkPacketBytes > kLaneWindowBytes;
    if (account.owed >= (stuck ? 1 : kLaneWindowBytes / 4)) urgent_ = true;
  }

  LaneTable<Account> accounts_;
  std::vector<Lane> owing_;
  bool urgent_ = false;
};

}  // namespace uma
