#include "compat/nccl/mailbox.h"

#include <uma/access.h>
#include <uma/recovery.h>

#include <bit>
#include <deque>
#include <map>
#include <string_view>

#include "base/bytes.h"
#include "compat/nccl/poller.h"

namespace uma::nccl {
namespace {

constexpr uint64_t kSlots = 8;
constexpr uint64_t kSlotsPerCredit = kSlots / 2;
constexpr size_t kLargestSlot = 64 * kKiB;  // the most that a put with a signal posts
constexpr size_t kAllSlotsBytes = 32 * kMiB;
constexpr size_t kControlBytes = 256;

// A slot's label has the low bits of its piece's number, above the bytes that the message has left.
constexpr int kSizeBits = 48;
constexpr uint64_t kSizeMask = (uint64_t{1} << kSizeBits) - 1;
uint64_t label_of(uint64_t piece) { return (piece + 1) << kSizeBits; }

uint64_t load(const uint64_t& word) {
  uint64_t value = 0;
  check(uma_load_acquire_u64(&word, &value));
  return value;
}

Error gone(int peer) {
  return {ncclRemoteError,
          "rank " + std::to_string(peer) + " has ended its communicator or its process"};
}

// It also tells a handle that is being overwritten from a whole one.
uint64_t seal_of(uint64_t occasion, const uma_handle& rendezvous) {
  return occasion ^ digest(bytes_of(rendezvous));
}

}  // namespace

uint64_t digest(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// In a mailbox, one for each peer, which alone writes it. The slots come after them all.
struct Mailbox::Control {
  uint64_t labels[kSlots];
  uint64_t credits;  // the pieces from this mailbox's rank that the peer has taken
  uint64_t invitation_seal;
  uma_handle invitation;
  uint64_t has_halted;  // only in the rank's own
};

struct Mailbox::Flow {
  std::deque<const Message*> messages;
  size_t done = 0;  // of the first
};

Mailbox::Mailbox(int gpu, int rank, int size)
    : rank_(rank),
      slot_bytes_(std::min(kLargestSlot, std::bit_floor(kAllSlotsBytes / kSlots / size))),
      peers_(size),
      memory_(allocate(gpu, size * (kControlBytes + kSlots * slot_bytes_))),
      presence_(allocate(gpu, 1)) {
  static_assert(sizeof(Control) <= kControlBytes);
}

void Mailbox::connect(std::span<const Address> addresses, uma_team team) {
  for (size_t peer = 0; peer < peers_.size(); ++peer) peers_[peer].address = addresses[peer];
  team_ = team;
}

Mailbox::Control& Mailbox::control(std::byte* mailbox, int peer) const {
  return *reinterpret_cast<Control*>(mailbox + peer * kControlBytes);
}

std::byte* Mailbox::slot(std::byte* mailbox, int sender, uint64_t piece) const {
  return mailbox + peers_.size() * kControlBytes + (sender * kSlots + piece % kSlots) * slot_bytes_;
}

std::byte* Mailbox::find_mailbox(int peer) {
  if (peer == rank_) return memory_.get();
  const std::lock_guard lock(importing_);
  Memory& memory = peers_[peer].memory;
  if (!memory) memory = import_memory(peers_[peer].address.mailbox);
  return memory.get();
}

std::byte* Mailbox::mailbox_of(int peer) {
  if (std::byte* mailbox = find_mailbox(peer)) return mailbox;
  throw gone(peer);
}

bool Mailbox::send_piece(const Message& message, size_t& done) {
  uint64_t& piece = peers_[message.peer].sent;
  if (piece - load(control(memory_.get(), message.peer).credits) >= kSlots) return false;
  std::byte* mailbox = mailbox_of(message.peer);
  const size_t left = message.bytes - done;
  const size_t bytes = std::min(left, slot_bytes_);
  check(uma_put_signal(slot(mailbox, rank_, piece), message.data + done, bytes,
                       &control(mailbox, rank_).labels[piece % kSlots],
                       label_of(piece) | (left & kSizeMask), UMA_SIGNAL_SET));
  ++piece;
  done += bytes;
  return true;
}

bool Mailbox::receive_piece(const Message& message, size_t& done) {
  uint64_t& piece = peers_[message.peer].received;
  const uint64_t label = load(control(memory_.get(), message.peer).labels[piece % kSlots]);
  if ((label & ~kSizeMask) != label_of(piece)) return false;
  const size_t left = message.bytes - done;
  if ((label & kSizeMask) != left) {
    throw Error{ncclInvalidUsage, "rank " + std::to_string(message.peer) + " sends " +
                                      std::to_string(label & kSizeMask) + " bytes to rank " +
                                      std::to_string(rank_) + ", which expects " +
                                      std::to_string(left)};
  }
  const size_t bytes = std::min(left, slot_bytes_);
  check(uma_copy(message.data + done, slot(memory_.get(), message.peer, piece), bytes));
  done += bytes;
  if (++piece % kSlotsPerCredit != 0) return true;
  // The sender may be done and gone. If it is gone too soon, the wait for its next piece says so.
  if (std::byte* mailbox = find_mailbox(message.peer)) {
    check(uma_fence_release());
    check(uma_fetch_add_u64(&control(mailbox, rank_).credits, kSlotsPerCredit, nullptr));
  }
  return true;
}

void Mailbox::exchange(std::span<const Message> messages, const std::function<void()>& check_halt) {
  std::map<std::pair<Message::Direction, int>, Flow> flows;
  for (const Message& message : messages)
    flows[{message.direction, message.peer}].messages.push_back(&message);
  const auto advance = [&](Flow& flow) {
    const Message& message = *flow.messages.front();
    const bool moved = message.direction == Message::kSend ? send_piece(message, flow.done)
                                                           : receive_piece(message, flow.done);
    if (flow.done == message.bytes) {
      flow.messages.pop_front();
      flow.done = 0;
    }
    return moved;
  };
  const auto move_all = [&] {
    std::optional<Error> trouble;
    for (Poller poller; !flows.empty();) {
      check_halt();
      bool moved = false;
      for (auto& [key, flow] : flows) moved |= advance(flow);
      std::erase_if(flows, [](const auto& entry) { return entry.second.messages.empty(); });
      if (moved) {
        poller.restart();
        trouble.reset();
        continue;
      }
      // What a peer sent before it went has landed, and has been looked for since.
      if (trouble) throw Error(*trouble);
      if (!poller.pause()) continue;
      const auto [direction, first] = flows.begin()->first;
      poller.say((direction == Message::kSend ? "in ncclSend to rank " : "in ncclRecv from rank ") +
                 std::to_string(first) + " of its communicator");
      std::vector<int> awaited;
      awaited.reserve(flows.size());
      for (const auto& [key, flow] : flows) awaited.push_back(key.second);
      trouble = attempt([&] { check_running(awaited); });
    }
  };
  const std::optional<Error> error = attempt(move_all);
  // Also after an error, or a failed write would be reported to the stream's next work.
  const uma_status landed = uma_quiet();
  if (error) throw Error(*error);
  check(landed);
}

void Mailbox::announce_halt() {
  uma_swap_u64(&control(memory_.get(), rank_).has_halted, 1, nullptr);
}

// A rank that goes or halts breaks the team first. One that is not awaited may do so freely.
void Mailbox::check_present(std::span<const int> peers) {
  if (uma_team_check(team_) == UMA_OK) return;
  for (const int peer : peers) {
    if (!still_exists(peers_[peer].address.presence)) throw gone(peer);
  }
}

void Mailbox::check_running(std::span<const int> peers) {
  if (uma_team_check(team_) == UMA_OK) return;
  check_present(peers);
  for (const int peer : peers) {
    if (load(control(mailbox_of(peer), peer).has_halted) == 0) continue;
    throw Error{ncclRemoteError,
                "the communicator has failed or was aborted at rank " + std::to_string(peer)};
  }
}

void Mailbox::invite(int peer, uint64_t occasion, const uma_handle& rendezvous) {
  Control& theirs = control(mailbox_of(peer), rank_);
  check(uma_put_signal(&theirs.invitation, &rendezvous, sizeof rendezvous, &theirs.invitation_seal,
                       seal_of(occasion, rendezvous), UMA_SIGNAL_SET));
  check(uma_quiet());
}

uma_handle Mailbox::await_invitation(int peer, uint64_t occasion, const Watch& watch) {
  const Control& own = control(memory_.get(), peer);
  for (Poller poller;;) {
    const uint64_t seal = load(own.invitation_seal);
    uma_handle rendezvous{};
    check(uma_copy(&rendezvous, &own.invitation, sizeof rendezvous));
    if (seal == seal_of(occasion, rendezvous)) return rendezvous;
    watch.always();
    if (!poller.pause()) continue;
    poller.say("in NCCL for rank " + std::to_string(peer) + " to split or shrink its communicator");
    watch.seldom();
  }
}

}  // namespace uma::nccl
