// A fake network and clock, which a seed determines. It stands in for every medium.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "base/random.h"
#include "net/media/medium.h"

namespace uma::sim {

// Each daemon has one of its own.
using Host = size_t;

class Network final : public Random {
 public:
  // That share of all frames is dropped, and as many are corrupted, repeated and delayed.
  Network(size_t hosts, uint64_t seed, double damage);
  ~Network() override;

  TimePoint now() const { return now_; }
  void advance_to(TimePoint time) { now_ = std::max(now_, time); }

  size_t pick(size_t choices) { return random_() % choices; }
  void fill(MutableBytes bytes) override;

  // What others dial to reach the host.
  static std::string name_of(Host host) { return "host-" + std::to_string(host); }
  std::shared_ptr<media::Medium> medium_of(Host host);

  // New frames that way vanish. A handshake and a close wait, as they would on TCP.
  void set_blocked(Host from, Host to, bool blocked);
  // Both ends see their connections close, and lose what was on its way.
  void reset(Host a, Host b);
  // While it is set, the host sends nothing: a process that is killed has no last words.
  void set_silent(Host host, bool silent) { hosts_[host].silent = silent; }

  // Nothing arrives at the host before this.
  TimePoint next_arrival(Host host) const { return hosts_[host].next_arrival; }
  // Hands the host what has arrived, and says whether there was any.
  bool deliver(Host host);

  // How many connections the host has accepted.
  size_t accepted(Host host) const { return hosts_[host].accepted; }
  // Of who sent a frame to whom and when, for all frames so far.
  uint64_t digest() const { return digest_; }

 private:
  struct Pipe;
  class Connection;
  class Listener;
  class Medium;

  struct HostState {
    std::list<std::shared_ptr<Pipe>> inbound;
    std::map<uint16_t, media::Listener::OnAccept> listeners;
    std::vector<char> blocked_from;
    TimePoint next_arrival = kNever;
    uint16_t last_port = 1024;
    size_t accepted = 0;
    bool silent = false;
  };

  bool chance(double share);
  void expect(Host host, TimePoint time);
  void transmit(Pipe& pipe, media::Message frame);
  TimePoint due(const Pipe& pipe) const;
  void accept(const std::shared_ptr<Pipe>& pipe);

  std::mt19937_64 random_;
  double damage_;
  std::vector<HostState> hosts_;
  TimePoint now_{1s};
  uint64_t digest_ = 0;
};

}  // namespace uma::sim
