// The directory of one managed allocation, at its home: who holds each block, and the moves
// between.
//
// It serves one request at a time for each block, and all data passes through it. So these hold:
//  - A site may write only while it is the one holder. Several holders all have the same bytes.
//  - A site stops being a holder only once its programs have lost the block.
//  - The last holder gives a written block up only with its bytes, which then go to another.
// Sites answer its orders without waiting for any directory, so there is no deadlock.
#pragma once

#include <memory>
#include <set>

#include "protocol/coherence/exchange.h"
#include "protocol/coherence/policy.h"
#include "protocol/coherence/sparse.h"

namespace uma::coherence {

class Directory : public std::enable_shared_from_this<Directory> {
 public:
  // What a directory needs to know of the fabric.
  class FabricView {
   public:
    virtual ~FabricView() = default;
    virtual TimePoint now() const = 0;
    virtual PortId site_of(PortId device) const = 0;
    virtual bool is_pool(PortId site) const = 0;
    // The sites of the pools that are up.
    virtual std::vector<PortId> pools() const = 0;
  };

  struct Counters {
    uint64_t migrations = 0;  // blocks whose bytes went from one site to another
    uint64_t migrated_bytes = 0;
    uint64_t invalidations = 0;
    uint64_t remote_accesses = 0;
    uint64_t pins = 0;
    uint64_t poisoned_blocks = 0;

    Counters& operator+=(const Counters& other);
  };

  Directory(Exchange& exchange, FabricView& fabric, AllocationId id,
            const Description& description);

  void add_site(PortId site) { sites_.insert(site); }
  // A kFetch, kAccess, kEvict, kAdvise or kLocate.
  void serve(const ReceivedMessage& incoming);
  void on_node_lost(NodeId node);
  // Tells those who have waited `patience` for a block why.
  void explain_delays(Duration patience);
  // Refuses what waits, and calls `done` once no site has anything left. It may do so at once.
  void end(std::function<void()> done);

  AllocationId id() const { return id_; }
  const Description& description() const { return description_; }
  const Counters& counters() const { return counters_; }
  bool busy() const { return !work_.empty(); }

 private:
  struct Block {
    std::vector<PortId> holders;  // oldest first
    ThrashGuard guard;
    bool written = false;  // until then it is all zeros, and no copy matters
    NodeId lost_with = 0;  // the node of the last holder that failed

    bool is_held_by(PortId site) const;
  };
  struct Request {
    ReceivedMessage incoming;  // without its body
    Buffer body;
    bool orphaned = false;  // its node is lost
  };
  // How far the oldest request has got.
  struct Progress {
    std::vector<PortId> awaited;
    TimePoint since;
    Buffer data;  // the block, which nobody can change meanwhile
    PortId source;
    bool admitted = false;
    bool contested = false;  // another site has had to give it up
    bool answered = false;
    bool rescuing = false;
    std::set<PortId> offered;
    std::string refusal;  // the last offer's
  };
  struct Work {
    std::deque<Request> requests;
    Progress progress;
  };
  // One look at the oldest request. Each step answers it, or sends orders and awaits their answers.
  struct Turn {
    BlockIndex index;
    Block& block;
    Request& request;
    Progress& progress;
  };

  bool is_well_formed(const ReceivedMessage& incoming) const;
  void advance(BlockIndex index);
  void step(const Turn& turn);
  void fetch(const Turn& turn);
  void access(const Turn& turn);
  void evict(const Turn& turn);
  void locate(const Turn& turn);

  bool stays(BlockIndex index, const Message& wish) const;
  PortId nearest(const Block& block, PortId site) const;
  PortId preferred_site(BlockIndex index) const;
  void order(const Turn& turn, Message message,
             std::function<void(const Turn&, const ReceivedMessage&)> then, Bytes head = {},
             Bytes tail = {});
  void recall(const Turn& turn, PortId site, Right keep, bool with_data);
  bool recall_others(const Turn& turn, PortId keeper);
  bool offer(const Turn& turn, const std::vector<PortId>& candidates, uint16_t flags = 0);
  void remove_holder(Block& block, PortId site, bool failed, bool has_data);
  void answer(const Turn& turn, const Message& message = {}, Bytes body = {});
  void refuse(const Turn& turn, uma_status status, const std::string& sentence);
  void tell_waiters(BlockIndex index, uma_status status, const std::string& sentence);

  Exchange& exchange_;
  FabricView& fabric_;
  AllocationId id_;
  Description description_;
  Sparse<Block> blocks_;
  std::unordered_map<BlockIndex, Work> work_;
  AdviceMap advice_;
  std::set<PortId> sites_;
  Counters counters_;
};

// Whether `body` is one Operation that lies within the block, and what it carries.
bool is_one_operation(Bytes body, const Description& description, BlockIndex block,
                      Operation& operation);

}  // namespace uma::coherence
