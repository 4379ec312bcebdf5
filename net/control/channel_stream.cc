#include "net/control/channel_stream.h"

#include <fmt/core.h>

#include "net/control/channel.h"

namespace uma::control {
namespace {

constexpr Lane kLane = 0;
constexpr size_t kPieceBytes = 64 * kKiB;

void check_size(size_t bytes) {
  if (bytes <= kMaxMessageBytes) return;
  throw Failure(UMA_ERROR_LIMIT, fmt::format("a control message is over the limit of {} MiB",
                                             kMaxMessageBytes / kMiB));
}

}  // namespace

// The JSON library has no limit on depth, and copies and prints by recursion.
void check_limits(std::string_view text) {
  check_size(text.size());
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{') {
      ++depth;
    }
    if (depth > kMaxDepth) {
      throw Failure(UMA_ERROR_LIMIT,
                    fmt::format("a control message nests more than {} deep", kMaxDepth));
    }
  }
}

bool MessageStream::enqueue(std::string text) {
  if (queued_bytes_ + text.size() > kMaxQueuedBytes) return false;
  queued_bytes_ += text.size();
  queue_.push_back(std::move(text));
  return true;
}

void MessageStream::pump(Link& link) {
  while (!queue_.empty()) {
    const std::string_view rest = std::string_view(queue_.front()).substr(front_sent_);
    const std::string_view piece = rest.substr(0, kPieceBytes);
    if (!link.can_send(kLane, 1 + piece.size())) return;
    const uint8_t more = piece.size() < rest.size() ? 1 : 0;
    Buffer packet = Buffer::with_capacity(1 + piece.size());
    packet.append(bytes_of(more));
    packet.append(bytes_in(piece));
    link.send(kLane, packet);
    queued_bytes_ -= piece.size();
    front_sent_ = more != 0 ? front_sent_ + piece.size() : 0;
    if (more == 0) queue_.pop_front();
  }
}

std::optional<std::string> MessageStream::receive(Link& link, Lane lane, Bytes packet) {
  link.release(lane, packet.size());
  check_size(partial_.size() + packet.size() - 1);
  partial_.append(text_in(packet.subspan(1)));
  if (packet[0] != std::byte{0}) return std::nullopt;
  check_limits(partial_);
  return std::exchange(partial_, {});
}

}  // namespace uma::control
