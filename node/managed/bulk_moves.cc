#include "node/managed/bulk_moves.h"

#include <fmt/core.h>

namespace uma::node::managed {
namespace {

using namespace coherence;

constexpr size_t kDrainWindow = 16;
// It stops a batch whose bulk move has been answered already.
constexpr ReceivedMessage kGivenUp{.message = {.status = UMA_ERROR_TIMEOUT}};

// Runs `count` steps, a few at a time, until one fails.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  using Step = std::function<void(uint64_t, const Replica::Done&)>;

  static void run(uint64_t count, size_t window, Step step, Replica::Done done) {
    const auto batch = std::make_shared<Batch>();
    batch->count_ = count;
    batch->window_ = window;
    batch->step_ = std::move(step);
    batch->done_ = std::move(done);
    batch->advance();
  }

 private:
  // A step may end at once, so this loops rather than recurses.
  void advance() {
    if (std::exchange(advancing_, true)) return;
    while (next_ < count_ && running_ < window_ && !failure_) {
      ++running_;
      step_(next_++, [self = shared_from_this()](const ReceivedMessage& answer) {
        if (!answer.ok() && !self->failure_) {
          self->failure_.emplace(answer.status(), answer.sentence());
        }
        --self->running_;
        self->advance();
      });
    }
    advancing_ = false;
    if (running_ == 0) done_(failure_ ? refusal_of(*failure_) : ReceivedMessage{});
  }

  uint64_t count_ = 0;
  size_t window_ = 0;
  Step step_;
  Replica::Done done_;
  uint64_t next_ = 0;
  size_t running_ = 0;
  bool advancing_ = false;
  std::optional<Failure> failure_;
};

Replica::Done answering(Exchange& exchange, const ReceivedMessage& incoming) {
  return [&exchange,
          call = ReceivedMessage{incoming.from, incoming.message}](const ReceivedMessage& result) {
    exchange.answer(call, {.status = result.message.status}, result.ok() ? Bytes() : result.body);
  };
}

}  // namespace

void BulkMoves::serve(const ReceivedMessage& incoming) {
  try {
    if (incoming.message.kind == Kind::kPrefetch) return prefetch(incoming);
    if (!parts_.tiers.has_device(kPoolDevice)) {
      throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                    fmt::format("node {} is not a pool", parts_.context.id));
    }
    if (!incoming.message.has(kResume)) return drain(answering(parts_.exchange, incoming));
    parts_.tiers.set_draining(false);
    parts_.exchange.answer(incoming);
  } catch (const Failure& failure) {
    parts_.exchange.refuse(incoming, failure.status(), failure.what());
  }
}

BulkMoves::BulkMovePointer BulkMoves::begin(NodeId home, Replica::Done done) {
  return *bulk_moves_
              .insert(std::make_shared<BulkMove>(
                  BulkMove{std::move(done), parts_.context.loop.now(), home}))
              .first;
}

void BulkMoves::prefetch(const ReceivedMessage& incoming) {
  const Message wish = incoming.message;
  Credentials credentials{};
  if (!Reader(incoming.body).read(credentials) || wish.device.node() != parts_.context.id ||
      wish.device.device() == kManagedDevice) {
    throw Failure(UMA_ERROR_PROTOCOL, "a prefetch is malformed");
  }
  const BlockIndex window = parts_.tiers.window(wish.device.device());
  const BulkMovePointer bulk =
      begin(credentials.address.node(), answering(parts_.exchange, incoming));
  const auto on_opened = [this, bulk, wish, window](const std::shared_ptr<Replica>& replica,
                                                    const ReceivedMessage& answer) {
    if (!replica) return finish(bulk, answer);
    if (uint64_t{wish.block} + wish.count > replica->description().blocks()) {
      return finish(bulk, refusal_of(Failure(UMA_ERROR_OUT_OF_BOUNDS, "it is out of bounds")));
    }
    bulk->replica = replica;
    bulk->first = wish.block;
    bulk->count = wish.count;
    const auto bring = [replica, wish](BlockIndex block, const Replica::Done& brought) {
      replica->bring(block, {Right::kWrite, wish.device, kForced | kAhead}, brought);
    };
    move_blocks(bulk, window, bring, finishing(bulk));
  };
  try {
    sites_.open(parts_.fabric.site_of(wish.device), credentials, on_opened);
  } catch (const Failure& failure) {
    finish(bulk, refusal_of(failure));
  }
}

void BulkMoves::drain(const Replica::Done& done) {
  if (drains_running_++ == 0) stays_closed_ = parts_.tiers.draining();
  parts_.tiers.set_draining(true);
  // A pool that was closed in vain opens again, or it could not swap the blocks that it still has.
  const BulkMovePointer bulk =
      begin(parts_.context.id, [this, done](const ReceivedMessage& result) {
        stays_closed_ = stays_closed_ || result.ok();
        if (--drains_running_ == 0 && !stays_closed_) parts_.tiers.set_draining(false);
        done(result);
      });
  const std::vector<std::shared_ptr<Replica>> replicas = sites_.replicas();
  const auto step = [this, bulk, replicas](uint64_t index, const Replica::Done& drained) {
    drain_replica(bulk, replicas[index], drained);
  };
  Batch::run(replicas.size(), 1, step, finishing(bulk));
}

void BulkMoves::drain_replica(const BulkMovePointer& bulk, const std::shared_ptr<Replica>& replica,
                              const Replica::Done& done) {
  bulk->home = replica->name().home;
  bulk->replica = replica;
  bulk->count = replica->description().blocks();
  // Advice on no blocks is answered once the home has all that was sent before it, such as a
  // block that a fault took meanwhile.
  const auto confirm = [replica, done](const ReceivedMessage& result) {
    if (!result.ok() || replica->ended()) return done(result);
    replica->holder().ask(
        {.kind = Kind::kAdvise}, [done](const ReceivedMessage&) { done({}); }, bytes_of(Counsel{}));
  };
  move_blocks(bulk, kDrainWindow, std::bind_front(&Replica::drain, replica), confirm);
}

void BulkMoves::move_blocks(const BulkMovePointer& bulk, size_t window, Move move,
                            Replica::Done done) {
  auto step = [this, bulk, move = std::move(move)](uint64_t index, const Replica::Done& moved) {
    if (!bulk_moves_.contains(bulk)) return moved(kGivenUp);
    move(static_cast<BlockIndex>(bulk->first + index), moved);
  };
  Batch::run(bulk->count, window, std::move(step), std::move(done));
}

Replica::Done BulkMoves::finishing(BulkMovePointer bulk) {
  return [this, bulk = std::move(bulk)](const ReceivedMessage& result) { finish(bulk, result); };
}

void BulkMoves::finish(const BulkMovePointer& bulk, const ReceivedMessage& result) {
  if (bulk_moves_.erase(bulk) != 0) bulk->done(result);
}

// A stopped program is waited for, as by a fault.
void BulkMoves::on_waiting(const Replica& replica, const ReceivedMessage& incoming) {
  if (incoming.status() != UMA_ERROR_TIMEOUT) return;
  const BlockIndex block = incoming.message.block;
  for (const BulkMovePointer& bulk : std::set(bulk_moves_)) {
    if (bulk->replica.get() == &replica && block >= bulk->first &&
        block - bulk->first < bulk->count) {
      finish(bulk, incoming);
    }
  }
}

bool BulkMoves::check_delays() {
  for (const BulkMovePointer& bulk : std::set(bulk_moves_)) {
    try {
      parts_.watch({bulk->home}, bulk->probed);
    } catch (const Failure& failure) {
      finish(bulk, refusal_of(failure));
    }
  }
  return !bulk_moves_.empty();
}

}  // namespace uma::node::managed
