#include "protocol/link/send_window.h"

#include <algorithm>
#include <array>

namespace uma {
namespace {

// Copying a smaller packet costs less than giving it a frame of its own.
constexpr size_t kLargePacketBytes = 8 * kKiB;
constexpr size_t kMaxCopiedBytes = kMaxLinkPacketBytes;
constexpr size_t kGrowthFactor = 4;
constexpr size_t kFramesPerBatch = 16;

}  // namespace

// The frames of one call to the sink.
class SendWindow::Batch {
 public:
  void add(FrameHeader header, Frame& frame, bool with_crc) {
    auto& parts = parts_[count_];
    parts[1] = frame.records ? frame.records.bytes() : Bytes();
    parts[2] = frame.large ? bytes_of(frame.large_header) : Bytes();
    parts[3] = frame.large ? frame.large.bytes() : Bytes();
    frame.closed = true;
    if (with_crc) {
      if (!frame.crc) frame.crc = Crc32c().add(parts[1]).add(parts[2]).add(parts[3]);
      header.crc = frame_crc(*frame.crc, header);
    }
    headers_[count_] = header;
    parts[0] = bytes_of(headers_[count_]);
    messages_[count_] = parts;
    frames_[count_++] = &frame;
  }

  uint32_t count() const { return count_; }
  size_t send(media::Sink& sink) { return sink.send({messages_.data(), count_}); }
  Frame& frame(size_t index) { return *frames_[index]; }

 private:
  std::array<FrameHeader, kFramesPerBatch> headers_;
  std::array<std::array<Bytes, 4>, kFramesPerBatch> parts_;
  std::array<media::Message, kFramesPerBatch> messages_;
  std::array<Frame*, kFramesPerBatch> frames_;
  uint32_t count_ = 0;
};

SendWindow::Frame& SendWindow::frame_for(size_t bytes, bool is_packet) {
  retained_bytes_ += bytes;
  if (!frames_.empty()) {
    // Credit may pass a large packet, but another packet may not.
    Frame& last = frames_.back();
    if (!last.closed && !(is_packet && last.large) && last.size() + bytes <= kMaxFrameBodyBytes) {
      return last;
    }
  }
  return frames_.emplace_back();
}

void SendWindow::copy_in(RecordHeader header, Bytes packet) {
  const size_t bytes = sizeof header + packet.size();
  Buffer& records = frame_for(bytes, !packet.empty()).records;
  if (!records) {
    records = Buffer::with_capacity(bytes + sizeof(RecordHeader));
  } else if (records.room() < bytes) {
    const size_t generous = std::min(records.size() * kGrowthFactor, kMaxCopiedBytes);
    Buffer grown = Buffer::with_capacity(std::max(records.size() + bytes, generous));
    grown.append(records.bytes());
    records = std::move(grown);
  }
  records.append(bytes_of(header));
  records.append(packet);
}

void SendWindow::add_packet(Lane lane, Bytes packet) {
  if (packet.size() >= kLargePacketBytes) return add_packet(lane, Buffer::copy_of(packet));
  copy_in({lane, static_cast<uint32_t>(packet.size())}, packet);
}

void SendWindow::add_packet(Lane lane, const Buffer& packet) {
  const RecordHeader header{lane, static_cast<uint32_t>(packet.size())};
  if (packet.size() < kLargePacketBytes) return copy_in(header, packet.bytes());
  Frame& frame = frame_for(sizeof header + packet.size(), true);
  frame.large_header = header;
  frame.large = packet;
}

void SendWindow::add_credit(Lane lane, uint32_t bytes) {
  copy_in({lane, bytes | RecordHeader::kCredit}, {});
}

SendWindow::Sent SendWindow::transmit(media::Sink& sink, const FrameHeader& header,
                                      bool at_least_one) {
  Sent sent;
  FrameHeader next = header;
  const auto end = static_cast<uint32_t>(std::min<size_t>(frames_.size(), kWindowFrames));
  for (uint32_t index = any_lost_ ? 0 : sent_count_; index < end;) {
    Batch batch;
    for (; index < end && batch.count() < kFramesPerBatch; ++index) {
      if (index < sent_count_ && !frames_[index].lost) continue;
      next.serial = next_serial_ + batch.count();
      next.sequence = first_ + index;
      batch.add(next, frames_[index], with_crc_);
    }
    const size_t taken = batch.count() == 0 ? 0 : batch.send(sink);
    for (size_t i = 0; i < taken; ++i) {
      batch.frame(i).serial = next_serial_++;
      if (std::exchange(batch.frame(i).lost, false)) {
        ++sent.retransmits;
      } else {
        ++sent_count_;
      }
    }
    sent.frames += taken;
    if (taken < batch.count()) return sent;
  }
  any_lost_ = false;

  if (sent.frames == 0 && at_least_one) {
    next.serial = next_serial_;
    if (with_crc_) next.crc = frame_crc({}, next);
    sent.bare_header = sink.send_one(bytes_of(next));
    if (sent.bare_header) ++next_serial_;
  }
  return sent;
}

SendWindow::Progress SendWindow::acknowledge(const FrameHeader& header) {
  if (precedes(first_ + sent_count_, header.expected) || !precedes(header.echo, next_serial_)) {
    return Progress::kImpossible;
  }
  Progress progress = Progress::kNone;
  for (; sent_count_ > 0 && precedes(first_, header.expected); ++first_, --sent_count_) {
    retained_bytes_ -= frames_.front().size();
    frames_.pop_front();
    progress = Progress::kSome;
  }
  for (uint32_t index = 0; index < sent_count_; ++index) {
    Frame& frame = frames_[index];
    const uint32_t bit = first_ + index - header.expected;
    if (bit < kWindowFrames && (header.received >> bit & 1) != 0) frame.received = true;
    if (!frame.received && !frame.lost && !precedes(header.echo, frame.serial)) {
      frame.lost = any_lost_ = true;
      progress = Progress::kSome;
    }
  }
  return progress;
}

}  // namespace uma
