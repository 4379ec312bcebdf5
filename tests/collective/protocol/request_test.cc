// Multicast and counter requests take effect once and in order, whatever happens to the links.
#include <gtest/gtest.h>

#include <numeric>

#include "protocol/collective/counter_table.h"
#include "protocol/collective/replicator.h"
#include "protocol/collective/request_sender.h"
#include "tests/collective/protocol/fake_network.h"

namespace uma::collective {
namespace {

constexpr uint64_t kRequests = 60;

bool always(NodeId, NodeId) { return true; }

// Runs until the requester, which is node 0, is idle. Links are reset at first, and then left
// alone.
void run_with_resets(FakeNetwork& network, RequestSender& requester, NodeId nodes,
                     unsigned planes) {
  TimePoint now;
  for (int turn = 0; turn < 2000 && !requester.idle(); ++turn) {
    for (size_t steps = network.pick(40); steps > 0; --steps) network.step();
    if (turn >= 30) {
      network.drain();
      requester.tick(now += kRequestPatience);
      continue;
    }
    const auto node = static_cast<NodeId>(network.pick(nodes));
    const auto plane = static_cast<unsigned>(network.pick(planes));
    network.set_cut(node, plane, true);
    if (node == 0) requester.plane_down(plane);
    network.set_cut(node, plane, false);
    if (node == 0) requester.plane_up(plane);
  }
  network.drain();
}

TEST(Requests, EveryNodeOfAGroupAppliesEachOnceAndInOrder) {
  const std::vector<NodeId> members = {0, 2, 3};
  std::vector<uint64_t> in_order(kRequests);
  std::iota(in_order.begin(), in_order.end(), 0);
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::vector<Replicator> switches;
    std::map<NodeId, ReplayWindow> windows;
    std::map<NodeId, std::vector<uint64_t>> applied;
    std::optional<RequestSender> requester;
    Request request;
    Answer answer;
    Bytes payload;
    const auto at_switch = [&](unsigned plane, const Incoming& in) {
      EXPECT_TRUE(in.message == Message::kShare
                      ? switches[plane].receive_share(in)
                      : in.read(request, payload) &&
                            switches[plane].receive_request(in, request, payload));
    };
    std::optional<FakeNetwork> network;
    const auto at_node = [&](NodeId node, unsigned plane, const Incoming& in) {
      if (in.message == Message::kAnswer && in.read(answer, payload)) {
        return requester->receive(answer, payload);
      }
      ASSERT_TRUE(in.read(request, payload));
      const Answer* share = windows[node].admit(request, [&](Answer& fresh) {
        applied[node].push_back(request.argument);
        fresh.message = Message::kShare;
        fresh.value = 1;
      });
      if (share) network->from_node(node)(plane, start_packet(node, kSwitchNode, bytes_of(*share)));
    };
    network.emplace(seed, FakeNetwork::Handlers{at_switch, at_node});
    for (const unsigned plane : {0, 1}) switches.emplace_back(network->from_switch(plane), always);
    requester.emplace(0, seed, 3, 3, network->from_node(0));

    uint64_t copies = 0;
    for (const uint64_t i : in_order) {
      requester->submit({.action = Action::kStore, .argument = i, .bytes = sizeof i},
                        encode_node_set(members), bytes_of(i),
                        [&](const Answer& all, Bytes) { copies += all.value; });
    }
    run_with_resets(*network, *requester, 4, 2);
    ASSERT_EQ(copies, kRequests * members.size()) << "seed " << seed;
    ASSERT_EQ(applied.size(), members.size());
    for (const NodeId node : members) ASSERT_EQ(applied[node], in_order) << "seed " << seed;
  }
}

class Counters {
 public:
  explicit Counters(uint64_t seed)
      : network(seed, {[this](unsigned, const Incoming& in) { at_switch(in); },
                       [this](NodeId, unsigned, const Incoming& in) { at_node(in); }}),
        table(1, network.from_switch(0), always),
        requester(0, 1, 1, 1, network.from_node(0)) {}

  Answer call(Action action, uint64_t counter, uint64_t argument = 0, ChannelId channel = {}) {
    Answer result{.status = UMA_ERROR_TIMEOUT};
    requester.submit(
        {.action = action, .channel = channel, .object = counter, .argument = argument}, {}, {},
        [&](const Answer& answer, Bytes) { result = answer; });
    network.drain();
    return result;
  }

  FakeNetwork network;
  CounterTable table;
  RequestSender requester;
  std::vector<uint64_t> reached;

 private:
  void at_switch(const Incoming& in) {
    Request request;
    Bytes payload;
    EXPECT_TRUE(in.read(request, payload) && table.receive_request(in.source, request));
  }
  void at_node(const Incoming& in) {
    Answer answer;
    Reached news;
    Bytes payload;
    if (in.message == Message::kReached && in.read(news, payload)) reached.push_back(news.value);
    if (in.message == Message::kAnswer && in.read(answer, payload)) requester.receive(answer, {});
  }
};

TEST(Requests, ACounterAddsOnceAcrossResets) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Counters counters(seed);
    const uint64_t counter = counters.call(Action::kCreateCounter, 0).value;
    for (uint64_t i = 0; i < kRequests; ++i) {
      counters.requester.submit({.action = Action::kAddToCounter, .object = counter, .argument = 1},
                                {}, {}, [i](const Answer& old, Bytes) { EXPECT_EQ(old.value, i); });
    }
    run_with_resets(counters.network, counters.requester, 1, 1);
    ASSERT_EQ(counters.call(Action::kWatchCounter, counter).value, kRequests) << "seed " << seed;
  }
}

TEST(Requests, AWatchWhoseAnswerWasLostSeesTheNewValue) {
  Counters counters(0);
  const uint64_t counter = counters.call(Action::kCreateCounter, 0).value;
  uint64_t seen = 0;
  counters.requester.submit({.action = Action::kWatchCounter, .object = counter, .argument = 1}, {},
                            {}, [&](const Answer& answer, Bytes) { seen = answer.value; });
  counters.network.step();
  counters.network.set_cut(0, 0, true);
  counters.table.receive_request(
      1, {.action = Action::kAddToCounter, .stream = 2, .object = counter, .argument = 1});
  counters.network.set_cut(0, 0, false);
  counters.requester.plane_up(0);
  counters.network.drain();
  EXPECT_EQ(seen, 1U);
}

TEST(Requests, ACounterWakesItsWatchersAndSaysWhyItIsGone) {
  Counters counters(0);
  const uint64_t counter = counters.call(Action::kCreateCounter, 0).value;
  counters.call(Action::kWatchCounter, counter, 5);
  counters.call(Action::kAddToCounter, counter, 4);
  EXPECT_TRUE(counters.reached.empty());
  counters.call(Action::kAddToCounter, counter, 2);
  EXPECT_EQ(counters.reached, std::vector<uint64_t>{6});

  EXPECT_EQ(counters.call(Action::kAddToCounter, counter, 1, ChannelId{9}).status,
            UMA_ERROR_ACCESS_DENIED);
  EXPECT_EQ(counters.call(Action::kDestroyCounter, counter).status, UMA_OK);
  EXPECT_EQ(counters.call(Action::kWatchCounter, counter).status, UMA_ERROR_STALE_HANDLE);
  counters.table = CounterTable(2, counters.network.from_switch(0), always);
  EXPECT_EQ(counters.call(Action::kWatchCounter, counter).status, UMA_ERROR_SWITCH_LOST);

  for (size_t i = 0; i < kMaxCountersPerNode; ++i) counters.call(Action::kCreateCounter, 0);
  EXPECT_EQ(counters.call(Action::kCreateCounter, 0).status, UMA_ERROR_LIMIT);
  EXPECT_EQ(counters.table.counters(), kMaxCountersPerNode);
}

}  // namespace
}  // namespace uma::collective
