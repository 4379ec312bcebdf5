#include "node/memory/sharing.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include "node/memory/allocations.h"
#include "node/memory/watchers.h"

namespace uma::node {
namespace {

using control::Json;
using control::Reply;
using program::Extent;

// Of one program, so that a loop of imports cannot use up the memory of a home.
constexpr size_t kMaxReferences = size_t{1} << 21;

class Sharing : public Service {
 public:
  Sharing(const Context& context, Hbm& hbm, Leases& leases, Events& events)
      : context_(context), hbm_(hbm), allocations_(context, hbm, leases), watchers_(context) {
    context.manager.serve("orphaned",
                          [this, &events](const Json& extent, const control::Respond& respond) {
                            tell_importers(events, extent);
                            respond(Json());
                          });
  }

  bool serves(RecordKind kind) const override {
    return kind >= RecordKind::kAllocate && kind <= RecordKind::kRoute;
  }
  bool on_record(Program& program, const RecordHeader& header, Bytes body) override;
  void on_program_gone(Program& program) override;
  void on_node_lost(NodeId node, Epoch epoch) override;
  void on_manager_joined() override;
  void report(Json& status) const override;

 private:
  // A program's references to one allocation, by the pointer that each was returned as.
  struct Holding {
    Extent extent;  // with the most rights that any of them gave
    std::multimap<VirtualAddress, Reference> references;
  };
  struct Holder {
    std::map<VirtualAddress, Holding> holdings;
    size_t references = 0;

    Holding* find(VirtualAddress address);
  };

  void allocate(Program& program, const program::AllocateRecord& record,
                const Completion& completion);
  void import(Program& program, const program::ImportRecord& record, const Completion& completion);
  void acquire(Program& program, NodeId home, const char* method, Json params,
               VirtualAddress pointer, const Completion& completion);
  void hold(const Extent& extent, VirtualAddress pointer, const Reference& reference,
            const Completion& completion);
  void deliver(const Extent& extent, const Completion& completion,
               const std::function<void()>& undo);
  void lookup(Program& program, const program::LookupRecord& record, const Completion& completion);
  void free(Program& program, VirtualAddress pointer, const Completion& completion);
  void release(NodeId home, const Reference& reference, const Completion& completion = {},
               bool abandoned = false);
  void tell_importers(Events& events, const Extent& extent) const;
  void reserve(uint64_t bytes, const Completion& completion) const;
  void check_route(const program::RouteRecord& record) const;

  const Context& context_;
  Hbm& hbm_;
  Allocations allocations_;
  Watchers watchers_;
  std::map<Program*, Holder> holders_;
  uint64_t next_reference_ = 0;
  std::vector<std::tuple<NodeId, Reference, bool>> unreleased_;  // for want of a manager
};

Sharing::Holding* Sharing::Holder::find(VirtualAddress address) {
  auto entry = holdings.upper_bound(address);
  if (entry == holdings.begin() || address >= (--entry)->second.extent.end()) return nullptr;
  return &entry->second;
}

bool Sharing::on_record(Program& program, const RecordHeader& header, Bytes body) {
  if (header.slot == program::kNoSlot) throw Failure(UMA_ERROR_PROTOCOL, "a call has no slot");
  const Completion completion = program.completion(header);
  switch (header.kind) {
    case RecordKind::kAllocate:
      allocate(program, body_as<program::AllocateRecord>(body), completion);
      break;
    case RecordKind::kFree:
      free(program, body_as<VirtualAddress>(body), completion);
      break;
    case RecordKind::kLookup:
      lookup(program, body_as<program::LookupRecord>(body), completion);
      break;
    case RecordKind::kImport:
      import(program, body_as<program::ImportRecord>(body), completion);
      break;
    case RecordKind::kReserve:
      reserve(body_as<uint64_t>(body), completion);
      break;
    default:
      check_route(body_as<program::RouteRecord>(body));
      completion.succeed();
  }
  return true;
}

void Sharing::allocate(Program& program, const program::AllocateRecord& record,
                       const Completion& completion) {
  if (record.bytes == 0 || (record.flags & ~(UMA_MANAGED | UMA_PRIVATE)) != 0) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the size is 0, or the flags are unknown");
  }
  acquire(program, record.port.node(), "allocate",
          {{"device", record.port.device()},
           {"bytes", record.bytes},
           {"flags", record.flags},
           {"base", record.base.value}},
          {}, completion);
}

void Sharing::import(Program& program, const program::ImportRecord& record,
                     const Completion& completion) {
  acquire(program, record.home, "import",
          {{"address", record.pointer.value},
           {"key", record.key},
           {"read_only", (record.flags & UMA_READ_ONLY) != 0}},
          record.pointer, completion);
}

// Asks the home for a reference. `pointer` is 0 for the allocation's base.
void Sharing::acquire(Program& program, NodeId home, const char* method, Json params,
                      VirtualAddress pointer, const Completion& completion) {
  context_.require_route(home);
  if (holders_[&program].references >= kMaxReferences) {
    throw Failure(UMA_ERROR_LIMIT, fmt::format("a process may hold {} references", kMaxReferences));
  }
  const Reference reference{context_.id, context_.epoch, next_reference_++};
  params["reference"] = reference;
  params["channel"] = program.identity().channel;
  context_.call_node(home, method, params, [=, this](const Reply& reply) {
    if (reply.ok() && completion.program() != nullptr) {
      const Extent extent = reply.result;
      return hold(extent, pointer.value != 0 ? pointer : extent.base, reference, completion);
    }
    // Without an answer, the home may have made the reference all the same.
    if (reply.ok() || reply.status == UMA_ERROR_NO_MANAGER || reply.status == UMA_ERROR_NODE_LOST) {
      release(home, reference);
    }
    completion.fail(reply.status, reply.sentence);
  });
}

void Sharing::hold(const Extent& extent, VirtualAddress pointer, const Reference& reference,
                   const Completion& completion) {
  Holder& holder = holders_[completion.program()];
  Holding& holding = holder.holdings[extent.base];
  if (holding.references.empty() || (extent.flags & UMA_READ_ONLY) == 0) holding.extent = extent;
  holding.references.emplace(pointer, reference);
  ++holder.references;
  deliver(holding.extent, completion, [this, pointer, completion] {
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

void Sharing::lookup(Program& program, const program::LookupRecord& record,
                     const Completion& completion) {
  if (const Holding* holding = holders_[&program].find(record.address)) {
    return deliver(holding->extent, completion, [] {});
  }
  watchers_.lookup(program, record,
                   [this, completion](const Extent& extent, const Failure* failure) {
                     if (failure != nullptr) return completion.fail(*failure);
                     if (completion.program() != nullptr) deliver(extent, completion, [] {});
                   });
}

void Sharing::free(Program& program, VirtualAddress pointer, const Completion& completion) {
  Holder& holder = holders_[&program];
  Holding* holding = holder.find(pointer);
  if (holding == nullptr) {
    return completion.fail(UMA_ERROR_NOT_OWNED,
                           "this process holds no reference to it: it was freed already, or came "
                           "from neither uma_alloc nor uma_import");
  }
  const Extent extent = holding->extent;
  const auto held = holding->references.extract(pointer);
  if (held.empty()) {
    return completion.fail(
        UMA_ERROR_INVALID_ARGUMENT,
        fmt::format("it points into the allocation at {:#x}", extent.base.value));
  }
  --holder.references;
  const auto finish = [=, this, reference = held.mapped()](uma_status) {
    release(extent.address.node(), reference, completion);
  };
  if (!holding->references.empty()) return finish(UMA_OK);
  holder.holdings.erase(extent.base);
  program.send_notice({program::Notice::kRevoke, extent}, {}, finish);
}

// The caller has let go whatever happens here, so this never fails for it.
void Sharing::release(NodeId home, const Reference& reference, const Completion& completion,
                      bool abandoned) {
  Json params = reference;
  params["abandoned"] = abandoned;
  context_.call_node(home, "release", params, [=, this](const Reply& reply) {
    if (reply.status == UMA_ERROR_NO_MANAGER) unreleased_.emplace_back(home, reference, abandoned);
    completion.succeed();
  });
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

void Sharing::reserve(uint64_t bytes, const Completion& completion) const {
  context_.manager.call("reserve", {{"bytes", bytes}}, [completion](const Reply& reply) {
    if (!reply.ok()) return completion.fail(reply.status, reply.sentence);
    completion.succeed(bytes_of(VirtualAddress{reply.result}));
  });
}

void Sharing::check_route(const program::RouteRecord& record) const {
  if (std::max(record.from, record.to) >= context_.topology.nodes.size()) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "the fabric has no such node");
  }
  const Reach reach = context_.topology.reach(record.from, record.to);
  if (reach.path == Reach::Path::kNone) throw Failure(UMA_ERROR_NO_ROUTE, reach.reason);
}

void Sharing::on_program_gone(Program& program) {
  watchers_.on_program_gone(program);
  const auto holder = holders_.extract(&program);
  if (holder.empty()) return;
  for (const auto& [base, holding] : holder.mapped().holdings) {
    for (const auto& [pointer, reference] : holding.references) {
      release(holding.extent.address.node(), reference, {}, true);
    }
  }
}

void Sharing::on_node_lost(NodeId node, Epoch epoch) {
  allocations_.on_node_lost(node, epoch);
  watchers_.on_node_lost(node);
}

void Sharing::on_manager_joined() {
  for (const auto& [home, reference, abandoned] : std::exchange(unreleased_, {})) {
    release(home, reference, {}, abandoned);
  }
}

void Sharing::report(Json& status) const {
  status["allocations"] = allocations_.count();
  Json& devices = status["devices"] = Json::array();
  for (unsigned gpu = 0; gpu < hbm_.gpus(); ++gpu) {
    const PortId port = PortId::of(context_.id, gpu);
    devices.push_back({{"port", port.value},
                       {"capacity_bytes", hbm_.usage(gpu).capacity_bytes},
                       {"used_bytes", hbm_.usage(gpu).used_bytes}});
  }
}

}  // namespace

std::unique_ptr<Service> make_sharing(const Context& context, Hbm& hbm, Leases& leases,
                                      Events& events) {
  return std::make_unique<Sharing>(context, hbm, leases, events);
}

}  // namespace uma::node
