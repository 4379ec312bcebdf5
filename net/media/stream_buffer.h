// Cuts a byte stream into messages, each of which follows its 32-bit length.
#pragma once

#include <optional>

#include "base/buffer.h"
#include "protocol/link/message.h"

namespace uma::media {

// It borrows a buffer from the pool only until its messages are whole. So idle connections cost
// nothing, and busy ones take turns with the one buffer that is in the cache.
class StreamBuffer {
 public:
  using Length = uint32_t;

  // Where to read to. Messages that next() returned are no longer valid.
  MutableBytes space() {
    if (!buffer_) {
      buffer_ = Buffer::with_capacity(kCapacityBytes);
      start_ = 0;
    } else if (start_ + sizeof(Length) + kMaxMessageBytes > kCapacityBytes) {
      const Bytes partial = unread();
      std::memmove(buffer_.data(), partial.data(), partial.size());
      buffer_.truncate(partial.size());
      start_ = 0;
    }
    return {buffer_.data() + buffer_.size(), buffer_.room()};
  }

  // Takes in what was read to space(). The result keeps those bytes alive.
  Buffer commit(size_t size) {
    buffer_.extend(size);
    return buffer_;
  }

  // The next whole message, if there is one and the stream is not corrupt().
  std::optional<Bytes> next() {
    if (!buffer_ || unread().empty()) {
      buffer_ = {};
      return std::nullopt;
    }
    Reader reader(unread());
    Length length = 0;
    Bytes message;
    if (!reader.read(length)) return std::nullopt;
    corrupt_ = length == 0 || length > kMaxMessageBytes;
    if (corrupt_ || !reader.take(length, message)) return std::nullopt;
    start_ += sizeof length + length;
    return message;
  }

  bool corrupt() const { return corrupt_; }

 private:
  static constexpr size_t kCapacityBytes = 512 * kKiB;

  Bytes unread() const { return buffer_.bytes().subspan(start_); }

  Buffer buffer_;
  size_t start_ = 0;
  bool corrupt_ = false;
};

}  // namespace uma::media
