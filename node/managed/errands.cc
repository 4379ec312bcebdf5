#include "node/managed/errands.h"

#include <fmt/core.h>

namespace uma::node::managed {
namespace {

using namespace coherence;

constexpr size_t kDrainWindow = 16;
// It stops a batch whose errand has been answered already.
constexpr Letter kGivenUp{.message = {.status = UMA_ERROR_TIMEOUT}};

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
      step_(next_++, [self = shared_from_this()](const Letter& answer) {
        if (!answer.ok() && !self->failure_) {
          self->failure_.emplace(answer.status(), answer.sentence());
        }
        --self->running_;
        self->advance();
      });
    }
    advancing_ = false;
    if (running_ == 0) done_(failure_ ? letter_of(*failure_) : Letter{});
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

Replica::Done answering(Exchange& exchange, const Letter& letter) {
  return [&exchange, call = Letter{letter.from, letter.message}](const Letter& result) {
    exchange.answer(call, {.status = result.message.status}, result.ok() ? Bytes() : result.body);
  };
}

}  // namespace

void Errands::serve(const Letter& letter) {
  try {
    if (letter.message.kind == Kind::kPrefetch) return prefetch(letter);
    if (!commons_.tiers.has_device(kPoolDevice)) {
      throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                    fmt::format("node {} is not a pool", commons_.context.id));
    }
    if (!letter.message.has(kResume)) return drain(answering(commons_.exchange, letter));
    commons_.tiers.set_draining(false);
    commons_.exchange.answer(letter);
  } catch (const Failure& failure) {
    commons_.exchange.refuse(letter, failure.status(), failure.what());
  }
}

Errands::ErrandPointer Errands::begin(NodeId home, Replica::Done done) {
  return *errands_
              .insert(std::make_shared<Errand>(
                  Errand{std::move(done), commons_.context.loop.now(), home}))
              .first;
}

void Errands::prefetch(const Letter& letter) {
  const Message wish = letter.message;
  Credentials credentials{};
  if (!Reader(letter.body).read(credentials) || wish.device.node() != commons_.context.id ||
      wish.device.device() == kManagedDevice) {
    throw Failure(UMA_ERROR_PROTOCOL, "a prefetch is malformed");
  }
  const BlockIndex window = commons_.tiers.window(wish.device.device());
  const ErrandPointer errand =
      begin(credentials.address.node(), answering(commons_.exchange, letter));
  const auto on_opened = [this, errand, wish, window](const std::shared_ptr<Replica>& replica,
                                                      const Letter& answer) {
    if (!replica) return finish(errand, answer);
    if (uint64_t{wish.block} + wish.count > replica->description().blocks()) {
      return finish(errand, letter_of(Failure(UMA_ERROR_OUT_OF_BOUNDS, "it is out of bounds")));
    }
    errand->replica = replica;
    errand->first = wish.block;
    errand->count = wish.count;
    const auto bring = [replica, wish](BlockIndex block, const Replica::Done& brought) {
      replica->bring(block, {Right::kWrite, wish.device, kForced | kAhead}, brought);
    };
    move_blocks(errand, window, bring, finishing(errand));
  };
  try {
    sites_.open(commons_.fabric.site_of(wish.device), credentials, on_opened);
  } catch (const Failure& failure) {
    finish(errand, letter_of(failure));
  }
}

void Errands::drain(const Replica::Done& done) {
  if (drains_running_++ == 0) stays_closed_ = commons_.tiers.draining();
  commons_.tiers.set_draining(true);
  // A pool that was closed in vain opens again, or it could not swap the blocks that it still has.
  const ErrandPointer errand = begin(commons_.context.id, [this, done](const Letter& result) {
    stays_closed_ = stays_closed_ || result.ok();
    if (--drains_running_ == 0 && !stays_closed_) commons_.tiers.set_draining(false);
    done(result);
  });
  const std::vector<std::shared_ptr<Replica>> replicas = sites_.replicas();
  const auto step = [this, errand, replicas](uint64_t index, const Replica::Done& drained) {
    drain_replica(errand, replicas[index], drained);
  };
  Batch::run(replicas.size(), 1, step, finishing(errand));
}

void Errands::drain_replica(const ErrandPointer& errand, const std::shared_ptr<Replica>& replica,
                            const Replica::Done& done) {
  errand->home = replica->name().home;
  errand->replica = replica;
  errand->count = replica->description().blocks();
  // Advice on no blocks is answered once the home has all that was sent before it, such as a
  // block that a fault took meanwhile.
  const auto confirm = [replica, done](const Letter& result) {
    if (!result.ok() || replica->ended()) return done(result);
    replica->holder().ask(
        {.kind = Kind::kAdvise}, [done](const Letter&) { done({}); }, bytes_of(Counsel{}));
  };
  move_blocks(errand, kDrainWindow, std::bind_front(&Replica::drain, replica), confirm);
}

void Errands::move_blocks(const ErrandPointer& errand, size_t window, Move move,
                          Replica::Done done) {
  auto step = [this, errand, move = std::move(move)](uint64_t index, const Replica::Done& moved) {
    if (!errands_.contains(errand)) return moved(kGivenUp);
    move(static_cast<BlockIndex>(errand->first + index), moved);
  };
  Batch::run(errand->count, window, std::move(step), std::move(done));
}

Replica::Done Errands::finishing(ErrandPointer errand) {
  return [this, errand = std::move(errand)](const Letter& result) { finish(errand, result); };
}

void Errands::finish(const ErrandPointer& errand, const Letter& result) {
  if (errands_.erase(errand) != 0) errand->done(result);
}

// A stopped program is waited for, as by a fault.
void Errands::on_waiting(const Replica& replica, const Letter& letter) {
  if (letter.status() != UMA_ERROR_TIMEOUT) return;
  const BlockIndex block = letter.message.block;
  for (const ErrandPointer& errand : std::set(errands_)) {
    if (errand->replica.get() == &replica && block >= errand->first &&
        block - errand->first < errand->count) {
      finish(errand, letter);
    }
  }
}

bool Errands::check_delays() {
  for (const ErrandPointer& errand : std::set(errands_)) {
    try {
      commons_.watch({errand->home}, errand->probed);
    } catch (const Failure& failure) {
      finish(errand, letter_of(failure));
    }
  }
  return !errands_.empty();
}

}  // namespace uma::node::managed
