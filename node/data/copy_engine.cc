#include "node/data/copy_engine.h"

#include "base/words.h"
#include "node/core/meter.h"

namespace uma::node {
namespace {

using program::CopyRecord;

struct Copy : std::enable_shared_from_this<Copy> {
  Copy(const Context& context, Outbox& outbox_in)
      : memory(context.memory), meter(context.meter), outbox(outbox_in) {}

  Activity activity() const {
    return record.kind == CopyRecord::kGet ? Activity::kGet : Activity::kPut;
  }

  // Once it has had to wait, it sends one packet a turn, so others get their share of the room.
  void advance(bool has_turn) {
    const NodeId node = record.remote.node();
    if (record.kind == CopyRecord::kPostedPut && posted->drops(queue, node)) return count_out();
    while (sent_bytes < record.bytes && !failure && completion.program() != nullptr) {
      if (!std::exchange(has_turn, false) && (must_queue || !outbox.has_room(paced_as, node))) {
        must_queue = true;
        outbox.wait_for_room(paced_as, node, [self = shared_from_this()] { self->advance(true); });
        return;
      }
      send_packet();
    }
    count_out();
  }

  void send_packet() {
    // Packets end at multiples of their size, so that no aligned word is split between two.
    const FabricAddress remote = record.remote + sent_bytes;
    const size_t bytes =
        std::min(record.bytes - sent_bytes, kMaxPayloadBytes - remote.value % kMaxPayloadBytes);
    const uint64_t offset = std::exchange(sent_bytes, sent_bytes + bytes);
    const bool is_get = record.kind == CopyRecord::kGet;
    const Operation operation{remote, record.remote_key, static_cast<uint32_t>(bytes),
                              is_get ? Opcode::kLoad : Opcode::kStore};
    const size_t padded = round_up(operation.carried_bytes(), 8);
    Request request(source, remote.port(), channel, sizeof operation + padded);
    std::memcpy(request.extend(sizeof operation), &operation, sizeof operation);
    if (is_get) {
      request.answer_bytes = operation.length;
    } else {
      const std::byte* data = open(offset, bytes, Access::kRead);
      if (data == nullptr) return;
      std::byte* payload = request.extend(padded);
      read_words(payload, data, bytes);
      std::memset(payload + bytes, 0, padded - bytes);
    }

    meter.add_bytes(activity(), local_port, is_get ? Meter::kReceived : Meter::kSent, remote.port(),
                    bytes);
    if (record.kind == CopyRecord::kPostedPut) return post(std::move(request));
    ++pending;
    outbox.send(paced_as, std::move(request),
                [self = shared_from_this(), offset](const Answer& answer) {
                  self->take_answer(offset, answer);
                });
  }

  // A packet that fails ends the copy, though its failure belongs to the next quiet.
  void post(Request request) {
    const NodeId node = record.remote.node();
    outbox.send(
        source, std::move(request),
        [self = shared_from_this(), landed = posted->add(queue, node)](const Answer& answer) {
          if (answer.status != UMA_OK) self->sent_bytes = self->record.bytes;
          landed(answer);
        });
  }

  void take_answer(uint64_t offset, const Answer& answer) {
    if (answer.status != UMA_OK) {
      if (!failure) failure.emplace(answer.status, answer.sentence);
    } else if (!answer.data.empty() && completion.program() != nullptr) {
      if (std::byte* data = open(offset, answer.data.size(), Access::kWrite)) {
        write_words(data, answer.data.data(), answer.data.size());
      }
    }
    count_out();
  }

  std::byte* open(uint64_t offset, size_t bytes, Access access) {
    std::byte* data = nullptr;
    const uma_status status =
        memory.open(channel, record.local + offset, record.local_key, bytes, access, data);
    if (status == UMA_OK) {
      meter.ledger().count(record.local_key, access, bytes);
      return data;
    }
    if (!failure)
      failure.emplace(status,
                      explain_refusal(status, source.node(), memory.ended_owner(record.local_key)));
    return nullptr;
  }

  void count_out() {
    if (--pending != 0) return;
    if (failure) {
      completion.fail(*failure);
    } else {
      completion.succeed();
      meter.end(timing);
    }
  }

  Memory& memory;
  Meter& meter;
  Outbox& outbox;
  PortId source;
  PortId paced_as;
  PortId local_port;  // of the memory, which need not be the program's GPU
  Timing timing;
  ChannelId channel{};
  program::QueueId queue = 0;
  CopyRecord record{};
  std::shared_ptr<Posted> posted;
  Completion completion;
  uint64_t sent_bytes = 0;
  size_t pending = 1;  // packets in flight, and one until all are sent
  bool must_queue = false;
  std::optional<Failure> failure;
};

}  // namespace

void start_copy(const Context& context, Outbox& outbox, const Origin& origin,
                const CopyRecord& record, std::shared_ptr<Posted> posted, Completion completion) {
  if (record.kind > CopyRecord::kPostedPut ||
      record.bytes > kMaxDeviceBytes - record.remote.offset().value) {
    throw Failure(UMA_ERROR_PROTOCOL, "a copy is malformed");
  }
  const auto copy = std::make_shared<Copy>(context, outbox);
  copy->source = origin.port;
  copy->paced_as = origin.paced_as;
  copy->channel = origin.channel;
  copy->queue = origin.queue;
  copy->record = record;
  copy->posted = std::move(posted);
  copy->completion = std::move(completion);
  copy->local_port = PortId::of(context.id, record.local.port().device());
  context.meter.count(copy->activity(), copy->local_port);
  copy->timing =
      context.meter.begin(copy->activity(), copy->local_port, record.remote.port(), record.bytes);
  copy->advance(false);
}

}  // namespace uma::node
