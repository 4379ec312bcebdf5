// What a sealed link promises against someone who reads and changes its frames.
#include "protocol/link/seal.h"

#include <sodium.h>

#include <random>
#include <set>

#include "tests/link/network.h"

namespace uma {
namespace {

struct SealedLink : testing::TestWithParam<Protection> {
  // The one frame that carries `packet`, taken off the wire.
  std::string intercept(const std::string& packet) {
    net.a.send(0, packet);
    net.a.link.flush(net.a.wire, net.now);
    return std::exchange(net.a.wire.frames, {}).at(0).second;
  }

  LinkConfig config{.keys = keys_for(GetParam())};
  Network net{config};
};
INSTANTIATE_TEST_SUITE_P(Link, SealedLink,
                         testing::Values(Protection::kAesGcm, Protection::kChaChaPoly));

TEST_P(SealedLink, HidesPacketsAndReasonsAndNeverRepeatsANonce) {
  net.a.link.set_faults({.drop = 0.2, .seed = 1});
  net.a.wire.capacity = 2;
  for (int i = 0; i < 200; ++i) {
    net.a.send(0, "a secret" + std::string(i % 2 == 0 ? 20000 : 0, 'x'));
    net.run_for(10us);
  }
  net.run_for(2s);
  net.a.link.close({UMA_ERROR_LIMIT, "a secret"});
  net.run_for(1ms);
  ASSERT_TRUE(net.b.received == net.a.sent && net.b.link.failure());
  ASSERT_GT(net.a.link.counters().retransmits, 0U);
  std::set<std::string> nonces;
  for (const std::string& frame : net.a.wire.recording) {
    EXPECT_EQ(frame.find("a secret"), std::string::npos);
    EXPECT_TRUE(nonces.insert(frame.substr(0, sizeof(uint64_t))).second);
  }
}

TEST_P(SealedLink, RefusesCutLengthenedReflectedAndPlainFrames) {
  const std::string frame = intercept("packet");
  for (size_t size = 0; size < frame.size(); ++size) {
    net.b.link.receive(bytes_in(frame).first(size), net.now);
  }
  net.b.link.receive(bytes_in(frame + '\0'), net.now);
  net.a.link.receive(bytes_in(frame), net.now);
  EXPECT_EQ(net.forge({.flags = kGoodbye}, encode_reason({UMA_ERROR_LIMIT, "forged"})), "");
  EXPECT_EQ(net.a.link.counters().frames_received + net.b.link.counters().frames_received, 0U);
  net.b.link.receive(bytes_in(frame), net.now);
  EXPECT_TRUE(net.b.received == net.a.sent);
}

TEST_P(SealedLink, IsNotKeptAliveByReplays) {
  const std::string frame = intercept("packet");
  net.a.stopped = true;
  for (int second = 0; second < 6; ++second) {
    net.b.link.receive(bytes_in(frame), net.now);
    net.run_for(1s);
  }
  EXPECT_EQ(net.b.link.counters().frames_received, 1U);
  ASSERT_TRUE(net.b.link.failure());
  EXPECT_EQ(net.b.link.failure()->status(), UMA_ERROR_TIMEOUT);
}

TEST_P(SealedLink, OpensEachEnvelopeOnceInAnyOrder) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Wire wire;
    wire.now = &net.now;
    Sealer sealer(config.keys);
    sealer.begin(wire);
    for (int i = 0; i < 1000; ++i) sealer.send_one(bytes_of(i));

    Unsealer unsealer(other_end(config).keys);
    std::set<size_t> opened;
    for (size_t base = 0; base < 900; base += random() % 50 == 0 ? 80 : random() % 2) {
      const size_t number = base + random() % 100;
      const bool overtaken =
          !opened.empty() && number + Unsealer::kReplayWindow <= *opened.rbegin();
      const bool fresh = !overtaken && opened.insert(number).second;
      Buffer frame;
      ASSERT_EQ(unsealer.open(bytes_in(wire.recording[number]), frame),
                fresh ? Unsealer::Verdict::kOpened : Unsealer::Verdict::kReplayed)
          << "seed " << seed;
    }
  }
}

TEST_P(SealedLink, DeliversAllDespiteAnyTampering) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    Network path(config);
    for (int i = 0; i < 300; ++i) {
      Side& side = random() % 2 == 0 ? path.a : path.b;
      side.send(random() % 2, std::to_string(i) + std::string(random() % 10000, 'x'));
      path.run_for((random() % 15) * 1us);
      if (side.wire.frames.empty()) continue;
      std::string& frame = side.wire.frames.back().second;
      const auto& earlier = (random() % 2 == 0 ? path.a : path.b).wire.recording;
      const auto trick = random() % 6;
      if (trick == 0) frame[random() % frame.size()] ^= 1;
      if (trick == 1) frame.resize(1 + random() % frame.size());
      if (trick == 2 && !earlier.empty()) frame = earlier[random() % earlier.size()];
    }
    path.run_for(2s);
    ASSERT_TRUE(path.b.received == path.a.sent && path.a.received == path.b.sent) << seed;
    ASSERT_GT(path.a.link.counters().crc_errors + path.b.link.counters().crc_errors, 0U);
  }
}

// libsodium's ciphers are the reference.
TEST_P(SealedLink, UsesTheStandardCipherAndChangesKeysOnTime) {
  ASSERT_GE(sodium_init(), 0);
  const bool aes = GetParam() == Protection::kAesGcm;
  if (aes && !has_fast_aes()) GTEST_SKIP() << "libsodium has no AES on this CPU";
  const auto raw = [](auto* bytes) { return reinterpret_cast<const unsigned char*>(bytes); };
  Aead sender(GetParam(), config.keys.sending);
  Aead receiver(GetParam(), config.keys.sending);
  const Bytes parts[] = {bytes_in("two "), {}, bytes_in("parts")};
  constexpr uint64_t kLimit = Aead::kMessagesPerKey;
  for (const uint64_t number : {uint64_t{0}, kLimit, kLimit - 1, kLimit << 20}) {
    std::array<std::byte, 9 + Aead::kTagBytes> sealed;
    sender.seal(number, parts, sealed);

    unsigned char key[32];
    unsigned char nonce[12] = {};
    unsigned char wanted[sealed.size()];
    crypto_kdf_derive_from_key(key, 32, number / kLimit, "uma link",
                               raw(config.keys.sending.data()));
    std::memcpy(nonce, &number, sizeof number);
    (aes ? crypto_aead_aes256gcm_encrypt : crypto_aead_chacha20poly1305_ietf_encrypt)(
        wanted, nullptr, raw("two parts"), 9, nullptr, 0, nullptr, nonce, key);
    EXPECT_EQ(std::memcmp(sealed.data(), wanted, sealed.size()), 0) << number;
    ASSERT_TRUE(receiver.open(number, sealed));
    EXPECT_EQ(text_in(Bytes(sealed).first(9)), "two parts");
  }
}

}  // namespace
}  // namespace uma
