// media_echo MEDIUM ADDRESS: a peer in another process, which sends every message back.
#include <cstdio>
#include <deque>
#include <list>

#include "base/buffer.h"
#include "net/media/medium.h"

namespace {

using namespace uma;

struct Peer {
  void pump() {
    while (!waiting.empty() && connection->send_one(waiting.front().bytes())) waiting.pop_front();
  }

  std::unique_ptr<media::Connection> connection;
  std::deque<Buffer> waiting;
};

void serve(const char* medium, const char* address) {
  Loop loop;
  std::list<Peer> peers;
  const auto accept = [&](std::unique_ptr<media::Connection> connection) {
    const auto peer = peers.insert(peers.end(), {std::move(connection)});
    peer->connection->set_handlers({
        .on_message =
            [peer](Bytes message) {
              peer->waiting.push_back(Buffer::copy_of(message));
              peer->pump();
            },
        .on_writable = [peer] { peer->pump(); },
        .on_close = [&peers, peer](const Failure&) { peers.erase(peer); },
    });
  };
  const auto listener =
      media::open(loop, {.name = medium})->listen(media::Address::parse(address), accept);
  dprintf(1, "at %s\nready\n", listener->address().to_string().c_str());
  loop.run();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 3) serve(argv[1], argv[2]);
  } catch (const std::exception& error) {
    dprintf(2, "%s\n", error.what());
  }
  return 1;
}
