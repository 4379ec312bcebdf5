#include "node/memory/leases.h"

#include <algorithm>

namespace uma::node {
namespace {

// Leases start small, so that a thousand ranks' buffers share few page tables.
constexpr uint64_t kFirstLeaseBytes = 256 * kKiB;
constexpr uint64_t kMaxLeaseBytes = 64 * kMiB;
// Of one lease, so that the news of its end stays small.
constexpr size_t kMaxAbandonedTold = 256;

}  // namespace

Leases::Leases(const Context& context) : context_(context), holds_(context) {
  context.manager.listen<messages::Horizon>(
      [this](messages::Horizon horizon) { horizon_ = std::max(horizon_, horizon.position); });
}

void Leases::take(uint64_t bytes, OnAddress done) {
  waiters_.push_back({bytes, std::move(done)});
  serve_waiters();
}

void Leases::serve_waiters() {
  while (!waiters_.empty() && waiters_.front().bytes <= current_bytes_ - current_used_) {
    const Waiter waiter = std::move(waiters_.front());
    waiters_.pop_front();
    ++leases_.at(current_).users;
    waiter.done(current_ + std::exchange(current_used_, current_used_ + waiter.bytes), nullptr);
  }
  if (waiters_.empty() || std::exchange(leasing_, true)) return;

  const uint64_t share = context_.topology.window.bytes / (16 * context_.topology.declared_nodes());
  const uint64_t usual = std::min({std::max(2 * current_bytes_, kFirstLeaseBytes), kMaxLeaseBytes,
                                   round_down(share, kPageBytes)});
  const uint64_t bytes = std::max(waiters_.front().bytes, usual);
  context_.manager.call(messages::Lease{bytes},
                        std::bind_front(&Leases::finish_lease, this, bytes));
}

void Leases::finish_lease(uint64_t bytes, const control::Reply<VirtualAddress>& reply) {
  leasing_ = false;
  if (!reply.ok()) {
    // A full window may still have room for smaller ones; without a manager all have waited enough.
    const Failure failure(reply.status, reply.sentence);
    const size_t failed = reply.status == UMA_ERROR_OUT_OF_MEMORY ? 1 : waiters_.size();
    for (size_t i = 0; i < failed && !waiters_.empty(); ++i) {
      const Waiter waiter = std::move(waiters_.front());
      waiters_.pop_front();
      waiter.done({}, &failure);
    }
  } else {
    if (current_.value != 0) give_back(current_);
    current_ = reply.result;
    current_bytes_ = bytes;
    current_used_ = 0;
    leases_[current_] = {bytes, 1};
  }
  serve_waiters();
  // A used-up lease is let go, so that freeing a large allocation frees its addresses.
  if (current_.value != 0 && current_used_ == current_bytes_) {
    give_back(std::exchange(current_, {}));
    current_bytes_ = current_used_ = std::min(current_bytes_, kMaxLeaseBytes);
  }
}

void Leases::claim(VirtualAddress base, uint64_t bytes, OnAddress done) {
  context_.manager.call(
      messages::Claim{base, bytes},
      [this, base, bytes, done = std::move(done)](const control::Reply<AddressRange>& reply) {
        if (reply.ok() && leases_.try_emplace(base, Lease{bytes, 1, reply.result}).second) {
          holds_.add({&reply.result, 1});
          return done(base, nullptr);
        }
        if (reply.ok()) holds_.decline({&reply.result, 1});
        const Failure failure = reply.ok()
                                    ? Failure(UMA_ERROR_INVALID_ARGUMENT, "the address is in use")
                                    : reply.failure();
        done({}, &failure);
      });
}

void Leases::note_abandoned(const messages::Abandoned& allocation) {
  auto& abandoned = std::prev(leases_.upper_bound(allocation.base))->second.abandoned;
  if (abandoned.size() < kMaxAbandonedTold) abandoned.push_back(allocation);
}

void Leases::give_back(VirtualAddress base) {
  const auto lease = std::prev(leases_.upper_bound(base));
  if (--lease->second.users != 0) return;
  if (!context_.manager.joined()) ended_unheard_.push_back(lease->first);
  context_.manager.notify(messages::EndLease{lease->first, std::move(lease->second.abandoned)});
  if (const auto& whole = lease->second.whole) holds_.drop({&*whole, 1});
  leases_.erase(lease);
}

messages::HeldAddresses Leases::held() const {
  messages::HeldAddresses all{.horizon = horizon_, .holds = holds_.all()};
  for (const auto& [base, lease] : leases_) all.leases.push_back({base, lease.bytes});
  return all;
}

// A lease may have ended between held() and the manager's answer.
void Leases::on_manager_joined() {
  for (const VirtualAddress base : std::exchange(ended_unheard_, {})) {
    context_.manager.notify(messages::EndLease{base});
  }
  holds_.on_manager_joined();
}

}  // namespace uma::node
