// Addresses, and peers that do not follow a medium's rules.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/mapping.h"
#include "net/media/sockets.h"
#include "net/media/stream_buffer.h"
#include "tests/media/end.h"

namespace uma::media {
namespace {

TEST(Address, ReadsAndWritesEveryForm) {
  EXPECT_EQ(Address::parse("[fe80::1%eth0]:7"), (Address{.host = "fe80::1%eth0", .port = 7}));
  EXPECT_EQ(Address::parse("unix:a:b"), Address{.path = "a:b"});
  for (const char* text : {"127.0.0.1:0", "[::1]:65535", "rack-1.example:80", "unix:/a b/c"}) {
    EXPECT_EQ(Address::parse(text).to_string(), text);
  }
}

TEST(Address, RefusesWhatIsNotOne) {
  for (const char* text : {"", "host", "host:", ":80", "host:65536", "host:-1", "host:8x", "::1:80",
                           "[::1]", "[]:1", "[a:1", "a b:1", "tcp://a:1", "unix:"}) {
    EXPECT_THROW(Address::parse(text), Failure) << text;
  }
}

TEST(StreamBuffer, FindsMessagesHoweverTheStreamIsCut) {
  std::mt19937 random(3);
  std::string stream;
  std::deque<std::string> messages;
  for (int i = 0; i < 1000; ++i) {
    const auto size =
        static_cast<uint32_t>(1 + random() % (random() % 2 == 0 ? 20 : kMaxMessageBytes));
    stream.append(reinterpret_cast<const char*>(&size), sizeof size);
    stream += messages.emplace_back(size, static_cast<char>(i));
  }
  StreamBuffer buffer;
  const std::byte* borrowed = nullptr;
  for (size_t at = 0; at < stream.size();) {
    const MutableBytes space = buffer.space();
    ASSERT_FALSE(space.empty());
    const size_t size = stream.copy(reinterpret_cast<char*>(space.data()),
                                    std::min(space.size(), size_t{1} << random() % 21), at);
    at += size;
    borrowed = buffer.commit(size).data();
    for (; const auto message = buffer.next(); messages.pop_front()) {
      ASSERT_TRUE(messages.at(0) == text_in(*message));
    }
  }
  EXPECT_TRUE(messages.empty());
  EXPECT_EQ(StreamBuffer().space().data(), borrowed) << "an idle connection keeps its buffer";
}

struct Tcp : MediaTest {
  Tcp() { medium = open(loop, {.name = "tcp"}); }
};

TEST_F(Tcp, TakesHostNames) {
  listen({.host = "localhost"});
  EXPECT_FALSE(connect().connection->peer().empty());
}

TEST_F(Tcp, TakesIpv6) {
  if (!std::filesystem::exists("/proc/net/if_inet6")) GTEST_SKIP() << "this host has no IPv6";
  listen({.host = "::1"});
  EXPECT_TRUE(connect().connection->peer().starts_with("[::1]:"));
}

TEST_F(Tcp, SocketsAreClosedOnExec) {
  const auto inherited = [] {
    int count = 0;
    for (int fd = 0; fd < 256; ++fd) count += fcntl(fd, F_GETFD) == 0 ? 1 : 0;
    return count;
  };
  const int before = inherited();
  listen({.host = "127.0.0.1"});
  connect();
  EXPECT_EQ(inherited(), before);
}

TEST_F(Tcp, ClosesOnAnotherProtocol) {
  listen({.host = "127.0.0.1"});
  SocketAddress address = resolve(listener->address())[0];
  const Fd stranger(socket(AF_INET, SOCK_STREAM, 0));
  ASSERT_EQ(::connect(stranger.get(), address.get(), address.size), 0);
  ASSERT_EQ(write(stranger.get(), "GET / HTTP/1.1\r\n", 16), 16);
  ASSERT_TRUE(until([&] { return !accepted.empty() && accepted[0].closed; }));
  EXPECT_EQ(accepted[0].closed->status(), UMA_ERROR_PROTOCOL);
}

struct Shm : MediaTest {
  static constexpr size_t kFileBytes = kPageBytes + 512 * kKiB;

  Shm() {
    medium = open(loop, {.name = "shm"});
    listen({.path = scratch.file("socket")});
  }

  uma_status offer(std::span<const int> files) {
    accepted.clear();
    const Fd socket = connect_unix(listener->address().path);
    send_message(socket.get(), bytes_of('x'), files);
    EXPECT_TRUE(until([&] { return !accepted.empty() && accepted[0].closed; }));
    reason = accepted.at(0).closed->what();
    return accepted[0].closed->status();
  }

  std::string reason;
};

TEST_F(Shm, RefusesMemoryThatCouldFault) {
  const Fd unsealed(memfd_create("test", 0));
  ASSERT_EQ(ftruncate(unsealed.get(), kFileBytes), 0);
  const Fd small = make_sealed_memfd("test", kPageBytes);
  EXPECT_EQ(offer({{unsealed.get()}}), UMA_ERROR_PROTOCOL);
  EXPECT_EQ(offer({{small.get()}}), UMA_ERROR_PROTOCOL);
  EXPECT_EQ(offer({}), UMA_ERROR_PROTOCOL);
}

TEST_F(Shm, ClosesOnACorruptRing) {
  const Fd file = make_sealed_memfd("test", kFileBytes);
  std::memset(Mapping(file.get(), kFileBytes).data(), 0x55, kFileBytes);
  EXPECT_EQ(offer({{file.get()}}), UMA_ERROR_PROTOCOL);
  EXPECT_EQ(reason, "the peer corrupted the link's ring");
}

TEST_F(Shm, RemovesItsSocket) {
  listener.reset();
  EXPECT_TRUE(scratch.names().empty());
}

}  // namespace
}  // namespace uma::media
