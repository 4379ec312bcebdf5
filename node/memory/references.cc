#include "node/memory/references.h"

#include <algorithm>
#include <set>

#include "protocol/program/devices.h"

namespace uma::node {
namespace {

using LayoutReply = control::Reply<Layout>;
using messages::Parting;
using program::Extent;

void check_request(uint64_t bytes, uint32_t flags, uint64_t unknown_shape) {
  if (bytes == 0 || (flags & ~(UMA_MANAGED | UMA_PRIVATE)) != 0 || unknown_shape != 0) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the size is 0, or the flags are unknown");
  }
}

messages::Import importation(VirtualAddress pointer, GrantKey key, uint32_t flags, uint32_t shape) {
  return {.address = pointer,
          .key = key,
          .read_only = (flags & UMA_READ_ONLY) != 0,
          .unlisted = (shape & Extent::kUnlisted) != 0};
}

}  // namespace

// The calls that make one reference. They go in rounds, and a failure ends the round that has it.
struct References::Taking {
  Reference reference;
  messages::Holder holder;
  OnTaken done;
  Layout layout;
  std::vector<NodeId> homes;  // that have the reference
  std::vector<NodeId> doubtful;
  size_t pending = 1;  // calls of this round, and one until all are made
  std::optional<Failure> failure;
  std::function<void(const std::shared_ptr<Taking>&)> next_round;

  // Whether the call succeeded.
  bool accept(const LayoutReply& reply) {
    if (!reply.ok() && !failure) failure.emplace(reply.status, reply.sentence);
    return reply.ok();
  }
  Step taking_layout() {
    return [this](const LayoutReply& reply) {
      if (accept(reply)) layout = reply.result;
    };
  }
};

std::shared_ptr<References::Taking> References::begin(const Identity& program, OnTaken done) {
  return std::make_shared<Taking>(Taking{{context_.id, context_.epoch, next_reference_++},
                                         {program.channel, program.rank, program.pid},
                                         std::move(done)});
}

template <class Request>
void References::ask(const std::shared_ptr<Taking>& taking, NodeId home, Request request,
                     Step on_reply) {
  request.reference = taking->reference;
  request.holder = taking->holder;
  ++taking->pending;
  context_.call_node(
      home, request,
      [this, taking, home, on_reply = std::move(on_reply)](const LayoutReply& reply) {
        if (reply.ok()) taking->homes.push_back(home);
        // Without an answer, the home may have made the reference all the same.
        if (reply.status == UMA_ERROR_NO_MANAGER || reply.status == UMA_ERROR_NODE_LOST) {
          taking->doubtful.push_back(home);
        }
        on_reply(reply);
        count_out(taking);
      });
}

void References::count_out(const std::shared_ptr<Taking>& taking) {
  if (--taking->pending != 0) return;
  if (taking->failure) {
    release_at(taking->doubtful, taking->reference, Parting::kFreed, [] {});
    return release_at(taking->homes, taking->reference, Parting::kFreed,
                      [taking] { taking->done(taking->reference, {}, &*taking->failure); });
  }
  const auto round = std::exchange(taking->next_round, nullptr);
  if (!round) return taking->done(taking->reference, taking->layout, nullptr);
  taking->pending = 1;
  round(taking);
  count_out(taking);
}

void References::allocate(const Identity& program, const program::AllocateRecord& record,
                          OnTaken done) {
  check_request(record.bytes, record.flags,
                record.shape & ~uint64_t{Extent::kJoined | Extent::kUnlisted});
  context_.require_route(record.port.node());
  const auto taking = begin(program, std::move(done));
  ask(taking, record.port.node(),
      messages::Allocate{.device = record.port.device(),
                         .bytes = record.bytes,
                         .flags = record.flags,
                         .shape = static_cast<uint32_t>(record.shape),
                         .base = record.base},
      taking->taking_layout());
  count_out(taking);
}

// The home comes last, so that nobody can find the allocation before all of it exists.
void References::interleave(const Identity& program, const program::InterleaveRecord& record,
                            OnTaken done) {
  check_request(record.bytes, record.flags, 0);
  const auto pools =
      std::span(record.pools).first(std::min<size_t>(record.count, UMA_MAX_INTERLEAVE));
  if (pools.empty() || std::set(pools.begin(), pools.end()).size() != record.count ||
      record.stripe_bytes == 0 || record.stripe_bytes % program::kStripeUnitBytes != 0 ||
      record.stripe_bytes > kMaxDeviceBytes || (record.flags & UMA_MODE_MASK) == UMA_MANAGED) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the pools, the stripe or the mode is wrong");
  }
  for (const NodeId pool : pools) context_.require_route(pool);

  const auto taking = begin(program, std::move(done));
  const size_t used = std::min(pools.size(), (record.bytes - 1) / record.stripe_bytes + 1);
  taking->layout.shares.resize(used - 1);
  for (size_t index = 1; index < used; ++index) {
    const uint64_t bytes = share_bytes(record.bytes, record.stripe_bytes, index, used);
    ask(taking, pools[index],
        messages::Allocate{.device = kPoolDevice, .bytes = bytes, .shape = Extent::kUnlisted},
        [&state = *taking, index](const LayoutReply& reply) {
          if (state.accept(reply)) state.layout.shares[index - 1] = reply.result.extent;
        });
  }
  taking->next_round = [this, record](const std::shared_ptr<Taking>& self) {
    ask(self, record.pools[0],
        messages::Allocate{.device = kPoolDevice,
                           .bytes = record.bytes,
                           .flags = record.flags,
                           .shape = Extent::kStriped,
                           .stripe_bytes = record.stripe_bytes,
                           .shares = self->layout.shares},
        self->taking_layout());
  };
  count_out(taking);
}

void References::import(const Identity& program, const program::ImportRecord& record,
                        OnTaken done) {
  context_.require_route(record.home);
  const auto taking = begin(program, std::move(done));
  ask(taking, record.home, importation(record.pointer, record.key, record.flags, record.shape),
      taking->taking_layout());
  taking->next_round = std::bind_front(&References::import_shares, this);
  count_out(taking);
}

// A share that went with its pool does not stop the import: only its stripes fail.
void References::import_shares(const std::shared_ptr<Taking>& taking) {
  for (Extent& share : taking->layout.shares) {
    ask(taking, share.address.node(),
        importation(share.base, share.key, taking->layout.extent.flags, share.shape),
        [&state = *taking, &share](const LayoutReply& reply) {
          const bool gone = reply.status == UMA_ERROR_NODE_LOST ||
                            reply.status == UMA_ERROR_STALE_HANDLE ||
                            reply.status == UMA_ERROR_UNKNOWN_DEVICE;
          if (gone) {
            share.key = GrantKey::kNone;
          } else if (state.accept(reply)) {
            share = reply.result.extent;
          }
        });
  }
}

// The home comes first, and takes the allocation from those who map it without a reference.
void References::release(const Layout& layout, const Reference& reference, Parting parting,
                         std::function<void()> done) {
  std::vector<NodeId> others;
  others.reserve(layout.shares.size());
  for (const Extent& share : layout.shares) others.push_back(share.address.node());
  release_at({layout.extent.address.node()}, reference, parting,
             [=, this, done = std::move(done)] { release_at(others, reference, parting, done); });
}

void References::release_at(const std::vector<NodeId>& homes, const Reference& reference,
                            Parting parting, const std::function<void()>& done) {
  if (homes.empty()) return done();
  const auto left = std::make_shared<size_t>(homes.size());
  for (const NodeId home : homes) {
    retried_.call(home, messages::Release{reference, parting}, [left, done] {
      if (--*left == 0) done();
    });
  }
}

}  // namespace uma::node
