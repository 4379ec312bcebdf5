// One site's side of one managed allocation: its right to each block, and the orders that change
// it.
#pragma once

#include <memory>
#include <unordered_set>

#include "protocol/coherence/exchange.h"
#include "protocol/coherence/sparse.h"

namespace uma::coherence {

struct Arrival {
  Bytes data;  // empty if the site has the bytes, or they are zeros
  PortId source;
  PortId preferred;  // a device of this site, or kNoDevice
};

// Where a site keeps its blocks, and who uses them there.
class Shelf {
 public:
  virtual ~Shelf() = default;
  // Calls `done`, perhaps at once, when nobody can use the block by a right given before this call.
  virtual void withdraw(BlockIndex block, bool ahead, std::function<void()> done) = 0;
  virtual bool read(BlockIndex block, MutableBytes data) = 0;
  // Keeps a fetched block, for which there is room.
  virtual void keep(BlockIndex block, const Arrival& arrival) = 0;
  // Keeps an offered block if there is room without waiting. Else returns a sentence on why not.
  virtual std::string take(BlockIndex block, const Arrival& arrival, bool last_resort) = 0;
  // The bytes are no longer needed.
  virtual void drop(BlockIndex block) = 0;
  virtual uma_status perform(BlockIndex block, Bytes operation, MutableBytes result) = 0;
  virtual Location where(BlockIndex block) const = 0;
};

class Holder : public std::enable_shared_from_this<Holder> {
 public:
  using OnAnswer = Exchange::OnMessage;
  struct Name {
    NodeId home;
    AllocationId allocation;
    PortId site;

    auto operator<=>(const Name&) const = default;
  };

  // The shelf outlives it, or its end().
  Holder(Exchange& exchange, Shelf& shelf, const Name& name, const Description& description);

  Right right(BlockIndex block) const { return rights_.get(block); }
  // Its bytes are still needed, whatever the right.
  bool is_recalled(BlockIndex block) const { return recalled_.contains(block); }

  // Sends a request to the directory. For a kFetch, the shelf has room for the block until the
  // answer, and the right has changed by the time `done` is called.
  void ask(Message request, OnAnswer done, Bytes body = {});
  // Runs one checked operation: here and now if the right allows, which the answer then has, and
  // otherwise at a holder.
  void access(BlockIndex block, PortId device, Bytes operation, const OnAnswer& done);

  // A kRecall, kOffer, kPerform or kWhere.
  void obey(const ReceivedMessage& order);
  // It has no right from now on, and leaves the shelf alone.
  void end();

 private:
  void recall(const ReceivedMessage& order);
  void perform(BlockIndex block, Bytes operation, const OnAnswer& done);

  Exchange& exchange_;
  Shelf* shelf_;
  Name name_;
  Description description_;
  Sparse<Right> rights_;
  std::unordered_set<BlockIndex> recalled_;
};

}  // namespace uma::coherence
