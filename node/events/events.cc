// Turns what the node learns into events.
#include "node/events/events.h"

#include <fmt/core.h>

namespace uma::node {

using program::EventRecord;

Events::Events(const Context& context)
    : context_(context), members_changed_(context.loop, [this] { tell_of_returns(); }) {
  context.manager.listen<messages::Members>(
      [this](const messages::Members&) { members_changed_.schedule(); });
}

bool Events::on_record(Program& program, const RecordHeader& header, Bytes body) {
  const Completion done = program.completion(header);
  const auto listener = listeners_.find(&program);
  const bool listens = listener != listeners_.end();
  constexpr EventRecord kEnd{};
  if (header.kind == RecordKind::kListen) {
    if (body_as<uint64_t>(body) != 0) {
      listeners_.try_emplace(&program);
    } else if (listens) {
      listener->second.waiting.value_or(Completion()).succeed(bytes_of(kEnd));
      listeners_.erase(listener);
    }
    done.succeed();
  } else if (!listens) {
    done.succeed(bytes_of(kEnd));
  } else if (listener->second.waiting) {
    throw Failure(UMA_ERROR_PROTOCOL, "it asked for two events at once");
  } else {
    listener->second.waiting = done;
    deliver(listener->second);
  }
  return true;
}

void Events::deliver(Listener& listener) {
  if (!listener.waiting || listener.queue.empty()) return;
  std::exchange(listener.waiting, std::nullopt)->succeed(bytes_of(listener.queue.front()));
  listener.queue.pop_front();
}

void Events::tell(const Program& program, EventRecord event, const std::string& sentence) {
  const auto listener = listeners_.find(&program);
  if (listener == listeners_.end()) return;
  std::deque<EventRecord>& queue = listener->second.queue;
  if (queue.size() < kMaxQueued) {
    sentence.copy(event.sentence, sizeof event.sentence - 1);
    queue.push_back(event);
  } else if (queue.back().kind != UMA_FABRIC_OVERFLOW) {
    queue.push_back({.kind = UMA_FABRIC_OVERFLOW, .sentence = "events were dropped"});
  }
  deliver(listener->second);
}

void Events::tell_all(const EventRecord& event, const std::string& sentence) {
  for (const auto& [program, listener] : listeners_) tell(*program, event, sentence);
}

void Events::on_route_change(Plane plane, NodeId node) {
  if (node != context_.id) return;
  const bool up = context_.planes.up(plane);
  if (up ? !planes_up_.insert(plane).second : planes_up_.erase(plane) == 0) return;
  tell_all({.kind = up ? UMA_FABRIC_PLANE_UP : UMA_FABRIC_PLANE_DOWN,
            .plane = static_cast<int32_t>(plane)},
           fmt::format("the link of node {} to plane {} is {}", node, plane, up ? "up" : "down"));
}

void Events::on_node_lost(NodeId node, Epoch /*epoch*/) {
  lost_.insert(node);
  tell_all({.kind = UMA_FABRIC_NODE_LOST, .node = node}, context_.members[node].why);
}

void Events::tell_of_returns() {
  std::erase_if(lost_, [this](NodeId node) {
    if (context_.members[node].lost) return false;
    tell_all({.kind = UMA_FABRIC_NODE_JOINED, .node = node}, fmt::format("node {} is back", node));
    return true;
  });
}

}  // namespace uma::node
