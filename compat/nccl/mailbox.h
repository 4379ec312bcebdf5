// What one rank says to another without the team: messages, and invitations to a new communicator.
//
// A rank's mailbox is in its GPU's memory, and has a ring of slots for each sender. Everyone writes
// to peers and polls only their own memory.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "compat/nccl/rendezvous.h"

namespace uma::nccl {

struct Message {
  enum Direction { kSend, kReceive };

  Direction direction;
  int peer;
  std::byte* data;
  size_t bytes;  // never 0
};

// The same at every rank.
uint64_t digest(std::span<const std::byte> bytes);

class Mailbox {
 public:
  struct Address {
    uma_handle mailbox;
    // Peers never keep a reference to this, so it goes with the rank, even if that is killed.
    uma_handle presence;
  };

  Mailbox(int gpu, int rank, int size);

  Address address() const { return {handle_of(memory_), handle_of(presence_)}; }
  void connect(std::span<const Address> addresses, uma_team team);

  // Moves all of them at once. Those with one peer and direction keep their order.
  void exchange(std::span<const Message> messages, const std::function<void()>& check_halt);
  // Tells peers that wait for this rank's messages that none will come.
  void announce_halt();

  // `occasion` names one meeting. An invitation replaces the one before, which a peer has either
  // taken or no longer needs, since that meeting has failed.
  void invite(int peer, uint64_t occasion, const uma_handle& rendezvous);
  uma_handle await_invitation(int peer, uint64_t occasion, const Watch& watch);
  // Throws if one of them has ended its communicator or its process, or has lost its node.
  void check_present(std::span<const int> peers);

 private:
  struct Control;
  struct Flow;

  struct Peer {
    Address address;
    Memory memory;  // imported at first use
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  Control& control(std::byte* mailbox, int peer) const;
  std::byte* slot(std::byte* mailbox, int sender, uint64_t piece) const;
  std::byte* find_mailbox(int peer);  // null if the peer has gone
  std::byte* mailbox_of(int peer);
  bool send_piece(const Message& message, size_t& done);
  bool receive_piece(const Message& message, size_t& done);
  void check_running(std::span<const int> peers);

  int rank_;
  size_t slot_bytes_;
  std::vector<Peer> peers_;
  Memory memory_;
  Memory presence_;
  uma_team team_ = UMA_NO_TEAM;
  std::mutex importing_;
};

}  // namespace uma::nccl
