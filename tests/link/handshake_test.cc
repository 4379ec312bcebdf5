// The handshake: who passes it, and what the two ends agree on.
#include "protocol/link/handshake.h"

#include <gtest/gtest.h>

#include <set>

#include "protocol/link/message.h"

namespace uma {
namespace {

using Role = Handshake::Role;

Handshake::Nonce nonce(int number) { return {static_cast<std::byte>(number)}; }

// Returns what the dialer sent.
std::vector<std::string> converse(Handshake& dialer, Handshake& acceptor) {
  std::vector<std::string> said;
  while (!dialer.outbox().empty()) {
    acceptor.receive(bytes_in(said.emplace_back(std::exchange(dialer.outbox(), {}))));
    if (!acceptor.outbox().empty()) dialer.receive(bytes_in(std::exchange(acceptor.outbox(), {})));
  }
  return said;
}

Protection agreed(const Handshake::Offer& one, const Handshake::Offer& other) {
  const ClusterKey key;
  Handshake dialer(Role::kDialer, key, nonce(1), "");
  Handshake acceptor(Role::kAcceptor, key, nonce(2), "");
  dialer.offer(one);
  acceptor.offer(other);
  converse(dialer, acceptor);
  EXPECT_EQ(dialer.keys().protection, acceptor.keys().protection);
  return dialer.keys().protection;
}

TEST(Handshake, TellsBothSidesThatTheVersionsDiffer) {
  const ClusterKey key = ClusterKey::generate(system_random());
  Handshake dialer(Role::kDialer, key, nonce(1), "", 7);
  Handshake acceptor(Role::kAcceptor, key, nonce(2), "", 8);
  converse(dialer, acceptor);
  for (const Handshake* side : {&dialer, &acceptor}) {
    ASSERT_TRUE(side->failure());
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "version 7 and the listener version 8",
                        side->failure()->what());
  }
}

TEST(Handshake, CannotBeReplayed) {
  const ClusterKey key = ClusterKey::generate(system_random());
  Handshake dialer(Role::kDialer, key, nonce(1), "node");
  Handshake acceptor(Role::kAcceptor, key, nonce(2), "switch");
  Handshake later(Role::kAcceptor, key, nonce(3), "switch");
  for (const std::string& message : converse(dialer, acceptor)) later.receive(bytes_in(message));
  EXPECT_TRUE(dialer.succeeded() && acceptor.succeeded());
  ASSERT_TRUE(later.failure());
  EXPECT_EQ(later.failure()->status(), UMA_ERROR_ACCESS_DENIED);
}

TEST(Handshake, CannotBeReflected) {
  Handshake dialer(Role::kDialer, ClusterKey::generate(system_random()), nonce(1), "node");
  for (int i = 0; i < 2; ++i) dialer.receive(bytes_in(std::exchange(dialer.outbox(), {})));
  ASSERT_TRUE(dialer.failure());
  EXPECT_EQ(dialer.failure()->status(), UMA_ERROR_ACCESS_DENIED);
}

// That covers the offers, so nobody on the path can make a link plain.
TEST(Handshake, FailsIfAnyBitIsChanged) {
  const ClusterKey key = ClusterKey::generate(system_random());
  for (int step = 0; step < 4; ++step) {
    for (size_t bit = 0, bits = 1; bit < bits; ++bit) {
      Handshake sides[] = {{Role::kDialer, key, nonce(1), "node"},
                           {Role::kAcceptor, key, nonce(2), "port"}};
      for (int i = 0; i < 4; ++i) {
        std::string message = std::exchange(sides[i % 2].outbox(), {});
        if (i == step) {
          bits = message.size() * 8;
          message.at(bit / 8) = static_cast<char>(message.at(bit / 8) ^ (1 << bit % 8));
        }
        sides[1 - i % 2].receive(bytes_in(message));
      }
      EXPECT_FALSE(sides[0].succeeded()) << "message " << step << ", bit " << bit;
    }
  }
}

TEST(Handshake, GrantsOnlyWhatBothEndsOffer) {
  const Handshake::Offer all{.local_name = "here", .trusted_network = true, .fast_aes = true};
  EXPECT_EQ(agreed(all, {}), Protection::kChaChaPoly);
  EXPECT_EQ(agreed({}, all), Protection::kChaChaPoly);
  EXPECT_EQ(agreed({}, {}), Protection::kChaChaPoly);
  EXPECT_EQ(agreed(all, {.fast_aes = true}), Protection::kAesGcm);
  EXPECT_EQ(agreed(all, {.local_name = "a relay", .fast_aes = true}), Protection::kAesGcm);
  EXPECT_EQ(agreed(all, {.trusted_network = true}), Protection::kPlainOnTrustedNetwork);
  EXPECT_EQ(agreed(all, all), Protection::kPlainOnOneHost);
}

TEST(Handshake, GivesEachDirectionOfEachLinkItsOwnSecret) {
  const ClusterKey keys[] = {ClusterKey::generate(system_random()),
                             ClusterKey::generate(system_random())};
  std::set<LinkKeys::Secret> secrets;
  for (int choice = 0; choice < 32; ++choice) {
    const auto bit = [&](int index) { return choice >> index & 1; };
    Handshake dialer(Role::kDialer, keys[bit(0)], nonce(bit(1)), std::to_string(bit(2)));
    Handshake acceptor(Role::kAcceptor, keys[bit(0)], nonce(bit(3)), std::to_string(bit(4)));
    converse(dialer, acceptor);
    ASSERT_EQ(dialer.keys().sending, acceptor.keys().receiving);
    ASSERT_EQ(dialer.keys().receiving, acceptor.keys().sending);
    secrets.insert({dialer.keys().sending, dialer.keys().receiving});
  }
  EXPECT_EQ(secrets.size(), 64U);
}

}  // namespace
}  // namespace uma
