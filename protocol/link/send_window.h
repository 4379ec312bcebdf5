// The sending half of retransmission: packs records into frames and keeps them until acknowledged.
#pragma once

#include <deque>

#include "protocol/link/frame.h"

namespace uma {

class SendWindow {
 public:
  explicit SendWindow(bool with_crc) : with_crc_(with_crc) {}

  void add_packet(Lane lane, Bytes packet);
  void add_packet(Lane lane, const Buffer& packet);
  void add_credit(Lane lane, uint32_t bytes);

  struct Sent {
    size_t frames = 0;  // with records
    size_t retransmits = 0;
    bool bare_header = false;
  };
  // Sends the lost frames and the new ones that fit the window, each with the flags and
  // acknowledgement of `header`. If there are none and `at_least_one`, sends a bare header.
  Sent transmit(media::Sink& sink, const FrameHeader& header, bool at_least_one);

  enum class Progress { kNone, kSome, kImpossible };
  // Takes in the peer's acknowledgement, and marks the frames that it shows to be lost.
  Progress acknowledge(const FrameHeader& header);

  size_t retained_bytes() const { return retained_bytes_; }
  bool in_flight() const { return sent_count_ > 0; }
  bool has_unsent() const { return sent_count_ < frames_.size(); }
  bool window_full() const { return frames_.size() > kWindowFrames; }

 private:
  struct Frame {
    size_t size() const {
      return (records ? records.size() : 0) + (large ? sizeof large_header + large.size() : 0);
    }

    Buffer records;  // copied, if any
    // One large packet may end the frame. It is not copied.
    RecordHeader large_header{};
    Buffer large;
    std::optional<Crc32c> crc;  // of the body, once it is needed
    uint32_t serial = 0;        // of its last transmission
    bool closed = false;        // the body is final
    bool lost = false;
    bool received = false;  // ahead of an earlier frame
  };
  class Batch;

  Frame& frame_for(size_t bytes, bool is_packet);
  void copy_in(RecordHeader header, Bytes packet);

  bool with_crc_;
  std::deque<Frame> frames_;  // from sequence number first_
  uint32_t first_ = kFirstNumber;
  uint32_t sent_count_ = 0;  // the frames that have been sent at least once come first
  uint32_t next_serial_ = kFirstNumber;
  size_t retained_bytes_ = 0;
  bool any_lost_ = false;
};

}  // namespace uma
