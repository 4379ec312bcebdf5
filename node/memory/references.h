// Takes and drops references at the homes of allocations, for this node's programs.
#pragma once

#include "node/core/service.h"
#include "node/memory/layout.h"
#include "node/memory/retried_calls.h"
#include "protocol/program/mapping_records.h"

namespace uma::node {

// One reference to an interleaved allocation has the same name at each of its pools.
class References {
 public:
  // After a failure, which lasts until it returns, nothing is held. It may be called at once.
  using OnTaken = std::function<void(const Reference&, const Layout&, const Failure*)>;

  References(const Context& context, RetriedCalls& retried)
      : context_(context), retried_(retried) {}

  // These three throw a Failure if the record is wrong, or a home is out of reach.
  void allocate(const Identity& program, const program::AllocateRecord& record, OnTaken done);
  void interleave(const Identity& program, const program::InterleaveRecord& record, OnTaken done);
  void import(const Identity& program, const program::ImportRecord& record, OnTaken done);

  // The holder has let go whatever happens here, so this never fails.
  void release(const Layout& layout, const Reference& reference, messages::Parting parting,
               std::function<void()> done);

 private:
  struct Taking;
  using Step = std::function<void(const control::Reply<Layout>&)>;

  std::shared_ptr<Taking> begin(const Identity& program, OnTaken done);
  template <class Request>
  void ask(const std::shared_ptr<Taking>& taking, NodeId home, Request request, Step on_reply);
  void count_out(const std::shared_ptr<Taking>& taking);
  void import_shares(const std::shared_ptr<Taking>& taking);
  void release_at(const std::vector<NodeId>& homes, const Reference& reference,
                  messages::Parting parting, const std::function<void()>& done);

  const Context& context_;
  RetriedCalls& retried_;
  uint64_t next_reference_ = 0;
};

}  // namespace uma::node
