#include "node/memory/sharing.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include "net/messages/status.h"
#include "net/messages/waits.h"
#include "node/memory/allocations.h"
#include "node/memory/program_addresses.h"
#include "node/memory/references.h"
#include "node/memory/watchers.h"

namespace uma::node {
namespace {

using messages::Parting;
using program::Extent;

// Of one program, so that a loop of imports cannot use up the memory of a home.
constexpr size_t kMaxReferences = size_t{1} << 21;

class Sharing : public Service {
 public:
  Sharing(const Context& context, Hbm& hbm, Leases& leases, Events& events)
      : context_(context),
        hbm_(hbm),
        retried_(context),
        allocations_(context, hbm, leases, retried_),
        addresses_(context, leases),
        watchers_(context),
        references_(context, retried_) {
    context.manager.serve<messages::Orphaned>(
        [this, &events](const messages::Orphaned& news) { tell_importers(events, news.extent); });
  }

  bool serves(RecordKind kind) const override {
    return (kind >= RecordKind::kAllocate && kind <= RecordKind::kRoute) ||
           kind == program::kInterleave || kind == program::kLookupWhole ||
           kind == program::kTakeAddresses || kind == program::kGiveBackAddresses;
  }
  bool on_record(Program& program, const RecordHeader& header, Bytes body) override;
  void on_program_attached(Program& program) override { addresses_.on_program_attached(program); }
  void on_program_gone(Program& program) override;
  void before_join() override;
  void on_node_lost(NodeId node, Epoch epoch) override;
  void on_manager_joined() override { retried_.on_manager_joined(); }
  void report(messages::NodeReport& status) const override {
    status.allocations = allocations_.count();
  }
  void explain_waits(messages::NodeWaits& waits) const override {
    waits.held_memory = allocations_.describe_unowned();
  }

 private:
  // A program's references to one allocation, by the pointer that each was returned as.
  struct Holding {
    Layout layout;  // with the most rights that any of them gave
    std::multimap<VirtualAddress, Reference> references;
  };
  struct Holder {
    std::map<VirtualAddress, Holding> holdings;
    size_t references = 0;

    Holding* find(VirtualAddress address);
  };

  References::OnTaken to_hold(Program& program, VirtualAddress pointer,
                              const Completion& completion);
  void hold(const Layout& layout, VirtualAddress pointer, const Reference& reference,
            const Completion& completion);
  void deliver(const Extent& extent, const Completion& completion,
               const std::function<void()>& undo);
  void lookup(Program& program, const program::LookupRecord& record, bool whole,
              const Completion& completion);
  void free(Program& program, VirtualAddress pointer, const Completion& completion);
  void tell_importers(Events& events, const Extent& extent) const;
  void check_route(const program::RouteRecord& record) const;

  const Context& context_;
  Hbm& hbm_;
  RetriedCalls retried_;
  Allocations allocations_;
  ProgramAddresses addresses_;
  Watchers watchers_;
  References references_;
  std::map<Program*, Holder> holders_;
};

Sharing::Holding* Sharing::Holder::find(VirtualAddress address) {
  auto entry = holdings.upper_bound(address);
  if (entry == holdings.begin() || address >= (--entry)->second.layout.extent.end()) return nullptr;
  return &entry->second;
}

bool Sharing::on_record(Program& program, const RecordHeader& header, Bytes body) {
  if (header.slot == program::kNoSlot) throw Failure(UMA_ERROR_PROTOCOL, "a call has no slot");
  const Completion completion = program.completion(header);
  const Identity& identity = program.identity();
  if (header.kind == program::kInterleave) {
    references_.interleave(identity, body_as<program::InterleaveRecord>(body),
                           to_hold(program, {}, completion));
    return true;
  }
  if (header.kind == RecordKind::kLookup || header.kind == program::kLookupWhole) {
    lookup(program, body_as<program::LookupRecord>(body), header.kind != RecordKind::kLookup,
           completion);
    return true;
  }
  if (header.kind == program::kTakeAddresses) {
    addresses_.take(program, body_as<uint64_t>(body), completion);
    return true;
  }
  if (header.kind == program::kGiveBackAddresses) {
    addresses_.give_back(program, body_as<VirtualAddress>(body));
    completion.succeed();
    return true;
  }
  switch (header.kind) {
    case RecordKind::kAllocate:
      references_.allocate(identity, body_as<program::AllocateRecord>(body),
                           to_hold(program, {}, completion));
      break;
    case RecordKind::kFree:
      free(program, body_as<VirtualAddress>(body), completion);
      break;
    case RecordKind::kImport: {
      const auto record = body_as<program::ImportRecord>(body);
      references_.import(identity, record, to_hold(program, record.pointer, completion));
      break;
    }
    case RecordKind::kReserve:
      addresses_.reserve(program, body_as<uint64_t>(body), completion);
      break;
    default:
      check_route(body_as<program::RouteRecord>(body));
      completion.succeed();
  }
  return true;
}

// What becomes of a new reference. `pointer` is 0 for the allocation's base.
References::OnTaken Sharing::to_hold(Program& program, VirtualAddress pointer,
                                     const Completion& completion) {
  if (holders_[&program].references >= kMaxReferences) {
    throw Failure(UMA_ERROR_LIMIT, fmt::format("a process may hold {} references", kMaxReferences));
  }
  return [=, this](const Reference& reference, const Layout& layout, const Failure* failure) {
    if (failure != nullptr) return completion.fail(*failure);
    if (completion.program() == nullptr)
      return references_.release(layout, reference, Parting::kFreed, [] {});
    hold(layout, pointer.value != 0 ? pointer : layout.extent.base, reference, completion);
  };
}

void Sharing::hold(const Layout& layout, VirtualAddress pointer, const Reference& reference,
                   const Completion& completion) {
  const Extent& extent = layout.extent;
  Holder& holder = holders_[completion.program()];
  Holding& holding = holder.holdings[extent.base];
  if (holding.references.empty() || (extent.flags & UMA_READ_ONLY) == 0) holding.layout = layout;
  holding.references.emplace(pointer, reference);
  ++holder.references;
  deliver(extent_at(holding.layout, pointer), completion, [this, pointer, completion] {
    if (Program* program = completion.program()) free(*program, pointer, {});
  });
}

// Answers with the extent. Private memory of this node comes as a file, which has to be sent first.
void Sharing::deliver(const Extent& extent, const Completion& completion,
                      const std::function<void()>& undo) {
  Program& program = *completion.program();
  const PortId port = extent.address.port();
  const bool own = port == program.identity().port || port.device() == kHostDevice;
  const bool neighbour = port.device() < hbm_.gpus() && !context_.topology.gpus_isolated();
  const bool native = port.node() == context_.id && (own || neighbour);
  if (!native || (extent.flags & UMA_PRIVATE) == 0) return completion.succeed(bytes_of(extent));
  try {
    program.send_notice({program::Notice::kMapFile, extent}, allocations_.file_of(extent),
                        [extent, completion, undo](uma_status status) {
                          if (status == UMA_OK) return completion.succeed(bytes_of(extent));
                          undo();
                          completion.fail(status,
                                          "this process has no descriptor or mapping left for it");
                        });
  } catch (const Failure& failure) {
    undo();
    completion.fail(failure);
  }
}

void Sharing::lookup(Program& program, const program::LookupRecord& record, bool whole,
                     const Completion& completion) {
  const auto answer = [=, this](const Layout& layout, const Failure* failure) {
    if (failure != nullptr) return completion.fail(*failure);
    if (whole) return completion.succeed(bytes_of(layout.extent));
    if (completion.program() != nullptr)
      deliver(extent_at(layout, record.address), completion, [] {});
  };
  const Holding* held = holders_[&program].find(record.address);
  if (held != nullptr && (held->layout.extent.shape & Extent::kUnlisted) == 0) {
    return answer(held->layout, nullptr);
  }
  watchers_.lookup(program, record, answer);
}

void Sharing::free(Program& program, VirtualAddress pointer, const Completion& completion) {
  Holder& holder = holders_[&program];
  Holding* holding = holder.find(pointer);
  if (holding == nullptr) {
    return completion.fail(UMA_ERROR_NOT_OWNED,
                           "this process holds no reference to it: it was freed already, or came "
                           "from neither uma_alloc nor uma_import");
  }
  const Layout layout = holding->layout;
  const Extent& extent = layout.extent;
  const auto held = holding->references.extract(pointer);
  if (held.empty()) {
    return completion.fail(
        UMA_ERROR_INVALID_ARGUMENT,
        fmt::format("it points into the allocation at {:#x}", extent.base.value));
  }
  --holder.references;
  const auto finish = [=, this, reference = held.mapped()](uma_status) {
    references_.release(layout, reference, Parting::kFreed, [completion] { completion.succeed(); });
  };
  if (!holding->references.empty()) return finish(UMA_OK);
  holder.holdings.erase(extent.base);
  program.send_notice({program::Notice::kRevoke, extent}, {}, finish);
}

void Sharing::tell_importers(Events& events, const Extent& extent) const {
  for (const auto& [program, holder] : holders_) {
    if (!holder.holdings.contains(extent.base)) continue;
    events.tell(*program,
                {.kind = UMA_FABRIC_OWNER_GONE,
                 .node = extent.address.node(),
                 .base = extent.base,
                 .bytes = extent.bytes},
                fmt::format("the owner of the memory at {:#x} has ended", extent.base.value));
  }
}

void Sharing::before_join() {
  std::vector<Extent> in_use = watchers_.extents();
  for (const auto& [program, holder] : holders_) {
    for (const auto& [base, holding] : holder.holdings) in_use.push_back(holding.layout.extent);
  }
  addresses_.vouch_for(std::move(in_use));
}

void Sharing::check_route(const program::RouteRecord& record) const {
  if (std::max(record.from, record.to) >= context_.topology.nodes.size()) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "the fabric has no such node");
  }
  const Route route = context_.topology.route(record.from, record.to);
  if (route.path == Route::Path::kNone) throw Failure(UMA_ERROR_NO_ROUTE, route.reason);
}

void Sharing::on_program_gone(Program& program) {
  addresses_.on_program_gone(program);
  watchers_.on_program_gone(program);
  const auto holder = holders_.extract(&program);
  if (holder.empty()) return;
  const Parting parting = program.is_leaving() ? Parting::kExited : Parting::kDied;
  for (const auto& [base, holding] : holder.mapped().holdings) {
    for (const auto& [pointer, reference] : holding.references) {
      references_.release(holding.layout, reference, parting, [] {});
    }
  }
}

void Sharing::on_node_lost(NodeId node, Epoch epoch) {
  allocations_.on_node_lost(node, epoch);
  watchers_.on_node_lost(node);
}

}  // namespace

std::unique_ptr<Service> make_sharing(const Context& context, Hbm& hbm, Leases& leases,
                                      Events& events) {
  return std::make_unique<Sharing>(context, hbm, leases, events);
}

}  // namespace uma::node
