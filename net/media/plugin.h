// What a medium that loads at run time implements. It moves messages and nothing else: the host
// finds the peer over TCP, swaps the two ends' addresses there, and runs the loop.
#pragma once

#include <optional>
#include <string_view>

#include "net/media/medium.h"
#include "net/media/sockets.h"

namespace uma::media {

// One end of a connection. Where it can fail, it throws a Failure; send() leaves that to receive().
class Pipe : public Sink {
 public:
  // What the other end gives to connect().
  virtual std::string address() const = 0;
  virtual void connect(std::string_view peer_address) = 0;

  // The next message, which lasts until the next call. It throws only after the last one.
  virtual std::optional<Bytes> receive() = 0;
  // Whether send() would take any message.
  virtual bool has_room() const = 0;
  // Asks to be woken by the next event. Returns false if receive() has something now.
  virtual bool arm() = 0;
  // Before a close: waits until what was sent has left, but not past the deadline.
  virtual void drain(TimePoint deadline) = 0;
};

// The device that pipes share. It outlives them.
class Driver {
 public:
  virtual ~Driver() = default;

  // `wake` asks the host to look at the pipe.
  virtual std::unique_ptr<Pipe> make_pipe(std::function<void()> wake) = 0;

  virtual int fd() const = 0;
  // fd() is readable. Returns true if it stays so until progress() and arm() have been called.
  virtual bool notified() = 0;
  // As for a Poller.
  virtual bool progress() { return false; }
  virtual bool arm() { return true; }
};

struct Plugin {
  // Throws a Failure that names the remedy, if the medium cannot be used here.
  void (*check)(const Config& config);
  // For connections whose TCP socket has the address `local`.
  std::unique_ptr<Driver> (*open)(const Config& config, const SocketAddress& local);
};

}  // namespace uma::media

// The one symbol of a plug-in. Its number changes with this file.
extern "C" UMA_API const uma::media::Plugin uma_medium_plugin_1;
