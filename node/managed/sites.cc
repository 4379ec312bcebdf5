#include "node/managed/sites.h"

#include <fmt/core.h>

namespace uma::node::managed {
namespace {

using namespace coherence;

constexpr size_t kDrainWindow = 16;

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

std::shared_ptr<Replica> Sites::replica_of(const Name& name, const Description& description) {
  if (const auto entry = replicas_.find(name); entry != replicas_.end()) return entry->second;
  if (description.bytes == 0 || description.bytes > kMaxDeviceBytes ||
      description.bytes % kPageBytes != 0 || name.site.node() != commons_.context.id) {
    throw Failure(UMA_ERROR_PROTOCOL, "a managed allocation's description is malformed");
  }
  std::shared_ptr<MemoryFile> file;
  if (description.is_private != 0) {
    file = std::make_shared<MemoryFile>(description.bytes);
  } else if (file = files_[{description.channel, name.site}].lock(); !file) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    file = std::make_shared<MemoryFile>(commons_.context.topology.window.bytes);
    files_[{description.channel, name.site}] = file;
  }
  auto replica = std::make_shared<Replica>(commons_, name, description, std::move(file));
  return replicas_[name] = std::move(replica);
}

void Sites::open(PortId site, const Credentials& credentials, OnOpened done) {
  const NodeId home = credentials.address.node();
  commons_.context.require_route(home);
  auto finish = [=, this, done = std::move(done)](const Letter& answer) {
    Description description{};
    if (!answer.ok() || !Reader(answer.body).read(description)) {
      const Member& member = commons_.context.members[home];
      return done(nullptr, letter_of(answer.ok()   ? Failure(UMA_ERROR_PROTOCOL, "a short answer")
                                     : member.lost ? Failure(answer.status(), member.why)
                                                   : Failure(answer.status(), answer.sentence())));
    }
    std::shared_ptr<Replica> replica;
    try {
      replica = replica_of({home, answer.message.allocation, site}, description);
    } catch (const Failure& failure) {
      return done(nullptr, letter_of(failure));
    }
    done(replica, answer);
  };
  commons_.exchange.call(home, {.kind = Kind::kOpen, .site = site}, std::move(finish),
                         bytes_of(credentials));
}

void Sites::serve(const Letter& letter) {
  try {
    if (letter.message.kind == Kind::kPrefetch) return prefetch(letter);
    if (letter.message.kind != Kind::kDrain) return obey(letter);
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

void Sites::obey(const Letter& letter) {
  Exchange& exchange = commons_.exchange;
  const Message& message = letter.message;
  const Name name{letter.from, message.allocation, message.site};
  if (Description description{};
      message.kind == Kind::kOffer && Reader(letter.body).read(description)) {
    replica_of(name, description);
  }
  const auto entry = replicas_.find(name);
  if (entry == replicas_.end()) {
    if (message.kind != Kind::kWaiting) exchange.refuse(letter, UMA_ERROR_NOT_MAPPED, "");
    return;
  }
  Replica& replica = *entry->second;
  switch (message.kind) {
    case Kind::kWaiting:
      return handlers_.on_waiting(replica, letter);
    case Kind::kEnd:
      return end(name, Failure(UMA_ERROR_NOT_MAPPED, "the memory has been freed"),
                 [answer = answering(exchange, letter)] { answer({}); });
    case Kind::kExplain: {
      const Client* late = replica.late_with(message.block);
      const std::string why =
          late == nullptr ? ""
                          : fmt::format("{} on node {} does not give it up, and may be stopped",
                                        late->name(), commons_.context.id);
      return exchange.answer(letter, {}, bytes_of_text(why));
    }
    default:
      replica.holder().obey(letter);
  }
}

void Sites::end(const Name& name, const Failure& why, std::function<void()> done) {
  const std::shared_ptr<Replica> replica = replicas_.extract(name).mapped();
  replica->end(why, std::move(done));
  handlers_.on_ended(*replica);
}

void Sites::on_node_lost(NodeId node, const std::string& why) {
  const Failure failure(UMA_ERROR_NODE_LOST, "the managed memory's home is gone: " + why);
  for (auto entry = replicas_.lower_bound({node});
       entry != replicas_.end() && entry->first.home == node;
       entry = replicas_.lower_bound({node})) {
    end(Name(entry->first), failure, [] {});
  }
}

void Sites::prefetch(const Letter& letter) {
  const Message wish = letter.message;
  Credentials credentials{};
  if (!Reader(letter.body).read(credentials) || wish.device.node() != commons_.context.id ||
      wish.device.device() == kManagedDevice) {
    throw Failure(UMA_ERROR_PROTOCOL, "a prefetch is malformed");
  }
  const BlockIndex window = commons_.tiers.window(wish.device.device());
  open(commons_.fabric.site_of(wish.device), credentials,
       [wish, window, done = answering(commons_.exchange, letter)](
           const std::shared_ptr<Replica>& replica, const Letter& answer) {
         if (!replica) return done(answer);
         if (uint64_t{wish.block} + wish.count > replica->description().blocks()) {
           return done(letter_of(Failure(UMA_ERROR_OUT_OF_BOUNDS, "it is out of bounds")));
         }
         const auto step = [replica, wish](uint64_t index, const Replica::Done& brought) {
           replica->bring(wish.block + index, {Right::kWrite, wish.device, kForced | kAhead},
                          brought);
         };
         Batch::run(wish.count, window, step, done);
       });
}

void Sites::drain(const Replica::Done& done) {
  commons_.tiers.set_draining(true);
  std::vector<std::shared_ptr<Replica>> replicas;
  replicas.reserve(replicas_.size());
  for (const auto& [name, replica] : replicas_) replicas.push_back(replica);
  const auto drain_one = [replicas](uint64_t index, const Replica::Done& drained) {
    const auto step = [replica = replicas[index]](uint64_t block, const Replica::Done& moved) {
      replica->drain(static_cast<BlockIndex>(block), moved);
    };
    // Advice on no blocks is answered once the home has all that was sent before it, such as a
    // block that a fault took meanwhile.
    const auto confirm = [replica = replicas[index], drained](const Letter& result) {
      if (!result.ok() || replica->ended()) return drained(result);
      replica->holder().ask(
          {.kind = Kind::kAdvise}, [drained](const Letter&) { drained({}); }, bytes_of(Counsel{}));
    };
    Batch::run(replicas[index]->description().blocks(), kDrainWindow, step, confirm);
  };
  // A pool that stayed closed could not swap the blocks that it still has.
  Batch::run(replicas.size(), 1, drain_one, [this, done](const Letter& result) {
    if (!result.ok()) commons_.tiers.set_draining(false);
    done(result);
  });
}

}  // namespace uma::node::managed
