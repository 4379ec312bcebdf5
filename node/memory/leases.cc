#include "node/memory/leases.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace uma::node {
namespace {

// Leases start small, so that a thousand ranks' buffers share few page tables.
constexpr uint64_t kFirstLeaseBytes = 256 * kKiB;
constexpr uint64_t kMaxLeaseBytes = 64 * kMiB;

}  // namespace

Leases::Leases(const Context& context) : context_(context) {
  context.manager.listen("horizon", [this](const control::Json& params) {
    horizon_ = std::max(horizon_, params.get<uint64_t>());
  });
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
  context_.manager.call("lease", {{"bytes", bytes}},
                        [this, bytes](const control::Reply& reply) { finish_lease(bytes, reply); });
}

void Leases::finish_lease(uint64_t bytes, const control::Reply& reply) {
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
    current_ = {reply.result.get<uint64_t>()};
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
  context_.manager.call("claim", {{"base", base.value}, {"bytes", bytes}},
                        [this, base, bytes, done = std::move(done)](const control::Reply& reply) {
                          if (reply.ok() && leases_.try_emplace(base, Lease{bytes, 1}).second)
                            return done(base, nullptr);
                          const Failure failure =
                              reply.ok()
                                  ? Failure(UMA_ERROR_INVALID_ARGUMENT, "the address is in use")
                                  : Failure(reply.status, reply.sentence);
                          done({}, &failure);
                        });
}

void Leases::give_back(VirtualAddress base) {
  const auto lease = std::prev(leases_.upper_bound(base));
  if (--lease->second.users != 0) return;
  context_.manager.notify("end_lease", lease->first.value);
  leases_.erase(lease);
}

void Leases::describe(control::Json& params) const {
  params["horizon"] = horizon_;
  control::Json& list = params["leases"] = control::Json::array();
  for (const auto& [base, lease] : leases_) list.push_back({base.value, lease.bytes});
}

}  // namespace uma::node
