#include "protocol/coherence/directory.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma::coherence {
namespace {

constexpr const char* kFreed = "the memory has been freed";
// Far more than programs' slots can have in flight. Only accesses that timed out pile up.
constexpr size_t kMaxRequestsPerBlock = size_t{1} << 16;

}  // namespace

bool is_one_operation(Bytes body, const Description& description, BlockIndex block,
                      Operation& operation) {
  if (!Reader(body).read(operation) || block >= description.blocks()) return false;
  const uint64_t offset = operation.address.value - uint64_t{block} * kBlockBytes;
  const size_t bytes = description.bytes_in(block);
  return offset < bytes && operation.length <= bytes - offset &&
         body.size() == sizeof operation + round_up(operation.carried_bytes(), 8) &&
         operation.carried_bytes() <= kBlockBytes;
}

Directory::Counters& Directory::Counters::operator+=(const Counters& other) {
  migrations += other.migrations;
  migrated_bytes += other.migrated_bytes;
  invalidations += other.invalidations;
  remote_accesses += other.remote_accesses;
  pins += other.pins;
  poisoned_blocks += other.poisoned_blocks;
  return *this;
}

bool Directory::Block::is_held_by(PortId site) const {
  return std::ranges::find(holders, site) != holders.end();
}

Directory::Directory(Exchange& exchange, FabricView& fabric, AllocationId id,
                     const Description& description)
    : exchange_(exchange),
      fabric_(fabric),
      id_(id),
      description_(description),
      blocks_(description.blocks()) {}

bool Directory::is_well_formed(const ReceivedMessage& incoming) const {
  const Message& message = incoming.message;
  if (message.site.node() != incoming.from || !sites_.contains(message.site) ||
      message.block >= description_.blocks()) {
    return false;
  }
  if (message.kind == Kind::kAdvise) {
    return incoming.body.size() == sizeof(Counsel) &&
           message.count <= description_.blocks() - message.block;
  }
  Operation operation{};
  return message.kind != Kind::kAccess ||
         is_one_operation(incoming.body, description_, message.block, operation);
}

void Directory::serve(const ReceivedMessage& incoming) {
  const Message& message = incoming.message;
  if (!is_well_formed(incoming)) {
    return exchange_.refuse(incoming, UMA_ERROR_PROTOCOL, "a coherence request is malformed");
  }
  if (Counsel counsel{}; message.kind == Kind::kAdvise && Reader(incoming.body).read(counsel)) {
    advice_.apply(message.block, message.block + message.count, counsel);
    return exchange_.answer(incoming);
  }
  Work& work = work_[message.block];
  if (message.has(kAhead) && !message.has(kForced) && !work.requests.empty()) {
    return exchange_.answer(incoming, {.flags = kRemote});
  }
  if (work.requests.size() >= kMaxRequestsPerBlock) {
    return exchange_.refuse(incoming, UMA_ERROR_LIMIT, "too many requests wait for this block");
  }
  work.requests.push_back({{incoming.from, message},
                           incoming.body.empty() ? Buffer() : Buffer::copy_of(incoming.body)});
  advance(message.block);
}

void Directory::advance(BlockIndex index) {
  Work& work = work_.at(index);
  while (work.progress.awaited.empty()) {
    if (work.requests.empty()) {
      work_.erase(index);
      return;
    }
    const Turn turn{index, blocks_[index], work.requests.front(), work.progress};
    if (!turn.progress.answered && !turn.request.orphaned) {
      step(turn);
      continue;
    }
    // The site that the bytes were meant for is gone, and they are nowhere else.
    const bool homeless = turn.progress.data && turn.block.holders.empty();
    if (homeless && !std::exchange(turn.progress.rescuing, true)) turn.progress.offered.clear();
    if (homeless && offer(turn, {sites_.begin(), sites_.end()}, kLastResort)) return;
    if (homeless) {
      ++counters_.poisoned_blocks;
      turn.block.lost_with = turn.request.incoming.from;
    }
    work.requests.pop_front();
    work.progress = {};
  }
}

void Directory::step(const Turn& turn) {
  const Kind kind = turn.request.incoming.message.kind;
  if (kind == Kind::kLocate) return locate(turn);
  if (kind == Kind::kEvict) return evict(turn);
  if (turn.block.written && turn.block.holders.empty() && !turn.progress.data) {
    return refuse(turn, UMA_ERROR_POISONED,
                  fmt::format("the managed block is poisoned: its only copy was lost with node {}",
                              turn.block.lost_with));
  }
  if (kind == Kind::kFetch) return fetch(turn);
  access(turn);
}

// Whether the site should use the block where it is.
bool Directory::stays(BlockIndex index, const Message& wish) const {
  const Block& block = blocks_.get(index);
  const Advice& advice = advice_.at(index);
  const bool reads = wish.right != Right::kWrite;
  if (wish.has(kForced) || block.holders.empty() || (reads && advice.read_mostly) ||
      (block.is_held_by(wish.site) && (reads || block.holders.size() == 1))) {
    return false;
  }
  const PortId preferred = preferred_site(index);
  if (preferred == wish.site) return false;
  return advice.is_accessed_by(wish.device) || block.is_held_by(preferred) ||
         block.guard.pinned(fabric_.now());
}

PortId Directory::preferred_site(BlockIndex index) const {
  const PortId device = advice_.at(index).preferred;
  return device == kNoDevice ? kNoDevice : fabric_.site_of(device);
}

PortId Directory::nearest(const Block& block, PortId site) const {
  if (block.is_held_by(site)) return site;
  const auto beside = std::ranges::find(block.holders, exchange_.self(), &PortId::node);
  return beside != block.holders.end() ? *beside : block.holders.front();
}

void Directory::fetch(const Turn& turn) {
  const auto& [index, block, request, progress] = turn;
  const Message& wish = request.incoming.message;
  const Advice& advice = advice_.at(index);
  const PortId preferred = preferred_site(index);
  if (!progress.admitted) {
    const bool untouched = block.holders.empty();
    if (untouched && !wish.has(kForced) && preferred != kNoDevice && preferred != wish.site) {
      if (wish.has(kAhead)) return answer(turn, {.flags = kRemote});
      if (offer(turn, {preferred})) return;
    }
    if (untouched && wish.has(kNoFirstTouch) && wish.has(kForced)) {
      return refuse(turn, UMA_ERROR_OUT_OF_MEMORY, "there is no room for more managed memory");
    }
    const bool pointless = !block.written && wish.has(kAhead) && wish.right != Right::kWrite;
    if (stays(index, wish) || pointless || (untouched && wish.has(kNoFirstTouch))) {
      return answer(turn, {.flags = kRemote});
    }
    progress.admitted = true;
  }

  const bool writes = wish.right == Right::kWrite &&
                      (!wish.has(kForced) || wish.has(kForWriting) || !advice.read_mostly);
  const bool alone = block.holders.size() == 1;
  const bool holds = block.is_held_by(wish.site);
  if (!holds && block.written && !progress.data) {
    // With several holders, none is dropped before the bytes are here: the source may die. A pool
    // keeps no duplicate, which would use up its room.
    const PortId source = nearest(block, wish.site);
    const bool moves = alone && (writes || fabric_.is_pool(source));
    return recall(turn, source, moves ? Right::kNone : Right::kRead, true);
  }
  if (writes && recall_others(turn, wish.site)) return;

  if (!holds) block.holders.push_back(wish.site);
  block.written = block.written || writes;
  if (writes && progress.contested && !wish.has(kAhead) && !wish.has(kForced) &&
      !advice.read_mostly && block.guard.note_move(fabric_.now())) {
    ++counters_.pins;
  }
  const Bytes data = progress.data ? progress.data.bytes() : Bytes();
  counters_.migrations += data.empty() ? 0 : 1;
  counters_.migrated_bytes += data.size();
  const bool anchors = wish.has(kForced) ? advice.preferred == wish.device : preferred == wish.site;
  answer(turn,
         {.right = writes ? Right::kWrite : Right::kRead,
          .device = anchors ? advice.preferred : kNoDevice,
          .source = progress.source},
         data);
}

void Directory::access(const Turn& turn) {
  const auto& [index, block, request, progress] = turn;
  Operation operation{};
  UMA_ASSERT(Reader(request.body.bytes()).read(operation));
  const bool writes = operation.opcode != Opcode::kLoad;
  Message wish = request.incoming.message;
  wish.right = writes ? Right::kWrite : Right::kRead;
  const PortId preferred = preferred_site(index);

  if (block.holders.empty()) {
    if (!writes) return answer(turn, {}, std::vector<std::byte>(operation.length));
    std::vector<PortId> candidates = fabric_.pools();
    candidates.insert(candidates.begin(), {preferred, wish.site});
    if (offer(turn, candidates)) return;
    return refuse(turn, UMA_ERROR_OUT_OF_MEMORY,
                  "there is no room for more managed memory: " + progress.refusal);
  }
  const PortId holder = block.is_held_by(preferred) ? preferred
                        : writes                    ? block.holders.front()
                                                    : nearest(block, wish.site);
  if (writes && recall_others(turn, holder)) return;

  block.written = block.written || writes;
  block.guard.note_access(operation.address.value, fabric_.now());
  ++counters_.remote_accesses;
  const uint16_t flags = stays(index, wish) ? kRemote : 0;
  order(
      turn, {.kind = Kind::kPerform, .site = holder},
      [this, flags](const Turn& later, const ReceivedMessage& result) {
        // The next step finds another copy, or that there is none.
        if (result.status() == UMA_ERROR_NODE_LOST) return;
        answer(later, {.flags = flags, .status = result.message.status}, result.body);
      },
      request.body.bytes());
}

void Directory::evict(const Turn& turn) {
  const auto& [index, block, request, progress] = turn;
  const Message& wish = request.incoming.message;
  if (!block.is_held_by(wish.site)) return answer(turn);
  if (block.holders.size() > 1 || !block.written) {
    return recall(turn, wish.site, Right::kNone, false);
  }
  std::vector<PortId> candidates;
  if (!wish.has(kIfDuplicate)) candidates = fabric_.pools();
  if (wish.has(kAnywhere)) candidates.insert(candidates.end(), sites_.begin(), sites_.end());
  std::erase(candidates, wish.site);
  if (!candidates.empty() && !progress.data) return recall(turn, wish.site, Right::kRead, true);
  if (!offer(turn, candidates)) refuse(turn, UMA_ERROR_OUT_OF_MEMORY, progress.refusal);
}

void Directory::locate(const Turn& turn) {
  const Block& block = turn.block;
  const Message& wish = turn.request.incoming.message;
  const Advice& advice = advice_.at(turn.index);
  Location location{.tier = block.written ? Location::kLost : Location::kNowhere,
                    .pinned = block.guard.pinned(fabric_.now()),
                    .read_mostly = advice.read_mostly,
                    .accessed_by = advice.is_accessed_by(wish.device),
                    .copies = static_cast<uint32_t>(block.holders.size()),
                    .device = block.written ? PortId::of(block.lost_with) : kNoDevice,
                    .preferred = advice.preferred};
  if (block.holders.empty()) return answer(turn, {}, bytes_of(location));
  order(turn, {.kind = Kind::kWhere, .site = nearest(block, wish.site)},
        [this, location](const Turn& later, const ReceivedMessage& result) mutable {
          Location found{};
          if (result.status() == UMA_ERROR_NODE_LOST) return;
          if (result.ok() && Reader(result.body).read(found)) {
            location.tier = found.tier;
            location.device = found.device;
          }
          answer(later, {}, bytes_of(location));
        });
}

void Directory::order(const Turn& turn, Message message,
                      std::function<void(const Turn&, const ReceivedMessage&)> then, Bytes head,
                      Bytes tail) {
  message.allocation = id_;
  message.block = turn.index;
  turn.progress.awaited.push_back(message.site);
  turn.progress.since = fabric_.now();
  auto on_answer = [this, weak = weak_from_this(), index = turn.index, site = message.site,
                    then = std::move(then)](const ReceivedMessage& result) {
    const auto keep = weak.lock();
    if (!keep || !work_.contains(index)) return;
    Work& work = work_.at(index);
    std::erase(work.progress.awaited, site);
    if (result.status() == UMA_ERROR_NODE_LOST) {
      remove_holder(blocks_[index], site, true, static_cast<bool>(work.progress.data));
    }
    then({index, blocks_[index], work.requests.front(), work.progress}, result);
    advance(index);
  };
  exchange_.call(message.site.node(), message, std::move(on_answer), head, tail);
}

void Directory::recall(const Turn& turn, PortId site, Right keep, bool with_data) {
  const uint16_t ahead = turn.request.incoming.message.flags & kAhead;
  turn.progress.contested = true;
  order(turn,
        {.kind = Kind::kRecall,
         .right = keep,
         .flags = static_cast<uint16_t>(ahead | (with_data ? kWithData : 0)),
         .site = site},
        [=, this](const Turn& later, const ReceivedMessage& result) {
          const bool failed = !result.ok() || (with_data && result.body.size() !=
                                                                description_.bytes_in(later.index));
          if (with_data && !failed) {
            later.progress.data = Buffer::copy_of(result.body);
            later.progress.source = site;
          }
          if (!failed && keep != Right::kNone) return;
          counters_.invalidations += failed || with_data ? 0 : 1;
          remove_holder(later.block, site, failed, static_cast<bool>(later.progress.data));
        });
}

bool Directory::recall_others(const Turn& turn, PortId keeper) {
  for (const PortId site : turn.block.holders) {
    if (site != keeper) recall(turn, site, Right::kNone, false);
  }
  return !turn.progress.awaited.empty();
}

// Offers the block to the first candidate that has not been asked. False if there is none.
bool Directory::offer(const Turn& turn, const std::vector<PortId>& candidates, uint16_t flags) {
  const auto site = std::ranges::find_if(candidates, [&](PortId candidate) {
    return candidate != kNoDevice && !turn.progress.offered.contains(candidate);
  });
  if (site == candidates.end()) return false;
  turn.progress.offered.insert(*site);
  sites_.insert(*site);
  const Bytes data = turn.progress.data ? turn.progress.data.bytes() : Bytes();
  order(
      turn,
      {.kind = Kind::kOffer,
       .flags = flags,
       .site = *site,
       .device = preferred_site(turn.index) == *site ? advice_.at(turn.index).preferred : kNoDevice,
       .source = turn.progress.source},
      [this, taker = *site, bytes = data.size()](const Turn& later, const ReceivedMessage& result) {
        std::string& refusal = later.progress.refusal;
        if (!result.ok()) {
          refusal += (refusal.empty() ? "" : "; ") + result.sentence();
          return;
        }
        later.block.holders.push_back(taker);
        counters_.migrations += bytes != 0 ? 1 : 0;
        counters_.migrated_bytes += bytes;
      },
      bytes_of(description_), data);
  return true;
}

void Directory::remove_holder(Block& block, PortId site, bool failed, bool has_data) {
  if (std::erase(block.holders, site) == 0 || !failed) return;
  block.lost_with = site.node();
  if (block.written && block.holders.empty() && !has_data) ++counters_.poisoned_blocks;
}

void Directory::answer(const Turn& turn, const Message& message, Bytes body) {
  turn.progress.answered = true;
  if (!turn.request.orphaned) exchange_.answer(turn.request.incoming, message, body);
}

void Directory::refuse(const Turn& turn, uma_status status, const std::string& sentence) {
  answer(turn, {.status = status}, bytes_of_text(sentence));
}

// The exchange then fails the orders to that node, which moves on whatever waited for it.
void Directory::on_node_lost(NodeId node) {
  const std::vector<PortId> lost(sites_.lower_bound(PortId::of(node)),
                                 sites_.lower_bound(PortId::of(node + 1)));
  if (lost.empty()) return;
  for (const PortId site : lost) sites_.erase(site);
  blocks_.for_each([&](BlockIndex index, Block& block) {
    const auto work = work_.find(index);
    const bool has_data = work != work_.end() && work->second.progress.data;
    for (const PortId site : lost) remove_holder(block, site, true, has_data);
  });
  for (auto& [index, work] : work_) {
    for (Request& request : work.requests) request.orphaned |= request.incoming.from == node;
  }
}

void Directory::explain_delays(Duration patience) {
  const TimePoint now = fabric_.now();
  for (auto& [index, work] : work_) {
    if (now - work.progress.since < patience) continue;
    const PortId site = work.progress.awaited.front();
    const Duration silence = exchange_.streams().silence(site.node());
    if (silence >= patience) {
      tell_waiters(index, UMA_ERROR_TIMEOUT,
                   fmt::format("node {}, which has the managed block, has not answered for {:g} s; "
                               "see `uma status`",
                               site.node(), to_seconds(patience)));
    } else if (silence < patience / 2) {
      exchange_.call(site.node(),
                     {.kind = Kind::kExplain, .allocation = id_, .site = site, .block = index},
                     [weak = weak_from_this(), block = index](const ReceivedMessage& why) {
                       const auto self = weak.lock();
                       if (!self || !why.ok() || why.body.empty()) return;
                       self->tell_waiters(block, UMA_ERROR_NOT_READY, why.sentence());
                     });
    } else {
      continue;
    }
    work.progress.since = now;
  }
}

void Directory::tell_waiters(BlockIndex index, uma_status status, const std::string& sentence) {
  const auto work = work_.find(index);
  if (work == work_.end()) return;
  std::set<PortId> told;
  for (const Request& request : work->second.requests) {
    const PortId site = request.incoming.message.site;
    if (request.orphaned || !told.insert(site).second) continue;
    exchange_.tell(
        site.node(),
        {.kind = Kind::kWaiting, .status = status, .allocation = id_, .site = site, .block = index},
        bytes_of_text(sentence));
  }
}

void Directory::end(std::function<void()> done) {
  for (const auto& [index, work] : std::exchange(work_, {})) {
    bool answered = work.progress.answered;
    for (const Request& request : work.requests) {
      if (std::exchange(answered, false) || request.orphaned) continue;
      exchange_.refuse(request.incoming, UMA_ERROR_NOT_MAPPED, kFreed);
    }
  }
  const auto left = std::make_shared<size_t>(sites_.size() + 1);
  const auto one_less = [left, done = std::move(done)](const ReceivedMessage&) {
    if (--*left == 0) done();
  };
  for (const PortId site : sites_) {
    exchange_.call(site.node(), {.kind = Kind::kEnd, .allocation = id_, .site = site}, one_less);
  }
  one_less({});
}

}  // namespace uma::coherence
