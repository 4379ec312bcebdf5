// Stands in for one island's listener on another, and records and tampers with what passes.
#pragma once

#include <list>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/link/relay/islands.h"

namespace uma::test {

// It knows the tcp medium's lengths, and no key.
class Relay {
 public:
  enum Direction { kToListener, kToDialer };
  enum Trick { kFlip, kShorten, kRemove, kReplay, kReflect, kSever };
  // Each has its length in front.
  using Messages = std::vector<std::string>;

  // It leaves the caller on `dialers`.
  Relay(const Island& listeners, const Island& dialers, uint16_t port);
  ~Relay();

  // From now on, plays these in turn on about one in `one_in` of the messages after a handshake.
  void tamper(const std::vector<Trick>& tricks, unsigned one_in);
  size_t tricks_played();

  // Connections are numbered as they came.
  size_t connections();
  Messages recorded(size_t connection, Direction direction);
  bool has_seen(const std::string& bytes);
  void inject(size_t connection, Direction direction, const Messages& messages);
  // Sends them on a new connection, and returns all that comes back until it ends.
  std::string impersonate(const Messages& messages) const;

 private:
  struct Passage {
    Fd towards[2];  // by Direction
    Messages recorded[2];
    std::mutex writing[2];
  };

  void accept_all();
  void carry(Passage& passage, Direction direction);
  // False if the connection is to end after the message.
  bool record_and_tamper(Passage& passage, Direction direction, std::string& message);
  Passage& passage_at(size_t connection);

  uint16_t port_;
  Fd listener_;
  std::thread acceptor_;
  std::vector<std::thread> carriers_;  // the acceptor's, until it ends

  std::mutex mutex_;  // for the rest, and the recordings
  std::list<Passage> passages_;
  std::vector<Trick> tricks_;
  unsigned one_in_ = 1;
  size_t played_ = 0;
  std::mt19937 random_{1};
};

}  // namespace uma::test
