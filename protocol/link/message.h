// What every medium carries: whole messages, each gathered from parts.
#pragma once

#include <string_view>

#include "base/buffer.h"

namespace uma {

inline Bytes bytes_in(std::string_view text) { return bytes_at(text.data(), text.size()); }
inline std::string_view text_in(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace uma

namespace uma::media {

inline constexpr size_t kMaxMessageBytes = 66 * kKiB;
inline constexpr size_t kMaxMessageParts = 64;

// From 1 to kMaxMessageBytes bytes in all.
using Message = std::span<const Bytes>;

inline size_t size_of(Message message) {
  size_t size = 0;
  for (const Bytes part : message) size += part.size();
  return size;
}

inline void gather(Message message, std::byte* destination) {
  for (const Bytes part : message) {
    if (!part.empty()) std::memcpy(destination, part.data(), part.size());
    destination += part.size();
  }
}

inline Buffer flatten(Message message) {
  const size_t size = size_of(message);
  Buffer copy = Buffer::with_capacity(size);
  gather(message, copy.extend(size).data());
  return copy;
}

class Sink {
 public:
  virtual ~Sink() = default;

  // Takes the first messages, as many as there is room for, and returns their number. It keeps no
  // pointer to them, never blocks and never calls back.
  virtual size_t send(std::span<const Message> messages) = 0;

  bool send_one(Bytes bytes) {
    const Message message{&bytes, 1};
    return send({&message, 1}) == 1;
  }
};

}  // namespace uma::media
