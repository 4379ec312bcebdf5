// Control channels between a server and a client, on TCP and on a Unix socket.
#include <gtest/gtest.h>

#include <future>
#include <nlohmann/json.hpp>

#include "net/control/channel_ends.h"
#include "tests/support/scratch.h"

namespace uma::control {
namespace {

struct Ending {
  uma_status status;
  std::string text;  // the result as JSON, or the sentence
  bool answered;
};

Document document_of(const std::string& words) { return Document::of(words); }

struct Channels : testing::TestWithParam<std::string> {
  void SetUp() override {
    const auto address = GetParam() == "unix" ? media::Address{.path = scratch.file("socket")}
                                              : media::Address{.host = "127.0.0.1"};
    server.emplace(loop, address, key, [this](std::unique_ptr<Channel> channel) {
      served = std::move(channel);
      served->set_handlers(handlers(server_closed));
    });
    client.emplace(loop, key,
                   Client::Handlers{.address = [this] { return server->address(); },
                                    .channel = handlers(client_closed)});
    ASSERT_TRUE(until([&] { return client->channel() != nullptr; }));
  }

  Channel::Handlers handlers(std::optional<Failure>& closed) {
    return {
        .on_call = [this](auto&&... call) { serve(call...); },
        .on_notification = [this](auto&,
                                  const Document& params) { notes.push_back(params.json()); },
        .on_close = [&closed](const Failure& reason) { closed = reason; },
    };
  }

  void serve(const std::string& method, const Document& params, const RawResponder& responder) {
    if (method == "echo") responder.reply(params);
    if (method == "field") responder.reply(Document::of(params.json().at("field")));
    if (method == "huge") responder.reply(document_of(std::string(kMaxMessageBytes, 'x')));
    if (method == "refuse") throw Failure(UMA_ERROR_NOT_OWNED, "not \xff yours");
    if (method == "later") kept.push_back(responder);
    if (method == "vanish") served.reset();
  }

  bool until(const std::function<bool()>& done) { return loop.run_until(done, Clock::now() + 60s); }

  OnRawReply record() {
    return [this](const RawReply& reply) {
      outcomes.push_back(
          {reply.status, reply.ok() ? reply.result.text() : reply.sentence, reply.answered});
    };
  }

  Ending call(const std::string& method, const Json& params = {}, Duration timeout = kNoTimeout) {
    outcomes.clear();
    client->channel()->call_raw(method, Document::of(params), record(), timeout);
    EXPECT_TRUE(until([&] { return !outcomes.empty(); }));
    return outcomes.at(0);
  }

  // call_once, from another thread.
  Ending once(const ClusterKey& with, const std::string& method, Duration timeout = 60s) {
    auto future = std::async(std::launch::async, [&, address = server->address()]() -> Ending {
      try {
        return {UMA_OK, call_once_raw(address, with, method, Document::of(7), timeout).text()};
      } catch (const Failure& failure) {
        return {failure.status(), failure.what()};
      }
    });
    while (future.wait_for(0s) != std::future_status::ready) {
      loop.run_until([] { return false; }, Clock::now() + 1ms);
    }
    return future.get();
  }

  // Sends `text` as a message from a peer that has the key, and returns why the server hung up.
  uma_status send_raw(const std::string& text) {
    client.reset();
    std::optional<Failure> down;
    const Dialer dialer(
        loop, media::Config{.name = GetParam() == "unix" ? "shm" : "tcp"}, {.key = key},
        {.address = [&] { return server->address(); },
         .on_up = [&](Endpoint& endpoint) { endpoint.link().send(0, bytes_in('\0' + text)); },
         .on_down = [&](const Failure& reason) { down = reason; }});
    return until([&] { return down.has_value(); }) ? down->status() : UMA_OK;
  }

  test::Scratch scratch;
  Loop loop;
  ClusterKey key = ClusterKey::generate(system_random());
  std::optional<Server> server;
  std::unique_ptr<Channel> served;
  std::optional<Client> client;
  std::optional<Failure> server_closed;
  std::optional<Failure> client_closed;
  std::vector<RawResponder> kept;
  std::vector<Json> notes;
  std::vector<Ending> outcomes;
};

TEST_P(Channels, CallsAndNotificationsGoBothWaysInOrder) {
  for (Channel* channel : {client->channel(), served.get()}) {
    notes.clear();
    outcomes.clear();
    const std::vector<Json> sent{1, std::string(3 * kMiB, '['), "\"\\"};
    for (const Json& note : sent) channel->notify_raw("note", Document::of(note));
    channel->call_raw("echo", Document(Json{{"a", 1}}), record());
    ASSERT_TRUE(until([&] { return !outcomes.empty(); }));
    EXPECT_EQ(outcomes[0].text, R"({"a":1})");
    EXPECT_TRUE(notes == sent);
  }
}

TEST_P(Channels, EveryCallThatFailsGetsAnErrorReply) {
  const Ending refused = call("refuse");
  EXPECT_EQ(refused.status, UMA_ERROR_NOT_OWNED);
  EXPECT_EQ(refused.text, "not \uFFFD yours");
  EXPECT_TRUE(refused.answered);
  EXPECT_EQ(call("field").status, UMA_ERROR_PROTOCOL);
  EXPECT_EQ(call("unknown").status, UMA_ERROR_UNSUPPORTED);
  EXPECT_FALSE(client_closed);
}

TEST_P(Channels, RepliesMayComeLaterAndOnlyTheFirstCounts) {
  for (int i = 0; i < 2; ++i) client->channel()->call_raw("later", {}, record());
  ASSERT_TRUE(until([&] { return kept.size() == 2; }));
  kept[1].reply(document_of("second"));
  kept[1].reply(document_of("again"));
  EXPECT_TRUE(kept[0].waiting() && !kept[1].waiting());
  kept[0].reply(document_of("first"));
  ASSERT_TRUE(until([&] { return outcomes.size() == 2; }));
  EXPECT_EQ(outcomes[0].text + outcomes[1].text, R"("second""first")");
}

TEST_P(Channels, ALateReplyIsDropped) {
  const Ending outcome = call("later", {}, 10ms);
  EXPECT_EQ(outcome.status, UMA_ERROR_TIMEOUT);
  EXPECT_FALSE(outcome.answered);
  ASSERT_TRUE(until([&] { return !kept.empty(); }));
  kept[0].reply(document_of("late"));
  EXPECT_EQ(call("echo", 1).text, "1");
}

TEST_P(Channels, PendingCallsFailOnCloseAndTheClientRedials) {
  client->channel()->call_raw("later", {}, record());
  EXPECT_EQ(call("vanish").status, UMA_ERROR_NODE_LOST);
  EXPECT_EQ(outcomes.size(), 2U);
  EXPECT_TRUE(client_closed);
  EXPECT_FALSE(kept.at(0).waiting());
  kept[0].reply(document_of("to nobody"));
  ASSERT_TRUE(until([&] { return client->channel() != nullptr; }));
  EXPECT_EQ(call("echo", 1).text, "1");
}

TEST_P(Channels, ACallOnAClosedChannelFailsFromTheLoop) {
  client->channel()->notify_raw("note", document_of("leaving"));
  client.reset();
  ASSERT_TRUE(until([&] { return server_closed.has_value(); }));
  EXPECT_EQ(notes.size(), 1U);
  served->call_raw("echo", {}, record());
  EXPECT_TRUE(outcomes.empty());
  ASSERT_TRUE(until([&] { return !outcomes.empty(); }));
  EXPECT_EQ(outcomes[0].status, UMA_ERROR_NODE_LOST);
}

TEST_P(Channels, AClientDestroyedByAReplyCallsNothingMore) {
  client->channel()->call_raw("later", {}, [&](const RawReply&) { client.reset(); });
  client->channel()->call_raw("vanish", {}, record());
  ASSERT_TRUE(until([&] { return !client; }));
  EXPECT_TRUE(outcomes.empty() && !client_closed);
}

// These move many megabytes, so they run on one medium.
struct Limits : Channels {};

TEST_P(Limits, AReplyOverTheLimitBecomesAnError) {
  EXPECT_EQ(call("huge").status, UMA_ERROR_LIMIT);
  EXPECT_FALSE(client_closed);
}

TEST_P(Limits, APeerThatFallsBehindIsCutOff) {
  const Json note = std::string(kMaxQueuedBytes / 16, 'x');
  for (int i = 0; i < 17; ++i) served->notify_raw("note", Document::of(note));
  ASSERT_TRUE(until([&] { return server_closed.has_value(); }));
  EXPECT_EQ(server_closed->status(), UMA_ERROR_LIMIT);
}

TEST_P(Channels, AMalformedOrDeepMessageClosesTheChannel) {
  for (const char* text : {"{", "7", R"({"method":1,"params":1})", R"({"id":"x","result":1})"}) {
    EXPECT_EQ(send_raw(text), UMA_ERROR_PROTOCOL) << text;
  }
  EXPECT_EQ(send_raw(std::string(50'000, '[')), UMA_ERROR_LIMIT);
}

TEST_P(Channels, CallOnceReturnsTheResultOrSaysWhyNot) {
  client.reset();
  EXPECT_EQ(once(key, "echo").text, "7");
  EXPECT_EQ(once(key, "refuse").status, UMA_ERROR_NOT_OWNED);
  EXPECT_EQ(once(key, "vanish").status, UMA_ERROR_NO_MANAGER);
  EXPECT_EQ(once(ClusterKey::generate(system_random()), "echo").status, UMA_ERROR_ACCESS_DENIED);
  EXPECT_EQ(once(key, "later", 30ms).status, UMA_ERROR_TIMEOUT);
}

INSTANTIATE_TEST_SUITE_P(Control, Limits, testing::Values("tcp"));
INSTANTIATE_TEST_SUITE_P(Control, Channels, testing::Values("tcp", "unix"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace uma::control
