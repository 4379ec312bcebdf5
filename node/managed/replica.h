// One site's blocks of one managed allocation: the tier that each is in, and its moves between
// them.
#pragma once

#include <set>

#include "node/core/service.h"
#include "node/managed/tiers.h"
#include "node/managed/view.h"
#include "protocol/coherence/directory.h"
#include "protocol/coherence/holder.h"

namespace uma::node::managed {

using coherence::ReceivedMessage;

// What all of a node's replicas share. It outlives them.
struct NodeParts {
  const Context& context;
  coherence::Exchange& exchange;
  coherence::Directory::FabricView& fabric;
  Tiers& tiers;

  // Throws a Failure if the node has no route, or has been silent for the peer timeout.
  void require_answers(NodeId node) const;
  // The same, at each tick of a wait for these nodes. It probes them now and then, since only what
  // is sent and not acknowledged shows that a node has been cut off.
  void watch(const std::set<NodeId>& nodes, TimePoint& probed) const;
};

// A block has at most one move under way, during which it keeps its residence and is not evicted.
// The directory's orders never wait for a move.
class Replica : public std::enable_shared_from_this<Replica>, coherence::Shelf, Tenant {
 public:
  using Done = coherence::Holder::OnAnswer;
  struct Wish {
    Right right;
    PortId device;
    uint16_t flags;  // of a kFetch
  };

  Replica(const NodeParts& parts, const coherence::Holder::Name& name,
          const coherence::Description& description, std::shared_ptr<MemoryFile> file);

  // Answers, perhaps at once, when programs may map the block; or with kRemote, or a failure.
  void bring(BlockIndex block, const Wish& wish, const Done& done);
  // Moves the block to some other site, if this one has it.
  void drain(BlockIndex block, const Done& done);
  // The most that programs may map the block for, as it is.
  Right usable(BlockIndex block) const;

  // Each lasts until it is removed, or until end().
  void add_view(View& view) { views_.insert(&view); }
  void remove_view(View& view) { views_.erase(&view); }
  // The program that has yet to give the block up, or null.
  const Client* late_with(BlockIndex block) const;

  // Fails what waits with `why`. Calls `done` once no program maps any of it.
  void end(const Failure& why, std::function<void()> done);
  const std::optional<Failure>& ended() const { return ended_; }

  coherence::Holder& holder() { return *holder_; }
  const coherence::Holder::Name& name() const { return name_; }
  const coherence::Description& description() const { return description_; }
  const FileRange& range() const { return range_; }

 private:
  struct Block {
    Residence residence;
    std::optional<Tiers::Ticket> ticket;
    bool anchored = false;  // it is at its preferred location
    bool sole = false;      // an eviction has found no other copy, and none has been made since
  };
  struct Eviction;

  void withdraw(BlockIndex block, bool ahead, std::function<void()> done) override;
  bool read(BlockIndex block, MutableBytes data) override;
  void keep(BlockIndex block, const coherence::Arrival& arrival) override;
  std::string take(BlockIndex block, const coherence::Arrival& arrival, bool last_resort) override;
  void drop(BlockIndex block) override;
  uma_status perform(BlockIndex block, Bytes operation, MutableBytes result) override;
  coherence::Location where(BlockIndex block) const override;

  bool can_evict(BlockIndex block) const override { return !holder_->is_recalled(block); }
  bool may_be_duplicate(BlockIndex block) const override {
    return holder_->right(block) == Right::kRead && !blocks_.get(block).sole;
  }
  void evict(BlockIndex block, std::function<void(bool)> done) override;
  void continue_eviction(Eviction eviction);

  void fetch(BlockIndex block, const Wish& wish, const Done& done);
  void on_residence(BlockIndex block, const Wish& wish, Residence residence, const Done& done);
  bool queue_behind_move(BlockIndex block, const Done& done, std::function<void()> retry);
  void begin_move(BlockIndex block);
  void end_move(BlockIndex block);
  void settle(BlockIndex block);
  void delist(Block& block);
  void set_residence(BlockIndex block, Residence residence);
  void count(BlockIndex block, const coherence::Arrival& arrival) const;
  Residence free_residence(BlockIndex block, unsigned device);
  std::string why_full() const;
  size_t bytes_in(BlockIndex block) const { return description_.bytes_in(block); }

  NodeParts parts_;
  coherence::Holder::Name name_;
  coherence::Description description_;
  FileRange range_;
  std::shared_ptr<coherence::Holder> holder_;
  coherence::Sparse<Block> blocks_;
  // For each block with a move under way, what waits for its end.
  std::unordered_map<BlockIndex, std::vector<std::function<void()>>> moves_;
  std::set<View*> views_;
  std::optional<Failure> ended_;
};

// An answer that has not come from another node. It lasts as long as `failure`.
ReceivedMessage refusal_of(const Failure& failure);

}  // namespace uma::node::managed
