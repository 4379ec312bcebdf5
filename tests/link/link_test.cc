// What a link promises, checked over a fake network.
#include <random>

#include "tests/link/network.h"

namespace uma {
namespace {

FrameHeader header_for(uint32_t index) {
  return {.serial = kFirstNumber + index,
          .sequence = kFirstNumber + index,
          .echo = kFirstNumber - 1,
          .expected = kFirstNumber};
}

std::string record(Lane lane, uint32_t size, size_t bytes) {
  return std::string(text_in(bytes_of(RecordHeader{lane, size}))) + std::string(bytes, 'x');
}

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST(Crc32c, MatchesTheStandardCheckValue) {
  EXPECT_EQ(Crc32c().add(bytes_in("1234")).add({}).add(bytes_in("56789")).value(), 0xe3069283);
}

struct AnyLink : testing::TestWithParam<Protection> {
  LinkConfig config{.keys = keys_for(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Link, AnyLink,
                         testing::Values(Protection::kPlainOnOneHost, Protection::kAesGcm,
                                         Protection::kChaChaPoly));

TEST_P(AnyLink, DeliversExactlyOnceAndInOrderUnderAnyFaults) {
  uint64_t retransmits = 0;
  uint64_t crc_errors = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    const auto share = [&] { return static_cast<double>(random() % 4) * 0.05; };
    Network net(config);
    for (Side* side : {&net.a, &net.b}) {
      side->link.set_faults(
          {share(), share(), share(), share(), (random() % 5000) * 1us, random()});
      side->wire.capacity = size_t{1} << random() % 9;
    }
    const size_t large_one_in = 1 + random() % 30;
    for (int i = 0; i < 1000; ++i) {
      const size_t limit = random() % large_one_in == 0 ? kMaxLinkPacketBytes : 200;
      std::string packet = std::to_string(i);
      packet.resize(random() % 8 == 0 ? limit : 1 + random() % limit, static_cast<char>(i));
      (random() % 3 == 0 ? net.b : net.a).send(random() % 3 * 0x7fff'ffff, packet);
      if (random() % 2 == 0) net.run_for((random() % 30) * 1us);
    }
    net.run_for(20s);
    ASSERT_TRUE(net.b.received == net.a.sent && net.a.received == net.b.sent);
    ASSERT_FALSE(net.a.link.failure() || net.b.link.failure());
    ASSERT_EQ(net.a.link.retained_bytes() + net.b.link.retained_bytes(), 0U);
    EXPECT_EQ(net.a.link.counters().bytes_sent, net.b.link.counters().bytes_received);
    retransmits += net.a.link.counters().retransmits;
    crc_errors += net.a.link.counters().crc_errors;
  }
  EXPECT_GT(retransmits, 0U);
  EXPECT_GT(crc_errors, 0U);
}

TEST(Link, BatchesWhatIsReadyIntoOneFrame) {
  Network net;
  for (int i = 0; i < 1000; ++i) net.a.send(i % 4, "a small packet");
  net.run_for(1ms);
  EXPECT_EQ(net.b.link.counters().packets_received, 1000U);
  EXPECT_EQ(net.a.link.counters().frames_sent, 1U);
}

TEST(Link, KeepsNoAccountOfLanesThatAreDone) {
  Network net({.max_lanes = 64});
  for (Lane lane = 0; lane < 2000; ++lane) {
    net.a.send(lane, "one way only");
    net.run_for(1ms);
  }
  EXPECT_FALSE(net.b.link.failure());
  EXPECT_EQ(net.b.link.counters().packets_received, 2000U);
}

TEST_P(AnyLink, PingPongNeedsNoExtraFrames) {
  Network net(config);
  for (int i = 0; i < 4000; ++i) {
    (i % 2 == 0 ? net.a : net.b).send(0, std::string(1000, 'x'));
    net.run_for(1ms);
  }
  EXPECT_EQ(net.a.link.counters().frames_sent, 2000U);
  EXPECT_EQ(net.b.link.counters().frames_sent, 2000U);
}

TEST_P(AnyLink, ResendsOnlyTheLostFrameAndWithoutATimeout) {
  Network net(config);
  net.a.wire.lose_next = 1;
  for (int i = 0; i < 10; ++i) net.a.send(0, std::string(kMaxLinkPacketBytes, char(i)));
  net.run_for(100us);
  EXPECT_TRUE(net.b.received == net.a.sent);
  EXPECT_EQ(net.a.link.counters().retransmits, 1U);
}

TEST(Link, RecoversALostLastFrameAndIsQuickerTheNextTime) {
  Network net;
  for (const Duration limit : {101ms, 1ms}) {
    net.a.wire.lose_next = 1;
    net.a.send(0, "last");
    net.run_for(limit);
    EXPECT_TRUE(net.b.received == net.a.sent);
  }
}

TEST_P(AnyLink, ResendsNothingToASlowPeer) {
  Network net(config);
  net.b.stopped = true;
  for (int i = 0; i < 10; ++i) net.a.send(0, std::string(kMaxLinkPacketBytes, 'x'));
  net.run_for(3s);
  net.b.stopped = false;
  net.run_for(1ms);
  EXPECT_TRUE(net.b.received == net.a.sent);
  EXPECT_EQ(net.a.link.counters().retransmits, 0U);
  EXPECT_LT(net.a.link.counters().frames_sent, 30U);
}

TEST(Link, AHeldLaneStallsOnlyItself) {
  Network net;
  net.b.held_lane = 1;
  for (int i = 0; i < 80; ++i) net.a.send(i % 2, std::string(64 * kKiB, 'x'));
  net.run_for(1s);
  EXPECT_EQ(net.b.received[0].size(), 40U);
  EXPECT_EQ(net.b.received[1].size(), 16U);
  net.b.link.release(1, 64 * kKiB);
  net.run_for(1ms);
  EXPECT_EQ(net.b.received[1].size(), 17U);
}

TEST(Link, IdlesOnOneHeartbeatASecond) {
  Network net;
  net.run_for(100s);
  EXPECT_FALSE(net.a.link.failure());
  EXPECT_LE(net.a.link.counters().frames_sent, 100U);
}

TEST(Link, SurvivesLostHeartbeatsAndAShortTimeout) {
  for (const Duration timeout : {300ms, 5000ms}) {
    Network net({.dead_after = timeout, .faults = {.drop = 0.05, .seed = 1}});
    net.run_for(1000s);
    EXPECT_FALSE(net.a.link.failure() || net.b.link.failure());
  }
}

TEST(Link, DiesAfterTheConfiguredSilence) {
  Network net({.dead_after = 3s});
  net.b.stopped = true;
  net.run_for(2999ms);
  EXPECT_FALSE(net.a.link.failure());
  net.run_for(2ms);
  ASSERT_TRUE(net.a.link.failure());
  EXPECT_STREQ(net.a.link.failure()->what(), "the peer has been silent for 3 s");
  EXPECT_FALSE(net.a.link.can_send(0, 1));
}

TEST(Link, BlamesNoPeerForItsOwnPauseOrANewTimeout) {
  Network net;
  net.run_for(1500ms);
  net.now += 60s;
  net.run_for(10900ms);
  net.a.link.set_dead_after(100ms);
  net.run_for(1s);
  EXPECT_FALSE(net.a.link.failure() || net.b.link.failure());
}

TEST_P(AnyLink, CloseSendsWhatWaitsAndThenTheReason) {
  Network net(config);
  net.a.send(0, "last");
  net.a.link.close({UMA_ERROR_LIMIT, "too\x1b many"});
  net.run_for(1ms);
  EXPECT_TRUE(net.b.received == net.a.sent);
  ASSERT_TRUE(net.b.link.failure());
  EXPECT_EQ(net.b.link.failure()->status(), UMA_ERROR_LIMIT);
  EXPECT_STREQ(net.b.link.failure()->what(), "the peer closed the link: too? many");
}

TEST_P(AnyLink, DetectsEveryFlippedBit) {
  Network net(config);
  net.a.send(0, "packet");
  net.a.link.flush(net.a.wire, net.now);
  const std::string frame = net.a.wire.frames.at(0).second;
  for (size_t bit = 0; bit < frame.size() * 8; ++bit) {
    std::string damaged = frame;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    net.b.link.receive(bytes_in(damaged), net.now);
  }
  EXPECT_EQ(net.b.link.counters().crc_errors, frame.size() * 8);
  EXPECT_TRUE(net.b.received.empty());
}

TEST(Link, FailsWhenThePeerBreaksTheProtocol) {
  EXPECT_HAS(Network().forge(header_for(0), "abc"), "cut short");
  EXPECT_HAS(Network().forge(header_for(0), record(0, 9, 8)), "impossible size");
  EXPECT_HAS(Network().forge(header_for(0), record(0, 0, 0)), "impossible size");
  EXPECT_HAS(Network().forge(header_for(0), record(0, RecordHeader::kCredit | 1, 0)), "credit");
  EXPECT_HAS(Network().forge(header_for(kWindowFrames), record(0, 1, 1)), "beyond the window");
  EXPECT_HAS(Network().forge({.expected = kFirstNumber + 1}, ""), "before it was sent");
  EXPECT_HAS(Network({.max_lanes = 1}).forge(header_for(0), record(0, 1, 1) + record(1, 1, 1)),
             "more than 1 lanes");

  Network net;
  const std::string bulk = record(7, 64 * kKiB, 64 * kKiB);
  for (uint32_t i = 0; i < 16; ++i) ASSERT_EQ(net.forge(header_for(i), bulk), "");
  EXPECT_HAS(net.forge(header_for(16), bulk), "lane 7 overran its credit");
}

TEST(Link, OutlastsOrRefusesRandomFramesWithGoodCrcs) {
  int refused = 0;
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    Network net;
    net.b.send(0, "in flight");
    net.b.link.flush(net.b.wire, net.now);
    for (uint32_t i = 0; i < 8; ++i) {
      std::string frame(text_in(bytes_of(header_for(random() % 8))));
      frame += record(0, 5, 5) + record(1, 1, 1);
      if (random() % 4 == 0) frame[random() % frame.size()] = static_cast<char>(random());
      FrameHeader header{};
      std::memcpy(&header, frame.data(), sizeof header);
      net.forge(header, frame.substr(sizeof header));
      net.b.link.flush(net.b.wire, net.now);
    }
    if (!net.b.link.failure()) continue;
    ASSERT_EQ(net.b.link.failure()->status(), UMA_ERROR_PROTOCOL) << "seed " << seed;
    ++refused;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 2000);
}

}  // namespace
}  // namespace uma
