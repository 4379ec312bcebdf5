#include "node/memory/program_addresses.h"

#include <fmt/core.h>

#include <algorithm>

#include "net/messages/memory.h"

namespace uma::node {
namespace {

// For all homes together, so that a join fits one message.
constexpr size_t kMaxVouchedRanges = 65536;

// Joins sorted ranges, across ever wider gaps until there are few enough.
void merge_down_to(std::vector<AddressRange>& ranges, size_t limit) {
  uint64_t gap = 0;
  do {
    std::vector<AddressRange> merged;
    for (const AddressRange range : ranges) {
      if (merged.empty() || merged.back().end() + gap < range.base) {
        merged.push_back(range);
      } else {
        merged.back().bytes = std::max(merged.back().end(), range.end()) - merged.back().base;
      }
    }
    ranges = std::move(merged);
    gap = 2 * gap + kPageBytes;
  } while (ranges.size() > limit);
}

}  // namespace

ProgramAddresses::ProgramAddresses(const Context& context, Leases& leases)
    : context_(context), leases_(leases) {
  context.manager.listen<messages::LostLeases>(
      [this](const messages::LostLeases& news) { keep_lost(news.ranges); });
  context.manager.listen<messages::Members>([this](const messages::Members& news) {
    for (const messages::MemberNews& entry : news.nodes) hear_of(entry);
  });
}

void ProgramAddresses::require_room(const Program& program, uint64_t bytes) const {
  if (bytes == 0 || bytes % kPageBytes != 0) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "a range of addresses is one or more whole pages");
  }
  if (users_.at(&program).ranges.size() >= kMaxRanges) {
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("a process may have {} multicast pointers", kMaxRanges));
  }
}

void ProgramAddresses::reserve(const Program& program, uint64_t bytes, const Completion& done) {
  require_room(program, bytes);
  context_.manager.call(messages::Reserve{bytes},
                        [this, bytes, done](const control::Reply<VirtualAddress>& reply) {
                          if (!reply.ok()) return done.fail(reply.failure());
                          leases_.holds().add(std::array{AddressRange{reply.result, bytes}});
                          own(reply.result, {bytes, true}, done);
                        });
}

void ProgramAddresses::take(const Program& program, uint64_t bytes, const Completion& done) {
  require_room(program, bytes);
  leases_.take(bytes, [this, bytes, done](VirtualAddress base, const Failure* failure) {
    failure != nullptr ? done.fail(*failure) : own(base, {bytes, false}, done);
  });
}

void ProgramAddresses::own(VirtualAddress base, Owned owned, const Completion& done) {
  if (done.program() == nullptr) return release(base, owned);
  users_.at(done.program()).ranges[base] = owned;
  done.succeed(bytes_of(base));
}

void ProgramAddresses::give_back(const Program& program, VirtualAddress base) {
  const auto entry = users_.at(&program).ranges.extract(base);
  if (entry.empty()) throw Failure(UMA_ERROR_NOT_OWNED, "this process has no range there");
  release(base, entry.mapped());
}

void ProgramAddresses::release(VirtualAddress base, Owned owned) {
  if (!owned.reserved) return leases_.give_back(base);
  leases_.holds().drop(std::array{AddressRange{base, owned.bytes}});
}

void ProgramAddresses::on_program_attached(const Program& program) {
  users_[&program] = {next_program_++};
}

void ProgramAddresses::on_program_gone(const Program& program) {
  const auto gone = users_.extract(&program);
  for (const auto& [base, owned] : gone.mapped().ranges) release(base, owned);
  if (lost_.empty()) return;
  uint64_t oldest = next_program_;
  for (const auto& [other, user] : users_) oldest = std::min(oldest, user.number);
  for (; !lost_.empty() && lost_.front().first_later_program <= oldest; lost_.pop_front()) {
    leases_.holds().drop(lost_.front().ranges);
  }
}

// A pointer is only a number, so there is no telling which of the programs have one.
void ProgramAddresses::keep_lost(const std::vector<AddressRange>& ranges) {
  if (users_.empty()) return leases_.holds().decline(ranges);
  leases_.holds().add(ranges);
  lost_.push_back({next_program_, ranges});
}

void ProgramAddresses::vouch_for(std::vector<program::Extent> extents) {
  std::ranges::sort(extents, {}, &program::Extent::base);
  std::map<NodeId, std::vector<AddressRange>> by_home;
  for (const program::Extent& extent : extents) {
    const NodeId home = extent.address.node();
    if (home == context_.id || context_.members.at(home).lost || vouched_.contains(home)) continue;
    by_home[home].push_back({extent.base, extent.span()});
  }
  for (auto& [home, ranges] : by_home) {
    merge_down_to(ranges, kMaxVouchedRanges / by_home.size());
    leases_.holds().add(ranges);
    vouched_[home] = {context_.members[home].epoch, std::move(ranges)};
  }
}

void ProgramAddresses::hear_of(const messages::MemberNews& news) {
  const auto entry = vouched_.extract(news.node);
  if (entry.empty()) return;
  const Vouched& vouched = entry.mapped();
  if (!news.lost.empty() || news.epoch != vouched.epoch) keep_lost(vouched.ranges);
  leases_.holds().drop(vouched.ranges);
}

}  // namespace uma::node
