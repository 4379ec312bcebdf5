#include "node/memory/capacity.h"

#include <nlohmann/json.hpp>

#include "protocol/program/mapping_records.h"

namespace uma::node {
namespace {

using control::Json;
using control::Reply;

class Capacity : public Service {
 public:
  Capacity(const Context& context, Hbm& hbm) : context_(context), hbm_(hbm) {
    context.manager.serve("usage", [this](const Json& params, const control::Respond& respond) {
      Json usage = describe(params.at("device"));
      usage["available_bytes"] = hbm_.free_bytes(params.at("device"), params.at("channel"));
      respond(usage);
    });
    // Answers with the bytes in use. If there are none, there never will be.
    context.manager.serve("pool.close", [this](const Json&, const control::Respond& respond) {
      const uint64_t used = hbm_.usage(kPoolDevice).used_bytes;
      if (used == 0) hbm_.close(kPoolDevice);
      respond(Json(used));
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

  void report(Json& status) const override {
    Json& devices = status["devices"] = Json::array();
    for (unsigned gpu = 0; gpu < hbm_.gpus(); ++gpu) devices.push_back(describe(gpu));
    if (hbm_.has_device(kHostDevice)) status["host_memory"] = describe(kHostDevice);
    if (hbm_.has_device(kPoolDevice)) status["pool"] = describe(kPoolDevice);
  }

 private:
  Json describe(unsigned device) const {
    const Hbm::Usage& usage = hbm_.usage(device);
    Json entry{{"port", PortId::of(context_.id, device).value},
               {"capacity_bytes", usage.capacity_bytes},
               {"used_bytes", usage.used_bytes}};
    if (device == kPoolDevice) {
      entry.update({{"quota_bytes", usage.quota_bytes}, {"channels", usage.by_channel.size()}});
    }
    return entry;
  }

  // From the manager, since this node may not have heard yet of a pool that an operator has.
  void list_pools(const Completion& completion) const {
    context_.manager.call("pools", Json::object(), [completion](const Reply& reply) {
      if (!reply.ok()) return completion.fail(reply.status, reply.sentence);
      program::PoolSet pools{};
      for (const Json& pool : reply.result) pools.has[pool.get<size_t>() % kMaxNodes] = 1;
      completion.succeed(bytes_of(pools));
    });
  }

  void ask_usage(PortId port, ChannelId channel, const Completion& completion) const {
    context_.require_route(port.node());
    context_.call_node(
        port.node(), "usage", {{"device", port.device()}, {"channel", channel}},
        [completion](const Reply& reply) {
          if (!reply.ok()) return completion.fail(reply.status, reply.sentence);
          const Json& usage = reply.result;
          completion.succeed(bytes_of(program::UsageRecord{
              usage.at("capacity_bytes"), usage.at("used_bytes"),
              usage.value("quota_bytes", uint64_t{0}), usage.at("available_bytes")}));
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
