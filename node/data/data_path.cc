#include "node/data/data_path.h"

#include "net/messages/waits.h"
#include "node/core/meter.h"
#include "protocol/program/devices.h"

namespace uma::node {
namespace {

// More than a full ring can cost. A program that goes past it is no longer read.
constexpr size_t kMaxOverdraftBytes = 4 * kMiB;
// Programs that are gone, and whose failed writes are remembered.
constexpr size_t kMaxFailedDeparted = 64;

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

struct Counted {
  // Posted stores are many and small, so the meter gets theirs for a whole packet.
  uint64_t posted_bytes = 0;
  uint64_t answered_bytes = 0;
};

Counted count(Meter& meter, PortId source, Bytes operations, bool posted) {
  Counted counted;
  Reader reader(operations);
  Bytes carried;
  for (Operation operation{};
       reader.read(operation) && reader.take(round_up(operation.carried_bytes(), 8), carried);) {
    const Activity activity = activity_of(operation, posted);
    meter.count(activity, source);
    counted.answered_bytes += operation.answered_bytes();
    if (activity == Activity::kPostedStore) {
      counted.posted_bytes += operation.length;
    } else {
      meter.add_bytes(activity, source,
                      operation.opcode == Opcode::kLoad ? Meter::kReceived : Meter::kSent,
                      operation.address.port(), operation.length);
    }
  }
  return counted;
}

}  // namespace

DataPath::DataPath(const Context& context) : context_(context), outbox_(context), first_batch_{0} {
  for (const NodeSpec& node : context.topology.nodes)
    first_batch_.push_back(first_batch_.back() + kOtherDevices + node.gpus);
  batches_.resize(first_batch_.back());
}

Origin DataPath::origin_of(const Program& program, const RecordHeader& header) const {
  return {context_.gpu_of(header), program.identity().port, program.identity().channel,
          header.queue};
}

bool DataPath::on_record(Program& program, const RecordHeader& header, Bytes body) {
  const bool posted = header.slot == program::kNoSlot;
  const Origin origin = origin_of(program, header);
  if (header.kind == RecordKind::kOperations) {
    Operation first{};
    if (!Reader(body).read(first) || body.size() % 8 != 0 || body.size() > kMaxOperationBytes) {
      throw Failure(UMA_ERROR_PROTOCOL, "an operation is malformed");
    }
    if (posted) return post(program, origin, first.address.port(), body);
    flush();
    request(origin, first, body, program.completion(header));
    return true;
  }

  // A node's requests are applied in order, so sending what is open is all that a fence takes.
  flush();
  if (header.kind == RecordKind::kFence) {
    context_.meter.count(Activity::kFence, origin.port);
    program.completion(header).succeed();
  } else if (posted) {
    throw Failure(UMA_ERROR_PROTOCOL, "a quiet or a copy has no slot");
  } else if (header.kind != RecordKind::kCopy) {
    context_.meter.count(Activity::kQuiet, origin.port);
    sender_of(program).posted->quiet(origin.queue, body_as<program::QuietRecord>(body),
                                     program.completion(header));
  } else {
    start_copy(context_, outbox_, origin, body_as<program::CopyRecord>(body),
               sender_of(program).posted, program.completion(header));
  }
  return true;
}

void DataPath::on_program_gone(Program& program) {
  if (const auto sender = senders_.extract(&program)) {
    const std::shared_ptr<Posted>& posted = sender.mapped().posted;
    departed_.push_back({program.identity(), posted, posted->failures()});
  }
  forget_drained();
}

bool DataPath::is_draining() {
  forget_drained();
  return !departed_.empty();
}

void DataPath::forget_drained() {
  std::erase_if(departed_, [this](const Departed& departed) {
    if (!departed.posted.expired()) return false;
    if (!departed.failures->uncollected().empty()) failed_departed_.push_back(departed);
    if (failed_departed_.size() > kMaxFailedDeparted) failed_departed_.pop_front();
    return true;
  });
}

void DataPath::explain_waits(messages::NodeWaits& waits) const {
  const auto add = [&](const Identity& who, const WriteFailures& failures, bool is_alive) {
    for (const auto& [sentence, time, drops] : failures.uncollected()) {
      waits.lost_writes.push_back({{context_.id, job_label(who), who.rank, who.pid},
                                   sentence,
                                   to_seconds(Clock::now() - time),
                                   drops && is_alive});
    }
  };
  for (const auto& [program, sender] : senders_)
    add(program->identity(), *sender.posted->failures(), true);
  for (const Departed& departed : departed_) add(departed.identity, *departed.failures, false);
  for (const Departed& departed : failed_departed_)
    add(departed.identity, *departed.failures, false);
}

// A request with a slot never waits for room: the slots bound them, and a frozen peer must not hold
// up the program's other threads.
void DataPath::request(const Origin& origin, const Operation& first, Bytes operations,
                       const Completion& completion) {
  Request request(origin.port, first.address.port(), origin.channel, operations.size());
  std::memcpy(request.extend(operations.size()), operations.data(), operations.size());
  Meter& meter = context_.meter;
  const uint64_t answered = count(meter, origin.port, operations, false).answered_bytes;
  if (answered > kMaxPayloadBytes) throw Failure(UMA_ERROR_PROTOCOL, "a load is too long");
  request.answer_bytes = static_cast<uint32_t>(answered);
  const Timing timing =
      meter.begin(activity_of(first, false), origin.port, first.address.port(), first.length);
  outbox_.send(origin.paced_as, std::move(request),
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

bool DataPath::post(Program& program, const Origin& origin, PortId port, Bytes operations) {
  Batch& batch = batch_for(port);
  const bool continues =
      batch.request && batch.origin.queue == origin.queue && batch.origin.port == origin.port;
  std::byte* place = continues ? batch.request.extend(operations.size()) : nullptr;
  if (place == nullptr) {
    if (batch.request) send(batch);
    if (!admit(program, origin.paced_as, port.node())) return false;
    batching_ = &program;
    batch = {Request(origin.port, port, origin.channel, operations.size()), port, origin};
    open_.push_back(&batch);
    place = batch.request.extend(operations.size());
  }
  std::memcpy(place, operations.data(), operations.size());
  batch.data_bytes += count(context_.meter, origin.port, operations, true).posted_bytes;
  return true;
}

// Without room, the program is told to wait, and what it has already written is still taken.
bool DataPath::admit(Program& program, PortId source, NodeId destination) {
  auto& overdrafts = sender_of(program).overdrafts;
  if (const auto entry = overdrafts.find(destination); entry != overdrafts.end()) {
    if (entry->second < kMaxOverdraftBytes) return true;
    flush();
    return false;
  }
  if (outbox_.has_room(source, destination)) return true;
  overdrafts[destination] = 0;
  program.set_congested(destination, true);
  outbox_.wait_for_room(source, destination, [this, destination, weak = program.weak_from_this()] {
    if (const auto waiting = weak.lock()) {
      sender_of(*waiting).overdrafts.erase(destination);
      waiting->set_congested(destination, false);
      waiting->resume();
    }
  });
  return true;
}

void DataPath::send(Batch& batch) {
  Request request = std::exchange(batch.request, {});
  const NodeId destination = request.destination();
  const PortId source = batch.origin.port;
  context_.meter.add_bytes(Activity::kPostedStore, source, Meter::kSent, batch.port,
                           batch.data_bytes);
  Sender& sender = sender_of(*batching_);
  if (sender.posted->drops(batch.origin.queue, destination)) return;
  if (const auto entry = sender.overdrafts.find(destination); entry != sender.overdrafts.end()) {
    entry->second += request_cost(request.operation_bytes(), 0);
  }
  Requester::OnAnswer landed = sender.posted->add(batch.origin.queue, destination);
  if (const Timing timing =
          context_.meter.begin(Activity::kPostedStore, source, batch.port, batch.data_bytes)) {
    landed = [this, timing, landed = std::move(landed)](const Answer& answer) {
      landed(answer);
      if (answer.status == UMA_OK) context_.meter.end(timing);
    };
  }
  outbox_.send(batch.origin.paced_as, std::move(request), std::move(landed));
}

void DataPath::flush() {
  for (Batch* batch : open_) {
    if (batch->request) send(*batch);
  }
  open_.clear();
}

}  // namespace uma::node
