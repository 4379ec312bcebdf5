// One end of a connection under test, which records all that happens to it.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <optional>

#include "net/media/medium.h"
#include "tests/support/scratch.h"

namespace uma::media {

struct End {
  void adopt(std::unique_ptr<Connection> adopted) {
    connection = std::move(adopted);
    connection->set_handlers({
        .on_message =
            [this](Bytes message) {
              if (destroy_on_message) connection.reset();
              received.emplace_back(text_in(message));
            },
        .on_writable = [this] { pump(); },
        .on_close =
            [this](const Failure& reason) {
              EXPECT_FALSE(closed) << "closed twice";
              closed = reason;
            },
    });
  }

  void send(const std::string& message) {
    waiting.push_back(message);
    if (waiting.size() == 1) pump();
  }

  // Offers all that waits in one call, each message in three parts. Only on_writable tries again.
  void pump() {
    std::deque<std::array<Bytes, 3>> parts;
    std::vector<Message> messages;
    messages.reserve(waiting.size());
    for (const std::string& text : waiting) {
      const Bytes bytes = bytes_in(text);
      parts.push_back({bytes.first(bytes.size() / 3), Bytes(), bytes.subspan(bytes.size() / 3)});
      messages.emplace_back(parts.back());
    }
    for (size_t taken = connection->send(messages); taken > 0; --taken) waiting.pop_front();
  }

  std::unique_ptr<Connection> connection;
  std::deque<std::string> waiting;
  std::vector<std::string> received;
  std::optional<Failure> closed;
  bool destroy_on_message = false;
};

struct MediaTest : testing::Test {
  // Test programs are not in bin/, beside which the plug-ins are looked for.
  MediaTest() { setenv("UMA_PLUGIN_DIR", test::build_path(UMA_PLUGINS).c_str(), 1); }

  bool until(const std::function<bool()>& done) { return loop.run_until(done, Clock::now() + 60s); }
  void run_for(Duration duration) {
    loop.run_until([] { return false; }, Clock::now() + duration);
  }

  void listen(const Address& address) {
    listener = medium->listen(address, [this](std::unique_ptr<Connection> connection) {
      accepted.emplace_back().adopt(std::move(connection));
    });
  }

  void dial(End& end, const Address& address) {
    try {
      end.adopt(medium->dial(address));
    } catch (const Failure& failure) {
      end.closed = failure;
    }
  }

  // Dials the listener from `client`, and waits until a first message has crossed.
  End& connect() {
    dial(client, listener->address());
    client.send("hello");
    if (!until([&] {
          return client.closed || (!accepted.empty() && !accepted[0].received.empty());
        })) {
      throw std::runtime_error("no connection was made");
    }
    if (client.closed) throw Failure(*client.closed);
    accepted[0].received.clear();
    return accepted[0];
  }

  test::Scratch scratch;
  Loop loop;
  std::shared_ptr<Medium> medium;
  std::unique_ptr<Listener> listener;
  std::deque<End> accepted;
  End client;
};

}  // namespace uma::media
