#include "protocol/link/link.h"

#include <fmt/core.h>

#include "base/callbacks.h"
#include "protocol/link/credits.h"
#include "protocol/link/fault_injector.h"
#include "protocol/link/pulse.h"
#include "protocol/link/receive_window.h"
#include "protocol/link/seal.h"
#include "protocol/link/send_window.h"

namespace uma {

// The functions that return a bool call the owner, and return false if the link has since failed
// or been destroyed.
class Link::State {
 public:
  State(const LinkConfig& config, TimePoint now, std::function<void()> wants_flush)
      : protection(config.keys.protection),
        outgoing(!is_sealed(protection)),
        pulse(config.dead_after, now),
        injector(config.faults),
        deadline(pulse.deadline(false)),
        max_lanes_(config.max_lanes),
        wants_flush_(std::move(wants_flush)) {
    if (!is_sealed(protection)) return;
    sealer_.emplace(config.keys);
    unsealer_.emplace(config.keys);
  }

  void ask_for_flush() {
    if (!std::exchange(flush_asked_, true) && wants_flush_) wants_flush_();
  }

  bool full() {
    if (outgoing.retained_bytes() < kMaxRetainedBytes) return failure.has_value();
    room_awaited_ = true;
    return true;
  }

  template <class Packet>
  void send(Lane lane, const Packet& packet) {
    UMA_ASSERT(packet.size() > 0 && packet.size() <= kMaxLinkPacketBytes);
    if (failure) return;
    send_credits.spend(lane, packet.size());
    outgoing.add_packet(lane, packet);
    ++counters.packets_sent;
    counters.bytes_sent += packet.size();
    ask_for_flush();
  }

  void receive(Bytes message, TimePoint now) {
    if (failure) return;
    Buffer opened;
    if (unsealer_ && !unseal(message, opened)) return;
    Reader reader(opened ? opened.bytes() : message);
    FrameHeader header{};
    if (!reader.read(header) ||
        (!opened && header.crc != frame_crc(Crc32c().add(reader.rest()), header))) {
      ++counters.crc_errors;
      return;
    }
    ++counters.frames_received;
    pulse.heard(now);
    ask_for_flush();
    if ((header.flags & kGoodbye) != 0) {
      goodbye_said_ = true;
      const Failure reason = decode_reason(reader.rest(), "the peer closed the link: ");
      // The peer's timeout means that this end was silent, and must not pass for the reverse.
      const bool ours = reason.status() == UMA_ERROR_TIMEOUT;
      return fail(ours ? Failure(UMA_ERROR_NODE_LOST, reason.what()) : reason);
    }
    if (!take_in(header, reader.rest(), now)) return;
    if (room_awaited_ && outgoing.retained_bytes() < kMaxRetainedBytes) {
      room_awaited_ = false;
      handlers.call(&Handlers::on_writable);
    }
  }

  void flush(media::Sink& sink, TimePoint now) {
    pulse.forgive(deadline, now);
    if (pulse.dead(now)) {
      fail({UMA_ERROR_TIMEOUT,
            fmt::format("the peer has been silent for {:g} s", to_seconds(pulse.dead_after()))});
    }
    if (!goodbye_said_) transmit(sink, now);
    if (failure) {
      if (!std::exchange(goodbye_said_, true)) say_goodbye(sealed_into(sink));
      deadline = kNever;
    }
    flush_asked_ = false;
  }

  void fail(const Failure& reason) {
    if (failure) return;
    failure = reason;
    ask_for_flush();
  }

  const Protection protection;
  Callbacks<Handlers> handlers;
  SendWindow outgoing;
  SenderCredits send_credits;
  ReceiverCredits receive_credits;
  Pulse pulse;
  FaultInjector injector;
  LinkCounters counters;
  TimePoint deadline;
  std::optional<Failure> failure;

 private:
  bool violated(const std::string& what) {
    fail({UMA_ERROR_PROTOCOL, "the link protocol was broken: " + what});
    return false;
  }

  // What is refused here is as good as lost, and is no sign that the peer lives.
  bool unseal(Bytes envelope, Buffer& frame) {
    const Unsealer::Verdict verdict = unsealer_->open(envelope, frame);
    if (verdict == Unsealer::Verdict::kForged && ++counters.crc_errors >= Unsealer::kMaxForgeries) {
      fail({UMA_ERROR_LIMIT, "too many frames were forged or damaged; the link needs new keys"});
    }
    return verdict == Unsealer::Verdict::kOpened;
  }

  media::Sink& sealed_into(media::Sink& sink) {
    if (!sealer_) return sink;
    sealer_->begin(sink);
    return *sealer_;
  }

  bool take_in(const FrameHeader& header, Bytes body, TimePoint now) {
    const SendWindow::Progress progress = outgoing.acknowledge(header);
    if (progress == SendWindow::Progress::kImpossible) {
      return violated("a frame was acknowledged before it was sent");
    }
    if (progress == SendWindow::Progress::kSome) pulse.restart_wait(now);

    const ReceiveWindow::Arrival arrival = incoming_.arrive(header, body, now);
    if (arrival == ReceiveWindow::Arrival::kImpossible) {
      return violated("a frame lies beyond the window");
    }
    if (arrival == ReceiveWindow::Arrival::kNotNow) return true;
    if (!deliver(body)) return false;
    while (const Buffer early = incoming_.take_next()) {
      if (!deliver(early.bytes())) return false;
    }
    return true;
  }

  bool deliver(Bytes body) {
    for (Reader reader(body); !reader.empty();) {
      RecordHeader record{};
      Bytes packet;
      if (!reader.read(record)) return violated("a record is cut short");
      if ((record.size & RecordHeader::kCredit) != 0) {
        if (!deliver_credit(record.lane, record.size & ~RecordHeader::kCredit)) return false;
      } else if (record.size == 0 || record.size > kMaxLinkPacketBytes ||
                 !reader.take(record.size, packet)) {
        return violated("a packet has an impossible size");
      } else if (!deliver_packet(record.lane, packet)) {
        return false;
      }
    }
    return true;
  }

  bool deliver_credit(Lane lane, size_t bytes) {
    const SenderCredits::Refund refund = send_credits.refund(lane, bytes);
    if (refund == SenderCredits::Refund::kImpossible) {
      return violated(fmt::format("lane {} got back more credit than it spent", lane));
    }
    return refund == SenderCredits::Refund::kQuiet ||
           (handlers.call(&Handlers::on_credit, lane) && !failure);
  }

  bool deliver_packet(Lane lane, Bytes packet) {
    if (!receive_credits.admit(lane, packet.size())) {
      return violated(fmt::format("lane {} overran its credit", lane));
    }
    if (receive_credits.lanes() > max_lanes_) {
      return violated(fmt::format("more than {} lanes are in use", max_lanes_));
    }
    ++counters.packets_received;
    counters.bytes_received += packet.size();
    return handlers.call(&Handlers::on_packet, lane, packet) && !failure;
  }

  void transmit(media::Sink& sink, TimePoint now) {
    // Credit waits while the window is full, or a peer that never acknowledges could pile it up.
    if ((outgoing.has_unsent() || receive_credits.urgent()) && !outgoing.window_full()) {
      receive_credits.repay([&](Lane lane, uint32_t bytes) { outgoing.add_credit(lane, bytes); });
    }
    if (pulse.take_probe(now, outgoing.in_flight())) probe_owed_ = true;
    if (pulse.heartbeat_due(now) || incoming_.ack_at() <= now) frame_owed_ = true;

    const bool faulty = injector.active();
    if (faulty) injector.begin(sink, now);
    FrameHeader header = incoming_.acknowledgement();
    if (probe_owed_) header.flags = kProbe;
    // Faults come after sealing, as a network's do.
    const SendWindow::Sent sent = outgoing.transmit(sealed_into(faulty ? injector : sink), header,
                                                    frame_owed_ || probe_owed_);

    counters.frames_sent += sent.frames + (sent.bare_header ? 1 : 0);
    counters.retransmits += sent.retransmits;
    if (faulty || sent.retransmits > 0) pulse.saw_loss(now);
    if (sent.frames > 0) pulse.restart_wait(now);
    const bool any = sent.frames > 0 || sent.bare_header;
    // What is owed to a full sink waits for its room, not for the clock.
    if (any || frame_owed_) {
      incoming_.ack_sent();
      pulse.sent(now);
    }
    if (any) frame_owed_ = probe_owed_ = false;
    deadline =
        std::min({pulse.deadline(outgoing.in_flight()), incoming_.ack_at(), injector.deadline()});
  }

  void say_goodbye(media::Sink& sink) const {
    const std::string reason = encode_reason(*failure);
    FrameHeader header{.flags = kGoodbye};
    if (!sealer_) header.crc = frame_crc(Crc32c().add(bytes_in(reason)), header);
    sink.send_one(bytes_in(std::string(text_in(bytes_of(header))) + reason));
  }

  std::optional<Sealer> sealer_;
  std::optional<Unsealer> unsealer_;
  ReceiveWindow incoming_;
  size_t max_lanes_;
  std::function<void()> wants_flush_;
  bool flush_asked_ = false;
  bool room_awaited_ = false;
  bool frame_owed_ = false;
  bool probe_owed_ = false;
  bool goodbye_said_ = false;
};

Link::Link(const LinkConfig& config, TimePoint now, std::function<void()> wants_flush)
    : state_(std::make_unique<State>(config, now, std::move(wants_flush))) {}
Link::~Link() = default;

void Link::set_handlers(Handlers handlers) { state_->handlers.set(std::move(handlers)); }

bool Link::can_send(Lane lane, size_t bytes) {
  return state_->send_credits.has(lane, bytes) && !state_->full();
}

bool Link::full() { return state_->full(); }
void Link::send(Lane lane, const Buffer& packet) { state_->send(lane, packet); }
void Link::send(Lane lane, Bytes packet) { state_->send(lane, packet); }

void Link::release(Lane lane, size_t bytes) {
  state_->receive_credits.release(lane, bytes);
  if (state_->receive_credits.urgent()) state_->ask_for_flush();
}

void Link::set_faults(const LinkFaults& faults) { state_->injector.configure(faults); }

void Link::expect_loss(TimePoint now) { state_->pulse.saw_loss(now); }

void Link::set_dead_after(Duration silence) {
  state_->pulse.set_dead_after(silence);
  state_->ask_for_flush();
}

Protection Link::protection() const { return state_->protection; }
const LinkCounters& Link::counters() const { return state_->counters; }
size_t Link::retained_bytes() const { return state_->outgoing.retained_bytes(); }
void Link::receive(Bytes frame, TimePoint now) { state_->receive(frame, now); }
void Link::flush(media::Sink& sink, TimePoint now) { state_->flush(sink, now); }
TimePoint Link::deadline() const { return state_->deadline; }
void Link::close(const Failure& reason) { state_->fail(reason); }
const std::optional<Failure>& Link::failure() const { return state_->failure; }

}  // namespace uma
