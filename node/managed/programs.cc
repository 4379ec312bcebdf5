#include "node/managed/programs.h"

#include "base/log/log.h"

namespace uma::node::managed {
namespace {

using namespace coherence;

constexpr size_t kMaxOpenedPerProgram = size_t{1} << 20;
// Of one allocation in one program. libuma needs one for each of its two keys.
constexpr ptrdiff_t kMaxViews = 16;

}  // namespace

void Programs::on_record(Program& program, const RecordHeader& header, Bytes body) {
  if (header.slot == program::kNoSlot) throw Failure(UMA_ERROR_PROTOCOL, "a call has no slot");
  const auto call = std::make_shared<PendingCall>(
      PendingCall{header.kind, program.completion(header), parts_.context.loop.now()});
  if (header.kind == kDrainRecord) {
    const auto record = body_as<DrainRecord>(body);
    call->peer = record.pool.node();
    require_up(call->peer);
    calls_.insert(call);
    const uint16_t flags = record.resume != 0 ? kResume : 0;
    return parts_.exchange.call(call->peer, {.kind = Kind::kDrain, .flags = flags},
                                finishing(call));
  }

  Reader reader(body);
  if (!reader.read(call->range)) throw Failure(UMA_ERROR_PROTOCOL, "a record has the wrong size");
  call->rest = Buffer::copy_of(reader.rest());
  call->peer = call->range.address.node();
  parts_.require_answers(call->peer);
  calls_.insert(call);
  const auto& opened = attached_[&program].opened;
  const auto entry = opened.find({call->range.base, call->range.address, call->range.key});
  if (entry != opened.end() && entry->second->ready) return serve(call, *entry->second);
  open(program, call);
}

void Programs::require_up(NodeId node) const {
  parts_.require_answers(node);
  const Member& member = parts_.context.members[node];
  if (member.lost) throw Failure(UMA_ERROR_NODE_LOST, member.why);
  if (member.epoch == Epoch::kNone) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("node {} is not up", node));
  }
}

void Programs::open(Program& program, const PendingCallPointer& call) {
  const Identity& identity = program.identity();
  sites_.open(parts_.fabric.site_of(identity.port),
              {call->range.address, call->range.key, identity.channel},
              [this, call](const std::shared_ptr<Replica>& replica, const ReceivedMessage& answer) {
                if (!replica || call->completion.program() == nullptr) return finish(call, answer);
                try {
                  on_opened(call, replica, answer.message.has(kWritable));
                } catch (const Failure& failure) {
                  finish(call, refusal_of(failure));
                }
              });
}

// Threads that race to open it each send the file, which the program takes only once.
void Programs::on_opened(const PendingCallPointer& call, const std::shared_ptr<Replica>& replica,
                         bool writable) {
  Program& program = *call->completion.program();
  Attached& attached = attached_[&program];
  if (!attached.client) attached.client = std::make_shared<Client>(program);
  const Key key{call->range.base, call->range.address, call->range.key};
  if (!attached.opened.contains(key)) {
    const auto [first, last] = users_.equal_range(replica.get());
    const auto is_own = [&](const auto& user) { return user.second.first == &program; };
    if (std::count_if(first, last, is_own) >= kMaxViews) {
      throw Failure(UMA_ERROR_LIMIT, "the process uses this managed memory at too many addresses");
    }
    if (attached.opened.size() >= kMaxOpenedPerProgram) {
      throw Failure(UMA_ERROR_LIMIT,
                    fmt::format("a process may use {} managed allocations", kMaxOpenedPerProgram));
    }
    attached.opened.emplace(key,
                            std::make_shared<Faults>(parts_, replica, attached.client, call->range,
                                                     program.identity().port, writable));
    users_.emplace(replica.get(), std::pair(&program, key));
  }
  const std::shared_ptr<Faults> faults = attached.opened.at(key);
  attached.client->notify(
      {kFileNotice, {.bytes = faults->file()}}, duplicate(replica->range().file().fd.get()),
      [this, call, faults](uma_status status) {
        if (status != UMA_OK) {
          return finish(call, refusal_of(Failure(status, "this process has no descriptor left")));
        }
        faults->ready = true;
        serve(call, *faults);
      });
}

void Programs::serve(const PendingCallPointer& call, Faults& faults) try {
  Replica& replica = faults.replica();
  if (replica.ended()) throw Failure(*replica.ended());
  const Program* program = call->completion.program();
  if (program == nullptr || !calls_.contains(call)) return finish(call, {});
  const Identity& identity = program->identity();
  const RangeRecord& range = call->range;
  const uint64_t bytes = replica.description().bytes;
  if (range.offset >= bytes || range.bytes == 0 || range.bytes > bytes - range.offset) {
    throw Failure(UMA_ERROR_OUT_OF_BOUNDS, "it is out of bounds of its allocation");
  }
  const bool writes = (range.flags & RangeRecord::kWrites) != 0;
  if (writes && !faults.writable()) throw Failure(UMA_ERROR_ACCESS_DENIED, "it is read-only");
  call->replica = &replica;
  Message message{.device = identity.port, .block = block_of(range.offset)};
  message.count = block_of(range.offset + range.bytes - 1) + 1 - message.block;

  if (call->kind == kFaultRecord) {
    ++faults_;
    faults.serve(message.block, writes, (range.flags & RangeRecord::kInsists) != 0,
                 finishing(call));
  } else if (call->kind == kAccessRecord) {
    access(call, faults, identity.port);
  } else if (call->kind == kPrefetchRecord) {
    message.kind = Kind::kPrefetch;
    message.device = body_as<PortId>(call->rest.bytes());
    require_up(message.device.node());
    call->peer = message.device.node();
    parts_.exchange.call(call->peer, message, finishing(call),
                         bytes_of(Credentials{range.address, range.key, identity.channel}));
  } else if (call->kind == kAdviseRecord) {
    const auto counsel = body_as<Counsel>(call->rest.bytes());
    if (counsel.set != 0 && counsel.what != Counsel::kReadMostly) require_up(counsel.device.node());
    message.kind = Kind::kAdvise;
    replica.holder().ask(message, finishing(call), bytes_of(counsel));
  } else {
    message.kind = Kind::kLocate;
    replica.holder().ask(message, finishing(call));
  }
} catch (const Failure& failure) {
  finish(call, refusal_of(failure));
}

void Programs::access(const PendingCallPointer& call, Faults& faults, PortId device) {
  const BlockIndex block = block_of(call->range.offset);
  Operation operation{};
  if (!is_one_operation(call->rest.bytes(), faults.replica().description(), block, operation) ||
      operation.answered_bytes() > kMaxAccessBytes ||
      (operation.opcode != Opcode::kLoad && (call->range.flags & RangeRecord::kWrites) == 0)) {
    throw Failure(UMA_ERROR_PROTOCOL, "an operation is malformed");
  }
  faults.replica().holder().access(
      block, device, call->rest.bytes(), [this, call](const ReceivedMessage& answer) {
        if (!answer.ok()) return finish(call, answer);
        const AccessResult result = answer.message.right != Right::kNone ? AccessResult::kHere
                                    : answer.message.has(kRemote)        ? AccessResult::kStays
                                                                         : AccessResult::kMoves;
        Buffer body = Buffer::with_capacity(sizeof result + answer.body.size());
        body.append(bytes_of(result));
        body.append(answer.body);
        finish(call, {.body = body.bytes()});
      });
}

Replica::Done Programs::finishing(PendingCallPointer call) {
  return [this, call = std::move(call)](const ReceivedMessage& answer) { finish(call, answer); };
}

void Programs::finish(const PendingCallPointer& call, const ReceivedMessage& answer) {
  if (calls_.erase(call) == 0) return;
  if (answer.ok() && answer.body.size() <= program::kStagingBytes) {
    return call->completion.succeed(answer.body);
  }
  const Member& member = parts_.context.members[call->peer];
  const bool peer_lost = answer.status() == UMA_ERROR_NODE_LOST && member.lost;
  call->completion.fail(answer.ok() ? UMA_ERROR_PROTOCOL : answer.status(),
                        peer_lost ? member.why : answer.sentence());
}

void Programs::on_program_gone(Program& program) {
  const auto attached = attached_.extract(&program);
  if (attached.empty()) return;
  for (const auto& [key, faults] : attached.mapped().opened) {
    auto user = users_.lower_bound(&faults->replica());
    while (user->second != std::pair(&program, key)) ++user;
    users_.erase(user);
    faults->close();
  }
}

void Programs::on_ended(const Replica& replica) {
  while (const auto user = users_.extract(&replica)) {
    const auto& [program, key] = user.mapped();
    attached_.at(program).opened.extract(key).mapped()->close();
  }
}

// An access cannot be sent again, so only a fault hears that it is merely late.
void Programs::on_waiting(const Replica& replica, const ReceivedMessage& incoming) {
  const bool late = incoming.status() == UMA_ERROR_NOT_READY;
  if (late) log::warning("a managed block has been awaited for long: {}", incoming.sentence());
  for (const PendingCallPointer& call : std::set(calls_)) {
    const RangeRecord& range = call->range;
    if (call->replica != &replica || incoming.message.block < block_of(range.offset) ||
        incoming.message.block > block_of(range.offset + range.bytes - 1)) {
      continue;
    }
    const bool can_repeat =
        call->kind == kFaultRecord && (call->range.flags & RangeRecord::kPatient) == 0;
    if (!incoming.ok() && (!late || can_repeat)) finish(call, incoming);
  }
}

bool Programs::check_delays() {
  const TimePoint now = parts_.context.loop.now();
  for (const PendingCallPointer& call : std::set(calls_)) {
    try {
      const NodeId home = call->kind == kDrainRecord ? call->peer : call->range.address.node();
      parts_.watch({call->peer, home}, call->probed);
    } catch (const Failure& failure) {
      finish(call, refusal_of(failure));
    }
  }
  bool waits = !calls_.empty();
  const Duration patience = parts_.context.topology.peer_timeout;
  for (auto& [program, attached] : attached_) {
    const TimePoint since = attached.client ? attached.client->late_since() : kNever;
    const bool late = since != kNever && now - since >= patience;
    if (late && !attached.named) {
      log::warning("{} has not given up managed memory for {:g} s, and may be stopped",
                   program->name(), to_seconds(patience));
    }
    attached.named = late;
    waits = waits || (since != kNever && !late);
  }
  return waits;
}

}  // namespace uma::node::managed
