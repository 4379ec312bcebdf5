// The tcp medium: messages, each after its length, on a non-blocking socket.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cerrno>

#include "net/loop/platform.h"
#include "net/media/built_in.h"
#include "net/media/local_name.h"
#include "net/media/read_share.h"
#include "net/media/sockets.h"
#include "net/media/stream_buffer.h"

namespace uma::media {
namespace {

constexpr size_t kMessagesPerCall = 64;
constexpr size_t kPartsPerCall = 4 * kMessagesPerCall;
static_assert(kMaxMessageParts < kPartsPerCall);
// Up to this size, joining the parts here costs less than having the kernel walk them.
constexpr size_t kJoinedBytes = 2 * kKiB;

// As many messages as one sendmsg takes, each after its length.
class Batch {
 public:
  explicit Batch(std::span<const Message> messages) {
    for (const Message message : messages) {
      const size_t size = size_of(message);
      UMA_ASSERT(size > 0 && size <= kMaxMessageBytes && message.size() <= kMaxMessageParts);
      if (count_ == kMessagesPerCall || part_count_ + 1 + message.size() > kPartsPerCall) break;
      lengths_[count_] = static_cast<StreamBuffer::Length>(size);
      add(bytes_of(lengths_[count_++]));
      for (const Bytes part : message) add(part);
    }
  }

  ssize_t send(int socket) {
    if (bytes_ <= kJoinedBytes) {
      std::array<std::byte, kJoinedBytes> joined;
      for (size_t i = 0, offset = 0; i < part_count_; offset += parts_[i++].iov_len) {
        std::memcpy(&joined[offset], parts_[i].iov_base, parts_[i].iov_len);
      }
      return ::send(socket, joined.data(), bytes_, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    const msghdr header{.msg_iov = parts_.data(), .msg_iovlen = part_count_};
    return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  size_t count() const { return count_; }

  // How many messages the first `sent` bytes begin. `rest` gets what remains of the last.
  size_t begun(size_t sent, Buffer& rest) const {
    size_t messages = 0;
    size_t end = 0;
    while (end < sent) end += sizeof(StreamBuffer::Length) + lengths_[messages++];
    if (end == sent) return messages;
    rest = Buffer::with_capacity(end - sent);
    for (size_t i = 0, offset = 0; offset < end; offset += parts_[i++].iov_len) {
      const Bytes part = bytes_at(parts_[i].iov_base, parts_[i].iov_len);
      rest.append(part.subspan(std::min(part.size(), sent - std::min(sent, offset))));
    }
    return messages;
  }

 private:
  void add(Bytes part) {
    if (!part.empty()) parts_[part_count_++] = {const_cast<std::byte*>(part.data()), part.size()};
    bytes_ += part.size();
  }

  std::array<StreamBuffer::Length, kMessagesPerCall> lengths_;
  std::array<iovec, kPartsPerCall> parts_;
  size_t count_ = 0;
  size_t part_count_ = 0;
  size_t bytes_ = 0;
};

// All of a thread's connections take turns, whichever medium made them.
constinit thread_local TimePoint exchange_until;

class TcpConnection : public Connection {
 public:
  explicit TcpConnection(Loop& loop) : loop_(loop), share_(exchange_until) {}

  bool adopt(Fd socket) {
    SocketAddress remote;
    getpeername(socket.get(), remote.get(), &remote.size);
    peer_ = remote.to_address();
    if (!assign(std::move(socket))) return false;
    start();
    return true;
  }

  void dial(const Address& address) {
    peer_ = address;
    lookup_ = loop_.platform().look_up(address.host, [this](const HostAddresses& found) {
      lookup_.reset();
      try {
        for (const std::string& host : found.numeric) {
          candidates_.push_back(resolve({.host = host, .port = peer_.port}).front());
        }
      } catch (const Failure& failure) {
        return connect_next(failure.what());
      }
      connect_next(found.error);
    });
  }

  size_t send(std::span<const Message> messages) override {
    size_t taken = 0;
    while (writable_ && taken < messages.size()) {
      Batch batch(messages.subspan(taken));
      const ssize_t sent = batch.send(socket_.get());
      if (sent < 0 && errno != EAGAIN) {
        stop_sending();
        break;
      }
      const size_t bytes = sent < 0 ? 0 : static_cast<size_t>(sent);
      share_.sent(bytes, loop_.now());
      const size_t begun = batch.begun(bytes, unsent_);
      taken += begun;
      if (unsent_ || begun < batch.count()) await_room();
    }
    return taken;
  }

  std::string peer() const override { return peer_.to_string(); }

  std::string local_host() override {
    SocketAddress local;
    getsockname(socket_.get(), local.get(), &local.size);
    return local.to_address().host;
  }

  std::string local_name() override { return local_name_of(socket_.get()); }

 private:
  // False if the kernel has no room to watch it.
  bool assign(Fd socket) {
    try {
      watch_.emplace(loop_, socket.get(), [this] { read(); });
    } catch (const Failure&) {
      return false;
    }
    socket_ = std::move(socket);
    return true;
  }

  void disconnect() {
    watch_.reset();
    socket_.reset();
  }

  // `error` is why the last attempt failed.
  void connect_next(std::string error) {
    disconnect();
    while (!candidates_.empty()) {
      SocketAddress remote = candidates_.front();
      candidates_.erase(candidates_.begin());
      Fd fresh(socket(remote.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
      if (fresh && (connect(fresh.get(), remote.get(), remote.size) == 0 || errno == EINPROGRESS)) {
        if (!assign(std::move(fresh))) return close(cannot_reach(peer_, "epoll has no room"));
        watch_->set_paused(true);
        return watch_->when_writable([this] { on_connected(); });
      }
      error = strerror(errno);
    }
    close(cannot_reach(peer_, error));
  }

  void on_connected() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return connect_next(strerror(error));
    start();
    handlers_.call(&Handlers::on_writable);
  }

  void start() {
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    writable_ = true;
    watch_->set_paused(false);
  }

  // One read a round is fair to other connections, and lets the replies leave first.
  void read() {
    const MutableBytes space = input_.space();
    const size_t most = std::min(space.size(), share_.limit(loop_.now()));
    const ssize_t size = recv(socket_.get(), space.data(), most, MSG_DONTWAIT);
    if (size == 0) return close(connection_lost());
    if (size < 0 && errno != EAGAIN) return close(connection_lost(strerror(errno)));
    const size_t bytes = size < 0 ? 0 : static_cast<size_t>(size);
    share_.read(bytes, loop_.now());
    const Buffer keep_alive = input_.commit(bytes);
    while (const std::optional<Bytes> message = input_.next()) {
      if (!handlers_.call(&Handlers::on_message, *message)) return;
    }
    if (input_.corrupt()) close({UMA_ERROR_PROTOCOL, "the peer does not speak UMA on tcp"});
  }

  void await_room() {
    writable_ = false;
    watch_->when_writable([this] { resume(); });
  }

  void resume() {
    if (unsent_) {
      const ssize_t sent =
          ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent < 0) return errno == EAGAIN ? await_room() : stop_sending();
      const Bytes rest = unsent_.bytes().subspan(static_cast<size_t>(sent));
      unsent_ = rest.empty() ? Buffer() : Buffer::copy_of(rest);
      if (unsent_) return await_room();
    }
    writable_ = true;
    handlers_.call(&Handlers::on_writable);
  }

  // Reading reports the end, after the peer's last messages.
  void stop_sending() {
    writable_ = false;
    shutdown(socket_.get(), SHUT_RDWR);
  }

  void close(const Failure& reason) {
    writable_ = false;
    disconnect();
    handlers_.call(&Handlers::on_close, reason);
  }

  Loop& loop_;
  ReadShare share_;
  Address peer_;
  std::shared_ptr<void> lookup_;
  std::vector<SocketAddress> candidates_;
  Fd socket_;
  std::optional<Watch> watch_;
  StreamBuffer input_;
  Buffer unsent_;  // the end of a message that the socket took in part
  bool writable_ = false;
};

class TcpMedium : public Medium {
 public:
  explicit TcpMedium(Loop& loop) : loop_(loop) {}

  std::unique_ptr<Listener> listen(const Address& address, Listener::OnAccept on_accept) override {
    require_host(address, "tcp");
    Address bound = address;
    Fd listening = listen_tcp(bound);
    return std::make_unique<SocketListener>(
        loop_, std::move(listening), bound,
        [&loop = loop_, on_accept = std::move(on_accept)](Fd socket) {
          auto connection = std::make_unique<TcpConnection>(loop);
          if (connection->adopt(std::move(socket))) on_accept(std::move(connection));
        });
  }

  std::unique_ptr<Connection> dial(const Address& address) override {
    require_host(address, "tcp");
    auto connection = std::make_unique<TcpConnection>(loop_);
    connection->dial(address);
    return connection;
  }

 private:
  Loop& loop_;
};

}  // namespace

std::shared_ptr<Medium> open_tcp(Loop& loop) { return std::make_shared<TcpMedium>(loop); }

}  // namespace uma::media
