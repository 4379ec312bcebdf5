#include "node/data/data_path.h"

#include "node/core/meter.h"
#include "node/data/copy_engine.h"
#include "protocol/program/devices.h"

namespace uma::node {
namespace {

// More than a full ring can cost. A program that goes past it is no longer read.
constexpr size_t kMaxOverdraftBytes = 4 * kMiB;

Activity activity_of(const Operation& operation, bool posted) {
  const bool is_word = operation.length <= kMaxWordBytes;
  switch (operation.opcode) {
    case Opcode::kLoad:
      return is_word ? Activity::kLoad : Activity::kGet;
    case Opcode::kAtomic:
      return Activity::kAtomic;
    case Opcode::kFill:
      return Activity::kFill;
    default:
      return posted ? Activity::kPostedStore : is_word ? Activity::kStore : Activity::kPut;
  }
}

// Returns the bytes of the posted stores, which are many and small, to be added for a whole packet.
uint64_t count(Meter& meter, PortId source, Bytes operations, bool posted) {
  uint64_t bytes = 0;
  Reader reader(operations);
  Bytes carried;
  for (Operation operation{};
       reader.read(operation) && reader.take(round_up(operation.carried_bytes(), 8), carried);) {
    const Activity activity = activity_of(operation, posted);
    meter.count(activity, source);
    if (activity == Activity::kPostedStore) {
      bytes += operation.length;
    } else {
      meter.add_bytes(activity, source,
                      operation.opcode == Opcode::kLoad ? Meter::kReceived : Meter::kSent,
                      operation.address.port(), operation.length);
    }
  }
  return bytes;
}

}  // namespace

DataPath::DataPath(const Context& context) : context_(context), outbox_(context), first_batch_{0} {
  for (const NodeSpec& node : context.topology.nodes)
    first_batch_.push_back(first_batch_.back() + kOtherDevices + node.gpus);
  batches_.resize(first_batch_.back());
}

bool DataPath::on_record(Program& program, const RecordHeader& header, Bytes body) {
  const bool posted = header.slot == program::kNoSlot;
  if (header.kind == RecordKind::kOperations) {
    Operation first{};
    if (!Reader(body).read(first) || body.size() % 8 != 0 || body.size() > kMaxOperationBytes ||
        first.answered_bytes() > kMaxPayloadBytes) {
      throw Failure(UMA_ERROR_PROTOCOL, "an operation is malformed");
    }
    if (posted) return post(program, first.address.port(), body);
    flush();
    request(program, first, body, program.completion(header));
    return true;
  }

  // A node's requests are applied in order, so sending what is open is all that a fence takes.
  flush();
  if (header.kind == RecordKind::kFence) {
    context_.meter.count(Activity::kFence, program.identity().port);
    program.completion(header).succeed();
  } else if (posted) {
    throw Failure(UMA_ERROR_PROTOCOL, "a quiet or a copy has no slot");
  } else if (header.kind != RecordKind::kCopy) {
    context_.meter.count(Activity::kQuiet, program.identity().port);
    senders_[&program].posted->quiet(program.completion(header), header.kind == RecordKind::kQuiet);
  } else {
    start_copy(context_, outbox_, program.identity(), body_as<program::CopyRecord>(body),
               senders_[&program].posted, program.completion(header));
  }
  return true;
}

// A request with a slot never waits for room: slots are few, and a frozen peer must not hold up the
// program's other threads.
void DataPath::request(Program& program, const Operation& first, Bytes operations,
                       const Completion& completion) {
  const Identity& identity = program.identity();
  Request request(identity.port, first.address.port(), identity.channel, operations.size());
  std::memcpy(request.extend(operations.size()), operations.data(), operations.size());
  request.answer_bytes = static_cast<uint32_t>(first.answered_bytes());
  Meter& meter = context_.meter;
  count(meter, identity.port, operations, false);
  const Timing timing =
      meter.begin(activity_of(first, false), identity.port, first.address.port(), first.length);
  outbox_.send(identity.port, std::move(request),
               [completion, &meter, timing](const Answer& answer) {
                 if (answer.status != UMA_OK)
                   return completion.fail(answer.status, answer.sentence);
                 completion.succeed(answer.data);
                 meter.end(timing);
               });
}

DataPath::Batch& DataPath::batch_for(PortId port) {
  const size_t node = port.node();
  const size_t index =
      port.device() >= kHostDevice ? port.device() - kHostDevice : kOtherDevices + port.device();
  if (node + 1 >= first_batch_.size() || port.device() >= kHostDevice + kOtherDevices ||
      first_batch_[node] + index >= first_batch_[node + 1]) {
    throw Failure(UMA_ERROR_PROTOCOL, "a posted write names a port that does not exist");
  }
  return batches_[first_batch_[node] + index];
}

bool DataPath::post(Program& program, PortId port, Bytes operations) {
  const Identity& identity = program.identity();
  Batch& batch = batch_for(port);
  std::byte* place = batch.request ? batch.request.extend(operations.size()) : nullptr;
  if (place == nullptr) {
    if (batch.request) send(batch);
    if (!admit(program, port.node())) return false;
    batching_ = &program;
    batch = {Request(identity.port, port, identity.channel, operations.size()), port};
    open_.push_back(&batch);
    place = batch.request.extend(operations.size());
  }
  std::memcpy(place, operations.data(), operations.size());
  batch.data_bytes += count(context_.meter, identity.port, operations, true);
  return true;
}

// Without room, the program is told to wait, and what it has already written is still taken.
bool DataPath::admit(Program& program, NodeId destination) {
  auto& overdrafts = senders_[&program].overdrafts;
  if (const auto entry = overdrafts.find(destination); entry != overdrafts.end()) {
    if (entry->second < kMaxOverdraftBytes) return true;
    flush();
    return false;
  }
  const PortId source = program.identity().port;
  if (outbox_.has_room(source, destination)) return true;
  overdrafts[destination] = 0;
  program.set_congested(destination, true);
  outbox_.wait_for_room(source, destination, [this, destination, weak = program.weak_from_this()] {
    if (const auto waiting = weak.lock()) {
      senders_[waiting.get()].overdrafts.erase(destination);
      waiting->set_congested(destination, false);
      waiting->resume();
    }
  });
  return true;
}

void DataPath::send(Batch& batch) {
  Request request = std::exchange(batch.request, {});
  const NodeId destination = request.destination();
  const PortId source = batching_->identity().port;
  context_.meter.add_bytes(Activity::kPostedStore, source, Meter::kSent, batch.port,
                           batch.data_bytes);
  Sender& sender = senders_[batching_];
  if (sender.posted->drops(destination)) return;
  if (const auto entry = sender.overdrafts.find(destination); entry != sender.overdrafts.end()) {
    entry->second += request_cost(request.operation_bytes(), 0);
  }
  Requester::OnAnswer landed = sender.posted->add(destination);
  if (const Timing timing =
          context_.meter.begin(Activity::kPostedStore, source, batch.port, batch.data_bytes)) {
    landed = [this, timing, landed = std::move(landed)](const Answer& answer) {
      landed(answer);
      if (answer.status == UMA_OK) context_.meter.end(timing);
    };
  }
  outbox_.send(source, std::move(request), std::move(landed));
}

void DataPath::flush() {
  for (Batch* batch : open_) {
    if (batch->request) send(*batch);
  }
  open_.clear();
}

}  // namespace uma::node
