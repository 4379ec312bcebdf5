#include "node/managed/replica.h"

#include <fmt/core.h>

#include "node/core/meter.h"

namespace uma::node::managed {
namespace {

using namespace coherence;

// A stream's recalls take this much from a program with one notice. It faults back what it needs.
constexpr BlockIndex kWithdrawnAhead = 31;
constexpr size_t kMaxWaitersPerBlock = size_t{1} << 16;
constexpr Duration kPoolBackoff = 100ms;
constexpr Duration kProbeGap = 500ms;
constexpr ReceivedMessage kDeclined{.message = {.flags = kRemote}};

uint64_t offset_of(BlockIndex block) { return uint64_t{block} * kBlockBytes; }

// Calls `done` when it has been called `count` times.
std::function<void()> countdown(size_t count, std::function<void()> done) {
  return [left = std::make_shared<size_t>(count), done = std::move(done)] {
    if (--*left == 0) done();
  };
}

}  // namespace

void NodeParts::require_answers(NodeId node) const {
  context.require_route(node);
  if (exchange.streams().silence(node) >= context.topology.peer_timeout) {
    throw Failure(UMA_ERROR_TIMEOUT,
                  fmt::format("node {} has not answered for {:g} s; see `uma status`", node,
                              to_seconds(context.topology.peer_timeout)));
  }
}

void NodeParts::watch(const std::set<NodeId>& nodes, TimePoint& probed) const {
  for (const NodeId node : nodes) require_answers(node);
  if (context.loop.now() - probed < kProbeGap) return;
  probed = context.loop.now();
  for (const NodeId node : nodes) exchange.tell(node, {.kind = Kind::kProbe});
}

ReceivedMessage refusal_of(const Failure& failure) {
  return {.message = {.status = failure.status()}, .body = bytes_of_text(failure.what())};
}

Replica::Replica(const NodeParts& parts, const Holder::Name& name, const Description& description,
                 std::shared_ptr<MemoryFile> file)
    : parts_(parts),
      name_(name),
      description_(description),
      range_(std::move(file), description.bytes),
      holder_(
          std::make_shared<Holder>(parts.exchange, static_cast<Shelf&>(*this), name, description)),
      blocks_(description.blocks()) {}

Right Replica::usable(BlockIndex block) const {
  const Block& state = blocks_.get(block);
  const bool residenceed =
      state.residence.in_hbm() || (state.residence.in_memory() && state.anchored);
  return residenceed && !moves_.contains(block) ? holder_->right(block) : Right::kNone;
}

// True if the caller has been answered, or will be retried.
bool Replica::queue_behind_move(BlockIndex block, const Done& done, std::function<void()> retry) {
  const auto move = moves_.find(block);
  if (ended_) {
    done(refusal_of(*ended_));
  } else if (move == moves_.end()) {
    return false;
  } else if (move->second.size() >= kMaxWaitersPerBlock) {
    done(refusal_of(Failure(UMA_ERROR_LIMIT, "too many faults wait for this block")));
  } else {
    move->second.push_back(std::move(retry));
  }
  return true;
}

void Replica::bring(BlockIndex block, const Wish& wish, const Done& done) {
  const bool forced = (wish.flags & kForced) != 0;
  const bool ahead = (wish.flags & kAhead) != 0 && !forced;
  if (!forced && usable(block) >= wish.right) {
    if (!ahead) settle(block);
    return done({});
  }
  if (ahead && moves_.contains(block)) return done(kDeclined);
  if (queue_behind_move(block, done, [=, this] { bring(block, wish, done); })) return;

  begin_move(block);
  const Block& state = blocks_[block];
  const bool residenceed = forced ? state.residence.device == wish.device.device()
                                  : state.residence.in_hbm() || state.anchored;
  if (residenceed && state.residence.in_memory()) return fetch(block, wish, done);
  parts_.tiers.acquire({wish.device.device(), bytes_in(block), description_.channel, ahead},
                       [=, self = shared_from_this()](Residence residence) {
                         self->on_residence(block, wish, residence, done);
                       });
}

void Replica::on_residence(BlockIndex block, const Wish& wish, Residence residence,
                           const Done& done) {
  const auto give_up = [&](const ReceivedMessage& incoming) {
    parts_.tiers.give_back(residence, bytes_in(block), description_.channel);
    done(incoming);
    end_move(block);
  };
  if (ended_) return give_up(refusal_of(*ended_));
  const Residence old = blocks_[block].residence;
  if (!residence.in_memory()) {
    if ((wish.flags & kForced) != 0) {
      return give_up(refusal_of(Failure(UMA_ERROR_OUT_OF_MEMORY, why_full())));
    }
    // A GPU can use host memory where it is. Any other block is reached by single accesses.
    const bool in_place = old.in_memory() && (wish.flags & kAhead) == 0;
    return in_place ? fetch(block, wish, done) : give_up(kDeclined);
  }
  if (old.kind == Residence::kSpilled) {
    Buffer data = Buffer::with_capacity(bytes_in(block));
    if (!read(block, data.extend(bytes_in(block)))) {
      return give_up(refusal_of(
          Failure(UMA_ERROR_POISONED,
                  fmt::format("the managed block cannot be read from the spill file of node {}: {}",
                              name_.site.node(), std::strerror(errno)))));
    }
    range_.write(offset_of(block), data.bytes());
  }
  set_residence(block, residence);
  fetch(block, wish, done);
}

void Replica::fetch(BlockIndex block, const Wish& wish, const Done& done) {
  auto finish = [self = shared_from_this(), block, done](const ReceivedMessage& answer) {
    done(self->ended_ ? refusal_of(*self->ended_) : answer);
    self->end_move(block);
  };
  if ((wish.flags & kForced) == 0 && holder_->right(block) >= wish.right) return finish({});
  const uint16_t spare = blocks_[block].residence.kind == Residence::kSpare ? kNoFirstTouch : 0;
  holder_->ask({.kind = Kind::kFetch,
                .right = wish.right,
                .flags = static_cast<uint16_t>(wish.flags | spare),
                .device = wish.device,
                .block = block},
               std::move(finish));
}

void Replica::drain(BlockIndex block, const Done& done) {
  if (ended_ || (holder_->right(block) == Right::kNone && !moves_.contains(block))) return done({});
  if (queue_behind_move(block, done, [=, this] { drain(block, done); })) return;
  holder_->ask(
      {.kind = Kind::kEvict, .flags = kAnywhere, .block = block},
      [self = shared_from_this(), done](const ReceivedMessage& answer) {
        done(self->ended_ || answer.status() == UMA_ERROR_NOT_MAPPED ? ReceivedMessage{} : answer);
      });
}

void Replica::begin_move(BlockIndex block) {
  moves_[block];
  delist(blocks_[block]);
}

void Replica::end_move(BlockIndex block) {
  const auto move = moves_.extract(block);
  if (move.empty()) return;
  settle(block);
  for (const auto& retry : move.mapped()) retry();
}

// Frees the block's residence if it is not needed, and otherwise makes it the last to be evicted.
void Replica::settle(BlockIndex block) {
  if (moves_.contains(block)) return;
  Block& state = blocks_[block];
  delist(state);
  if (holder_->right(block) == Right::kNone && !holder_->is_recalled(block)) {
    if (state.residence.in_memory()) range_.discard(offset_of(block), bytes_in(block));
    set_residence(block, {});
  } else if (state.residence.in_hbm()) {
    state.ticket = parts_.tiers.enlist(state.residence.device, {this, block});
  }
}

void Replica::delist(Block& block) {
  if (block.ticket) parts_.tiers.delist(block.residence.device, *std::exchange(block.ticket, {}));
}

void Replica::set_residence(BlockIndex block, Residence residence) {
  Block& state = blocks_[block];
  delist(state);
  state.anchored = false;
  parts_.tiers.give_back(std::exchange(state.residence, residence), bytes_in(block),
                         description_.channel);
}

Residence Replica::free_residence(BlockIndex block, unsigned device) {
  return parts_.tiers.take({device, bytes_in(block), description_.channel});
}

struct Replica::Eviction {
  enum Stage : uint8_t { kDuplicate, kHost, kPool, kUnmap, kSpill };

  BlockIndex block;
  std::function<void(bool)> done;
  Stage next = kDuplicate;
};

void Replica::evict(BlockIndex block, std::function<void(bool)> done) {
  begin_move(block);
  continue_eviction({block, std::move(done)});
}

// Tries each tier in turn. The directory may take the block away between any two.
void Replica::continue_eviction(Eviction eviction) {
  const BlockIndex block = eviction.block;
  Tiers& tiers = parts_.tiers;
  const auto finish = [&](bool left) {
    blocks_[block].sole = !left;
    end_move(block);
    eviction.done(left);
  };
  const auto ask = [&](uint16_t flags, uint64_t& counter) {
    holder_->ask(
        {.kind = Kind::kEvict, .flags = flags, .block = block},
        [self = shared_from_this(), eviction, flags, &counter](const ReceivedMessage& answer) {
          counter += answer.ok() ? 1 : 0;
          if (!answer.ok() && flags == 0) {
            self->parts_.tiers.pools_full_until = self->parts_.context.loop.now() + kPoolBackoff;
          }
          self->continue_eviction(eviction);
        });
  };
  while (holder_->right(block) != Right::kNone) {
    switch (std::exchange(eviction.next, static_cast<Eviction::Stage>(eviction.next + 1))) {
      case Eviction::kDuplicate:
        if (holder_->right(block) == Right::kWrite) break;
        return ask(kIfDuplicate, tiers.evictions.dropped);
      case Eviction::kHost:
        if (const Residence residence = free_residence(block, kHostDevice); residence.in_memory()) {
          // The pages stay where they are, so nothing waits for the programs.
          set_residence(block, residence);
          withdraw(block, false, [] {});
          ++tiers.evictions.to_host;
          return finish(true);
        }
        break;
      case Eviction::kPool:
        if (parts_.fabric.pools().empty() ||
            (tiers.spill().has_room() && parts_.context.loop.now() < tiers.pools_full_until)) {
          break;
        }
        return ask(0, tiers.evictions.to_pool);
      case Eviction::kUnmap:
        if (!tiers.spill().has_room()) return finish(false);
        return withdraw(block, false, [self = shared_from_this(), eviction] {
          self->continue_eviction(eviction);
        });
      default:
        Buffer data = Buffer::with_capacity(bytes_in(block));
        range_.read(offset_of(block), data.extend(bytes_in(block)));
        const std::optional<uint32_t> slot = tiers.spill().put(data.bytes());
        if (!slot) return finish(false);
        set_residence(block, {.kind = Residence::kSpilled, .spill_slot = *slot});
        range_.discard(offset_of(block), bytes_in(block));
        ++tiers.evictions.to_spill;
        return finish(true);
    }
  }
  finish(true);
}

void Replica::withdraw(BlockIndex block, bool ahead, std::function<void()> done) {
  if (views_.empty()) return done();
  const auto one_less = countdown(views_.size() + 1, std::move(done));
  for (View* view : views_) {
    view->client().after(view->withdraw(block, ahead ? kWithdrawnAhead : 0), one_less);
  }
  one_less();
}

bool Replica::read(BlockIndex block, MutableBytes data) {
  blocks_[block].sole = false;
  const Residence residence = blocks_[block].residence;
  if (residence.kind == Residence::kSpilled)
    return parts_.tiers.spill().read(residence.spill_slot, data);
  range_.read(offset_of(block), data);
  return true;
}

void Replica::keep(BlockIndex block, const Arrival& arrival) {
  const auto& [data, source, preferred] = arrival;
  range_.write(offset_of(block), data);
  Block& state = blocks_[block];
  state.sole = false;
  if (preferred != kNoDevice && state.residence.device != preferred.device()) {
    const Residence residence = free_residence(block, preferred.device());
    if (residence.in_memory()) set_residence(block, residence);
  }
  state.anchored = preferred != kNoDevice && state.residence.device == preferred.device();
  count(block, arrival);
}

void Replica::count(BlockIndex block, const Arrival& arrival) const {
  if (arrival.data.empty()) return;
  const PortId here = PortId::of(name_.site.node(), blocks_.get(block).residence.device);
  const PortId source = parts_.fabric.is_pool(arrival.source)
                            ? PortId::of(arrival.source.node(), kPoolDevice)
                            : arrival.source;
  parts_.context.meter.count(Activity::kMigration, here, Meter::kReceived, source,
                             arrival.data.size());
}

std::string Replica::take(BlockIndex block, const Arrival& arrival, bool last_resort) {
  const auto& [data, source, preferred] = arrival;
  Tiers& tiers = parts_.tiers;
  // A fetch may be under way, with a residence of its own.
  Residence residence = blocks_[block].residence;
  if (!residence.in_memory()) {
    const bool isolated = parts_.context.topology.gpus_isolated();
    const unsigned first_gpu = name_.site.device();
    const unsigned end_gpu = std::min(tiers.gpus(), isolated ? first_gpu + 1 : tiers.gpus());
    residence = preferred != kNoDevice ? free_residence(block, preferred.device()) : Residence{};
    for (unsigned gpu = first_gpu; gpu < end_gpu && !residence.in_memory(); ++gpu) {
      residence = free_residence(block, gpu);
    }
    if (!residence.in_memory())
      residence = free_residence(block, tiers.gpus() == 0 ? kPoolDevice : kHostDevice);
    if (!residence.in_memory() && tiers.gpus() != 0) {
      const std::vector<std::byte> zeros(data.empty() ? bytes_in(block) : 0);
      if (const auto slot = tiers.spill().put(data.empty() ? Bytes(zeros) : data)) {
        residence = {.kind = Residence::kSpilled, .spill_slot = *slot};
      } else if (last_resort && first_gpu < end_gpu) {
        residence = tiers.take_spare(first_gpu);
      }
    }
    if (residence.kind == Residence::kNone) return why_full();
    set_residence(block, residence);
  }
  if (residence.in_memory()) {
    keep(block, arrival);
  } else {
    count(block, arrival);
  }
  settle(block);
  return {};
}

std::string Replica::why_full() const {
  const Tiers& tiers = parts_.tiers;
  const NodeId node = name_.site.node();
  if (tiers.host_is_full()) return explain_refusal(UMA_ERROR_OUT_OF_MEMORY, node);
  if (tiers.gpus() == 0) {
    return fmt::format("pool {} is {}", node,
                       tiers.draining() ? "drained" : "full, or this channel's quota is");
  }
  return fmt::format("the HBM and host memory of node {} are full, and {}", node,
                     tiers.spill().why_not());
}

void Replica::drop(BlockIndex block) { settle(block); }

uma_status Replica::perform(BlockIndex block, Bytes operation, MutableBytes result) {
  const Residence residence = blocks_.get(block).residence;
  if (residence.in_memory())
    return range_.perform(offset_of(block), bytes_in(block), operation, result);
  Buffer buffer = Buffer::with_capacity(bytes_in(block));
  const MutableBytes data = buffer.extend(bytes_in(block));
  if (!read(block, data)) return UMA_ERROR_SYSTEM;
  const uma_status status = perform_on(data, offset_of(block), operation, result);
  Operation header{};
  const bool reads = Reader(operation).read(header) && header.opcode == Opcode::kLoad;
  return reads || parts_.tiers.spill().rewrite(residence.spill_slot, data) ? status
                                                                           : UMA_ERROR_SYSTEM;
}

Location Replica::where(BlockIndex block) const {
  const Residence residence = blocks_.get(block).residence;
  const Location::Tier tier = residence.kind == Residence::kSpilled ? Location::kSpill
                              : residence.device == kHostDevice     ? Location::kHost
                              : residence.device == kPoolDevice     ? Location::kPool
                                                                    : Location::kHbm;
  return {.tier = tier, .device = PortId::of(name_.site.node(), residence.device)};
}

const Client* Replica::late_with(BlockIndex block) const {
  for (const View* view : views_) {
    if (block < description_.blocks() && view->is_late_with(block)) return &view->client();
  }
  return nullptr;
}

void Replica::end(const Failure& why, std::function<void()> done) {
  ended_ = why;
  holder_->end();
  blocks_.for_each([this](BlockIndex block, Block&) { set_residence(block, {}); });
  // The pages go with this object, which so lasts until nobody would read them as zeros.
  const auto one_less =
      countdown(views_.size() + 1, [keep = shared_from_this(), done = std::move(done)] { done(); });
  for (View* view : std::exchange(views_, {})) view->client().after(view->withdraw_all(), one_less);
  for (const auto& [block, waiters] : std::exchange(moves_, {})) {
    for (const auto& retry : waiters) retry();
  }
  one_less();
}

}  // namespace uma::node::managed
