#include "node/memory/capacity.h"

#include "net/messages/memory.h"
#include "net/messages/status.h"
#include "protocol/program/mapping_records.h"

namespace uma::node {
namespace {

class Capacity : public Service {
 public:
  Capacity(const Context& context, Hbm& hbm) : context_(context), hbm_(hbm) {
    context.manager.serve<messages::GetUsage>([this](const messages::GetUsage& request) {
      const Hbm::Usage& usage = hbm_.usage(request.device);
      return messages::Usage{usage.capacity_bytes, usage.used_bytes, usage.quota_bytes,
                             hbm_.free_bytes(request.device, request.channel)};
    });
    context.manager.serve<messages::ClosePool>([this](messages::ClosePool) {
      const uint64_t used = hbm_.usage(kPoolDevice).used_bytes;
      if (used == 0) hbm_.close(kPoolDevice);
      return used;
    });
  }

  bool serves(RecordKind kind) const override {
    return kind == program::kListPools || kind == program::kUsage;
  }

  bool on_record(Program& program, const RecordHeader& header, Bytes body) override {
    if (header.slot == program::kNoSlot) throw Failure(UMA_ERROR_PROTOCOL, "a call has no slot");
    if (header.kind == program::kListPools) {
      list_pools(program.completion(header));
    } else {
      ask_usage(body_as<PortId>(body), program.identity().channel, program.completion(header));
    }
    return true;
  }

  void report(messages::NodeReport& status) const override {
    for (unsigned gpu = 0; gpu < hbm_.gpus(); ++gpu) status.devices.push_back(describe(gpu));
    if (hbm_.has_device(kHostDevice)) status.host_memory = describe(kHostDevice);
    if (hbm_.has_device(kPoolDevice)) status.pool = describe(kPoolDevice);
  }

 private:
  messages::DeviceStatus describe(unsigned device) const {
    const Hbm::Usage& usage = hbm_.usage(device);
    const PortId port = PortId::of(context_.id, device);
    if (device != kPoolDevice) return {port, usage.capacity_bytes, usage.used_bytes};
    return {port, usage.capacity_bytes, usage.used_bytes, usage.quota_bytes,
            usage.by_channel.size()};
  }

  // From the manager, since this node may not have heard yet of a pool that an operator has.
  void list_pools(const Completion& completion) const {
    context_.manager.call(messages::ListPools{}, [completion](const auto& reply) {
      program::PoolSet pools{};
      for (const NodeId pool : reply.result) pools.has[pool % kMaxNodes] = 1;
      complete_with(completion, reply, bytes_of(pools));
    });
  }

  void ask_usage(PortId port, ChannelId channel, const Completion& completion) const {
    context_.require_route(port.node());
    context_.call_node(
        port.node(), messages::GetUsage{port.device(), channel}, [completion](const auto& reply) {
          const messages::Usage& usage = reply.result;
          complete_with(completion, reply,
                        bytes_of(program::UsageRecord{usage.capacity_bytes, usage.used_bytes,
                                                      usage.quota_bytes, usage.available_bytes}));
        });
  }

  const Context& context_;
  Hbm& hbm_;
};

}  // namespace

std::unique_ptr<Service> make_capacity(const Context& context, Hbm& hbm) {
  return std::make_unique<Capacity>(context, hbm);
}

}  // namespace uma::node
