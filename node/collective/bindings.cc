// Binds memory to multicast objects, and stores to, reduces into and reads each copy.
#include "node/collective/bindings.h"

#include <fmt/core.h>

#include "base/words.h"
#include "node/core/meter.h"
#include "protocol/collective/replicator.h"

namespace uma::node {

using namespace collective;

namespace {

void write(const Request& request, const std::vector<MutableBytes>& runs, Bytes data) {
  for (const MutableBytes run : runs) {
    if (request.action == Action::kStore) {
      write_words(run.data(), data.data(), run.size());
    } else {
      reduce_atomically(request.reduction, run.data(), data.data(),
                        run.size() / request.reduction.element_bytes());
    }
    data = data.subspan(run.size());
  }
}

void read_runs(const std::vector<MutableBytes>& runs, std::byte* data) {
  for (const MutableBytes run : runs) {
    read_words(data, run.data(), run.size());
    data += run.size();
  }
}

void combine_copies(const Request& request, const std::vector<std::vector<MutableBytes>>& copies,
                    MutableBytes output) {
  if (copies.size() == 1) return read_runs(copies.front(), output.data());
  std::vector<Buffer> snapshots;
  std::vector<Operand> operands;
  snapshots.reserve(copies.size());
  operands.reserve(copies.size());
  for (const auto& runs : copies) {
    snapshots.push_back(Buffer::with_capacity(request.bytes));
    read_runs(runs, snapshots.back().data());
    operands.push_back({snapshots.back().data(), Form::kElements});
  }
  reduce(request.reduction, operands, request.bytes / request.reduction.element_bytes(),
         output.data(), Form::kCarried);
}

}  // namespace

Bindings::Bindings(const Context& context) : context_(context) {
  context.manager.serve<messages::BindToGroup>(std::bind_front(&Bindings::bind, this));
  context.manager.serve<messages::UnbindFromGroup>(std::bind_front(&Bindings::unbind, this));
  context.manager.listen<messages::GroupFreed>(
      [this](messages::GroupFreed freed) { groups_.erase(freed.id); });
}

// A node starts a stream each time it comes to hold the group. The last few are remembered, in case
// a slow plane delivers a packet of an earlier one.
ReplayWindow& Bindings::Group::window_of(NodeId requester, uint64_t stream) {
  constexpr size_t kRemembered = 4;
  auto& recent = streams[requester];
  for (auto& [id, window] : recent) {
    if (id == stream) return window;
  }
  if (recent.size() == kRemembered) recent.pop_back();
  return recent.emplace_front(stream, ReplayWindow()).second;
}

void Bindings::on_manager_joined() {
  for (const auto& [id, group] : groups_) {
    context_.manager.call(messages::FindGroup{id}, [this, id = id](const control::Outcome& reply) {
      if (reply.status == UMA_ERROR_STALE_HANDLE) groups_.erase(id);
    });
  }
}

void Bindings::bind(const messages::BindToGroup& request) {
  const ChannelId channel = request.channel;
  const uint64_t offset = request.offset;
  const Binding binding{request.bytes, request.address, request.key};
  std::byte* data = nullptr;
  // Only its ends are opened, since binding touches nothing.
  uma_status status = UMA_OK;
  for (const FabricAddress end : {binding.address, binding.address + binding.bytes}) {
    if (status != UMA_OK) break;
    status = context_.memory.open(channel, end, binding.key, 0, Access::kWrite, data);
  }
  if (status != UMA_OK) throw Failure(status, "the memory to bind is gone, or is not writable");

  Group& group = groups_[request.id];
  group.channel = channel;
  for (const PortId port : request.ports) {
    if (port.node() == context_.id) group.copies.try_emplace(port);
  }
  Copy& copy = group.copies[binding.address.port()];
  if (const auto after = copy.lower_bound(offset + binding.bytes); after != copy.begin()) {
    const auto& [start, other] = *std::prev(after);
    // The call may arrive twice.
    if (start == offset && other == binding) return;
    if (start + other.bytes > offset) {
      throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                    fmt::format("that device has memory bound at offset {} already", start));
    }
  }
  if (copy.size() >= kMaxPerDevice) {
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("a device has at most {} bindings in one object", kMaxPerDevice));
  }
  copy.emplace(offset, binding);
}

void Bindings::unbind(const messages::UnbindFromGroup& request) {
  const auto group = groups_.find(request.id);
  const PortId device = request.port;
  const uint64_t offset = request.offset;
  if (group == groups_.end() || !group->second.copies.contains(device) ||
      group->second.copies[device].erase(offset) == 0) {
    throw Failure(UMA_ERROR_NOT_MAPPED,
                  fmt::format("no binding of that device starts at offset {}", offset));
  }
}

uma_status Bindings::locate(const Group& group, const Copy& copy, uint64_t offset, uint64_t bytes,
                            Access access, Runs& runs) {
  while (bytes > 0) {
    const auto after = copy.upper_bound(offset);
    if (after == copy.begin()) return UMA_ERROR_NOT_MAPPED;
    const auto& [start, binding] = *std::prev(after);
    if (offset - start >= binding.bytes) return UMA_ERROR_NOT_MAPPED;
    const uint64_t length = std::min(bytes, binding.bytes - (offset - start));
    std::byte* data = nullptr;
    const uma_status status = context_.memory.open(
        group.channel, binding.address + (offset - start), binding.key, length, access, data);
    if (status == UMA_ERROR_POISONED || status == UMA_ERROR_OUT_OF_MEMORY) return status;
    if (status != UMA_OK) return UMA_ERROR_NOT_MAPPED;
    context_.meter.add_bytes(Activity::kMulticast, binding.address.port(),
                             access == Access::kRead ? Meter::kSent : Meter::kReceived, kSwitchPort,
                             length);
    context_.meter.ledger().count(binding.key, access, length);
    runs.emplace_back(data, length);
    offset += length;
    bytes -= length;
  }
  return UMA_OK;
}

uma_status Bindings::read(uint64_t id, ChannelId channel, PortId device, uint64_t offset,
                          MutableBytes data) {
  const auto group = groups_.find(id);
  if (group == groups_.end() || group->second.channel != channel) return UMA_ERROR_NOT_MAPPED;
  const auto copy = group->second.copies.find(device);
  if (copy == group->second.copies.end()) return UMA_ERROR_NOT_MAPPED;
  Runs runs;
  const uma_status status =
      locate(group->second, copy->second, offset, data.size(), Access::kRead, runs);
  if (status == UMA_OK) read_runs(runs, data.data());
  return status;
}

// The copies that hold the whole range. One that does not is named in the answer.
std::vector<Bindings::Runs> Bindings::locate_all(const Group* group, const Request& request,
                                                 Answer& answer) {
  const auto blame = [&](PortId device, uma_status status) {
    const bool skipped = request.skips_unbound != 0 && status == UMA_ERROR_NOT_MAPPED;
    if (skipped || answer.status != UMA_OK) return;
    answer.status = status;
    answer.culprit = device;
  };
  if (group == nullptr) {
    blame(PortId::of(context_.id, kSomeDevice), UMA_ERROR_NOT_MAPPED);
    return {};
  }
  const Access access = request.action == Action::kLoadReduce ? Access::kRead : Access::kWrite;
  std::vector<Runs> copies;
  for (const auto& [device, copy] : group->copies) {
    Runs runs;
    const uma_status status = locate(*group, copy, request.argument, request.bytes, access, runs);
    if (status == UMA_OK) {
      copies.push_back(std::move(runs));
    } else {
      blame(device, status);
    }
  }
  answer.value = copies.size();
  return copies;
}

// Empty if the request is out of turn.
Buffer Bindings::share_of(Group* group, NodeId requester, const Request& request, Bytes data) {
  const bool loads = request.action == Action::kLoadReduce;
  Answer share{.stream = request.stream, .sequence = request.sequence};
  if (group != nullptr) {
    const Answer* first_time =
        group->window_of(requester, request.stream).admit(request, [&](Answer& answer) {
          if (loads) return;
          for (const Runs& runs : locate_all(group, request, answer)) write(request, runs, data);
        });
    if (first_time == nullptr) return {};
    share = *first_time;
  }
  // A repeated load just reads again.
  std::vector<Runs> copies;
  if (loads || group == nullptr) copies = locate_all(group, request, share);
  share.message = Message::kShare;
  share.requester = requester;
  const size_t bytes = share_bytes(request, share.value);
  Buffer packet = start_packet(context_.id, kSwitchNode, bytes_of(share), bytes);
  if (bytes != 0) combine_copies(request, copies, packet.extend(bytes));
  return packet;
}

void Bindings::serve(Plane plane, NodeId requester, const Request& request, Bytes payload) {
  if (payload.size() < request.node_set_bytes) return;
  const Bytes data = payload.subspan(request.node_set_bytes);
  if (!request.is_well_formed(data.size())) return;
  const auto entry = groups_.find(request.object);
  const bool known = entry != groups_.end() && entry->second.channel == request.channel;
  const Buffer share = share_of(known ? &entry->second : nullptr, requester, request, data);
  if (share) context_.planes.send(plane, share);
}

}  // namespace uma::node
