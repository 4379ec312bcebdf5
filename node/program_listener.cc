#include "node/program_listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/log/log.h"

namespace uma::node {
namespace {

// Connections that have said nothing. One more ends the oldest.
constexpr size_t kMaxWaiting = 2048;

void refuse(int socket, const Failure& failure) {
  program::Welcome welcome{.version = program::kVersion, .status = failure.status()};
  std::string_view(failure.what()).copy(welcome.sentence, sizeof welcome.sentence - 1);
  send_message(socket, bytes_of(welcome));
}

}  // namespace

ProgramListener::ProgramListener(Loop& loop, std::string path,
                                 std::function<void(ProgramConnection&)> on_hello)
    : loop_(loop),
      path_(std::move(path)),
      on_hello_(std::move(on_hello)),
      listener_(listen_unix(path_)),
      watch_(loop, listener_.get(), [this] { accept(); }),
      resume_(loop, [this] { watch_.set_paused(false); }) {
  // Who may come is decided by the folder's mode, and by each channel.
  chmod(path_.c_str(), 0666);
}

ProgramListener::~ProgramListener() { unlink(path_.c_str()); }

void ProgramListener::accept() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket) {
    if (errno != EMFILE && errno != ENFILE) return;
    log::warning("out of descriptors, so programs must wait; raise `ulimit -n`");
    watch_.set_paused(true);
    resume_.set_after(1s);
    return;
  }
  if (waiting_.size() == kMaxWaiting) waiting_.pop_front();
  const auto waiting = waiting_.insert(waiting_.end(), {std::move(socket), nullptr});
  try {
    waiting->watch = std::make_unique<Watch>(loop_, waiting->socket.get(),
                                             [this, waiting] { read_hello(waiting); });
  } catch (const Failure& failure) {
    log::warning("turned a program away: {}", failure.what());
    waiting_.erase(waiting);
  }
}

void ProgramListener::read_hello(std::list<Waiting>::iterator waiting) {
  ProgramConnection connection{};
  const ptrdiff_t size =
      receive_message(waiting->socket.get(), writable_bytes_of(connection.hello));
  if (size < 0 && errno == EAGAIN) return;
  waiting->watch.reset();
  connection.socket = std::move(waiting->socket);
  waiting_.erase(waiting);
  if (size == 0) return;

  try {
    program::Hello& hello = connection.hello;
    if (size != sizeof hello || hello.version != program::kVersion) {
      throw Failure(UMA_ERROR_PROTOCOL, "libuma and uma-node are from different releases");
    }
    ucred peer{};
    socklen_t peer_size = sizeof peer;
    if (getsockopt(connection.socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
      throw_errno("cannot tell who the program is");
    }
    connection.pid = peer.pid;
    connection.uid = peer.uid;
    hello.job[sizeof hello.job - 1] = hello.channel[sizeof hello.channel - 1] = '\0';
    on_hello_(connection);
  } catch (const Failure& failure) {
    refuse(connection.socket.get(), failure);
  }
}

}  // namespace uma::node
