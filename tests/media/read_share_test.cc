// When a stream's reads are cut short for the sake of other connections.
#include "net/media/read_share.h"

#include <gtest/gtest.h>

namespace uma::media {
namespace {

struct ReadShareTest : testing::Test {
  void read_twice(ReadShare& connection, Duration apart) {
    connection.read(100, now);
    now += apart;
    connection.read(100, now);
  }
  bool is_cut() const { return stream.limit(now) == kMaxMessageBytes; }

  TimePoint now{1h};
  TimePoint exchange_until;
  ReadShare stream{exchange_until};
  ReadShare other{exchange_until};
};

TEST_F(ReadShareTest, CutsAStreamOnlyDuringAnotherConnectionsExchange) {
  EXPECT_FALSE(is_cut());
  read_twice(other, 100us);
  EXPECT_TRUE(is_cut());
  now += 100ms;
  EXPECT_FALSE(is_cut());
}

TEST_F(ReadShareTest, HeartbeatsAndAStreamsAnswersCutNothing) {
  read_twice(other, 1s);
  EXPECT_FALSE(is_cut());
  other.sent(64 * kKiB, now);
  read_twice(other, 100us);
  EXPECT_FALSE(is_cut());
}

}  // namespace
}  // namespace uma::media
