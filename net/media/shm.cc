// The shm medium: two rings in a memory file that the dialer passes over a Unix socket. The socket
// then carries the doorbells, and its end is the peer's death.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>

#include "base/mapping.h"
#include "base/ring.h"
#include "net/media/built_in.h"
#include "net/media/sockets.h"

namespace uma::media {
namespace {

constexpr size_t kRingBytes = 256 * kKiB;
constexpr int kRecordsPerPoll = 64;
static_assert(kMaxMessageBytes <= ring::max_record(kRingBytes));

// Ring 0 carries what the dialer sends.
struct Shared {
  std::array<RingState, 2> states;
  alignas(kPageBytes) std::array<std::array<std::byte, kRingBytes>, 2> rings;
};

// Whether the peer is unable to make a mapping of `fd` fault.
bool is_safe_to_map(int fd) {
  const int seals = fcntl(fd, F_GET_SEALS);
  struct stat file{};
  struct statfs system{};
  return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(fd, &file) == 0 &&
         file.st_size == sizeof(Shared) && fstatfs(fd, &system) == 0 &&
         system.f_type == TMPFS_MAGIC;
}

class ShmConnection : public Connection {
 public:
  ShmConnection(Loop& loop, Fd socket)
      : socket_(std::move(socket)),
        watch_(loop, socket_.get(), [this] { mapping_ ? answer_doorbell() : receive_memory(); }),
        poller_(loop, {.poll = [this] { return poll(); }, .arm = [this] { return arm(); }}) {}

  void offer_memory() {
    const Fd memory = make_sealed_memfd("uma-link", sizeof(Shared));
    const int fd = memory.get();
    if (!send_message(socket_.get(), bytes_of(std::byte{}), {&fd, 1})) {
      throw connection_lost(strerror(errno));
    }
    attach(fd, 0);
  }

  size_t send(std::span<const Message> messages) override {
    if (closed_) return 0;
    size_t taken = 0;
    for (const Message message : messages) {
      const size_t size = size_of(message);
      UMA_ASSERT(size > 0 && size <= kMaxMessageBytes);
      std::byte* record = mapping_ ? writer_.append(size) : nullptr;
      if (record == nullptr) {
        refused_bytes_ = size;
        poller_.wake();
        break;
      }
      gather(message, record);
      if (writer_.publish()) ring_peer();
      ++taken;
    }
    return taken;
  }

  std::string peer() const override {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    return "process " + std::to_string(credentials.pid);
  }

  std::string local_name() override { return "shm"; }

 private:
  void attach(int fd, size_t sending) {
    mapping_ = std::make_shared<Mapping>(fd, sizeof(Shared));
    auto& shared = *reinterpret_cast<Shared*>(mapping_->data());
    writer_ = {shared.states[sending], shared.rings[sending]};
    reader_ = {shared.states[1 - sending], shared.rings[1 - sending]};
    poller_.wake();
  }

  void receive_memory() {
    std::byte byte{};
    std::vector<Fd> fds;
    const ptrdiff_t size = receive_message(socket_.get(), {&byte, 1}, &fds);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) return close(size == 0 ? connection_lost() : connection_lost(strerror(errno)));
    if (fds.size() != 1 || !is_safe_to_map(fds[0].get())) {
      return close({UMA_ERROR_PROTOCOL, "the peer sent no sealed memory file of the right size"});
    }
    try {
      attach(fds[0].get(), 1);
    } catch (const Failure& failure) {
      close(failure);
    }
  }

  // A full socket holds doorbells enough, and a broken one is found by reading.
  void ring_peer() { ::send(socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

  void answer_doorbell() {
    std::byte byte{};
    const ssize_t size = recv(socket_.get(), &byte, 1, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) peer_gone_ = true;
    poller_.wake();
  }

  bool poll() {
    if (closed_ || !mapping_) return false;
    bool progress = false;
    for (int i = 0; i < kRecordsPerPoll; ++i) {
      const std::optional<Bytes> message = reader_.peek();
      if (!message || message->empty() || message->size() > kMaxMessageBytes) {
        if (message || reader_.corrupt()) {
          close({UMA_ERROR_PROTOCOL, "the peer corrupted the link's ring"});
        } else if (peer_gone_) {
          close(connection_lost());
        } else {
          break;
        }
        return true;
      }
      progress = true;
      const auto keep_mapped = mapping_;
      if (!handlers_.call(&Handlers::on_message, *message)) return true;
      reader_.pop();
      if (reader_.release()) ring_peer();
    }
    if (refused_bytes_ == 0 || !writer_.fits(refused_bytes_)) return progress;
    refused_bytes_ = 0;
    handlers_.call(&Handlers::on_writable);
    return true;
  }

  bool arm() {
    if (closed_ || !mapping_) return true;
    return !peer_gone_ && reader_.arm() && (refused_bytes_ == 0 || writer_.arm(refused_bytes_));
  }

  void close(const Failure& reason) {
    closed_ = true;
    watch_.set_paused(true);
    shutdown(socket_.get(), SHUT_RDWR);
    handlers_.call(&Handlers::on_close, reason);
  }

  Fd socket_;
  Watch watch_;
  Poller poller_;
  std::shared_ptr<Mapping> mapping_;  // null until the dialer's file arrives
  RingWriter writer_;
  RingReader reader_;
  size_t refused_bytes_ = 0;  // of the message that waits for room
  bool peer_gone_ = false;    // what it left in the ring is still delivered
  bool closed_ = false;
};

class ShmMedium : public Medium {
 public:
  explicit ShmMedium(Loop& loop) : loop_(loop) {}

  std::unique_ptr<Listener> listen(const Address& address, Listener::OnAccept on_accept) override {
    return std::make_unique<SocketListener>(
        loop_, listen_unix(path_of(address)), address,
        [&loop = loop_, on_accept = std::move(on_accept)](Fd socket) {
          std::unique_ptr<Connection> connection;
          try {
            connection = std::make_unique<ShmConnection>(loop, std::move(socket));
          } catch (const Failure&) {
            return;  // The kernel has no room to watch it. The dialer tries again.
          }
          on_accept(std::move(connection));
        });
  }

  std::unique_ptr<Connection> dial(const Address& address) override {
    Fd socket = connect_unix(path_of(address));
    if (!socket) throw cannot_reach(address, strerror(errno));
    auto connection = std::make_unique<ShmConnection>(loop_, std::move(socket));
    connection->offer_memory();
    return connection;
  }

 private:
  static const std::string& path_of(const Address& address) {
    if (address.is_unix()) return address.path;
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "the shm medium needs unix:PATH, not " + address.to_string());
  }

  Loop& loop_;
};

}  // namespace

std::shared_ptr<Medium> open_shm(Loop& loop) { return std::make_shared<ShmMedium>(loop); }

}  // namespace uma::media
