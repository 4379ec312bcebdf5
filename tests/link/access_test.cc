// The cluster key, and acceptors and dialers on real sockets.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "net/link/acceptor.h"
#include "net/link/dialer.h"
#include "net/link/key_file.h"
#include "tests/support/scratch.h"

namespace uma {
namespace {

TEST(ClusterKey, IsSavedPrivatelyAndLoadedBack) {
  const test::Scratch scratch;
  const ClusterKey key = ClusterKey::generate(system_random());
  save_key(key, scratch.file("key"));
  struct stat file{};
  ASSERT_EQ(stat(scratch.file("key").c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0600U);
  EXPECT_EQ(scratch.names().size(), 1U);
  EXPECT_EQ(load_key(scratch.file("key")).hash("a"), key.hash("a"));
  EXPECT_NE(ClusterKey::generate(system_random()).hash("a"), key.hash("a"));
  EXPECT_NE(key.hash("ab", bytes_in("c")), key.hash("a", bytes_in("bc")));
}

TEST(ClusterKey, RefusesABadFile) {
  const test::Scratch scratch;
  const auto load = [&](const std::string& text, mode_t mode) {
    const std::string path = scratch.write("key", text);
    chmod(path.c_str(), mode);
    load_key(path);
  };
  const std::string digits(64, 'a');
  EXPECT_NO_THROW(load(digits + "\r\n", 0640));
  EXPECT_THROW(load(digits, 0644), Failure);
  for (const std::string& text : {std::string(), digits.substr(2), digits + "aa", digits + "x"}) {
    EXPECT_THROW(load(text, 0600), Failure) << text;
  }
  EXPECT_THROW(load_key(scratch.file("missing")), Failure);
}

struct Endpoints : testing::Test {
  bool until(const std::function<bool()>& done) { return loop.run_until(done, Clock::now() + 60s); }

  void listen() {
    acceptor.emplace(loop, media::Config{}, media::Address{.host = "127.0.0.1"},
                     EndpointConfig{.key = key, .hello = "switch"},
                     [this](std::unique_ptr<Endpoint> endpoint) { server = std::move(endpoint); });
  }

  void dial(const EndpointConfig& config) {
    Dialer::Handlers handlers{
        .address =
            [this] {
              if (!acceptor) throw Failure(UMA_ERROR_NOT_READY, "no address yet");
              return acceptor->address();
            },
        .on_up = [this](Endpoint&) { ++ups; },
        .on_down = [this](const Failure& reason) { down = reason; },
        .on_attempt_failed = [this](const Failure& reason) { failed = reason; },
    };
    dialer.emplace(loop, media::Config{}, config, std::move(handlers));
  }

  // A connection that says nothing, and notes the status of its refusal.
  std::unique_ptr<media::Connection> squat(uma_status& refusal) {
    auto connection = media::open(loop, {})->dial(acceptor->address());
    connection->set_handlers({.on_message = [this, &refusal](Bytes message) {
      Handshake reader(Handshake::Role::kDialer, key, {}, "");
      reader.receive(message);
      refusal = reader.failure()->status();
    }});
    return connection;
  }

  Loop loop;
  ClusterKey key = ClusterKey::generate(system_random());
  std::optional<Acceptor> acceptor;
  std::unique_ptr<Endpoint> server;
  std::optional<Dialer> dialer;
  int ups = 0;
  std::optional<Failure> down;
  std::optional<Failure> failed;
};

TEST_F(Endpoints, DialerWaitsForItsPeerAndComesBackAfterAClose) {
  dial({.key = key, .hello = "node"});
  ASSERT_TRUE(until([&] { return failed.has_value(); }));
  listen();
  ASSERT_TRUE(until([&] { return ups == 1; }));
  EXPECT_EQ(server->peer_hello(), "node");
  EXPECT_EQ(dialer->endpoint()->peer_hello(), "switch");

  server->close({UMA_ERROR_NO_ROUTE, "no such port"});
  server.reset();
  ASSERT_TRUE(until([&] { return ups == 2; }));
  EXPECT_EQ(down->status(), UMA_ERROR_NO_ROUTE);
}

TEST_F(Endpoints, AreSealedUnlessBothAllowPlainFrames) {
  listen();
  for (const PlainLinks near : {PlainLinks::kNowhere, PlainLinks::kOnThisHost}) {
    for (const PlainLinks far : {PlainLinks::kNowhere, PlainLinks::kAnywhere}) {
      acceptor->config().plain = far;
      ups = 0;
      dial({.key = key, .plain = near});
      ASSERT_TRUE(until([&] { return ups == 1; }));
      const Protection protection = server->link().protection();
      EXPECT_EQ(dialer->endpoint()->link().protection(), protection);
      const bool allowed = near != PlainLinks::kNowhere && far != PlainLinks::kNowhere;
      EXPECT_EQ(why_plain(protection), allowed ? "same host" : "");
    }
  }
}

TEST_F(Endpoints, AnotherKeyIsRefused) {
  listen();
  dial({.key = ClusterKey::generate(system_random())});
  ASSERT_TRUE(until([&] { return failed.has_value(); }));
  EXPECT_EQ(failed->status(), UMA_ERROR_ACCESS_DENIED);
  EXPECT_FALSE(server || ups != 0);
}

TEST_F(Endpoints, ASilentStrangerTimesOut) {
  listen();
  acceptor->config().handshake_limit = 20ms;
  uma_status refusal = UMA_OK;
  const auto stranger = squat(refusal);
  EXPECT_TRUE(until([&] { return refusal == UMA_ERROR_TIMEOUT; }));
}

TEST_F(Endpoints, StrangersCannotKeepAMemberOut) {
  listen();
  acceptor->config().max_handshakes = 1;
  uma_status refusal = UMA_OK;
  const auto stranger = squat(refusal);
  dial({.key = key});
  EXPECT_TRUE(until([&] { return refusal == UMA_ERROR_LIMIT && ups == 1; }));
}

TEST_F(Endpoints, CarryPacketsThroughFaultsAndMayBeDestroyedByAHandler) {
  listen();
  dial({.key = key, .link = {.faults = {.drop = 0.1, .corrupt = 0.1, .delay = 0.1}}});
  ASSERT_TRUE(until([&] { return ups == 1; }));
  Link& link = dialer->endpoint()->link();
  int next = 0;
  server->link().set_handlers({.on_packet = [&](Lane lane, Bytes packet) {
    EXPECT_TRUE(std::ranges::equal(packet, bytes_of(next)));
    if (++next == 301) return server.reset();
    server->link().send(lane, packet);
  }});
  link.set_handlers({.on_packet = [&](Lane lane, Bytes) {
    link.send(lane, bytes_of(next));
    if (next < 300) return;
    EXPECT_GT(link.counters().retransmits, 0U);
    link.send(lane, bytes_of(-1));
  }});
  link.send(0, bytes_of(0));
  ASSERT_TRUE(until([&] { return down.has_value(); }));
  EXPECT_EQ(next, 301);
}

}  // namespace
}  // namespace uma
