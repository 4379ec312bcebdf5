#include "tests/link/relay/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "base/failure.h"

namespace uma::test {
namespace {

using Length = uint32_t;
constexpr size_t kHandshakeMessages = 2;

// `action` is bind or connect.
template <class Action>
Fd loopback_socket(uint16_t port, const Action& action) {
  Fd made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;  // accepted sockets inherit it
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  if (action(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    made.reset();
  }
  return made;
}

// Empty at the end.
std::string read_message(const Fd& from) {
  Length length = 0;
  if (recv(from.get(), &length, sizeof length, MSG_WAITALL) != sizeof length) return {};
  std::string message(sizeof length + length, 0);
  std::memcpy(message.data(), &length, sizeof length);
  if (recv(from.get(), &message[sizeof length], length, MSG_WAITALL) != ssize_t{length}) return {};
  return message;
}

// An end that has gone is found by reading.
void write_to(const Fd& to, const std::string& bytes) {
  send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

Relay::Relay(const Island& listeners, const Island& dialers, uint16_t port) : port_(port) {
  dialers.enter();
  listener_ = loopback_socket(port, bind);
  if (!listener_ || listen(listener_.get(), SOMAXCONN) != 0) throw_errno("the relay cannot listen");
  acceptor_ = std::thread([this, &listeners] {
    listeners.enter();
    accept_all();
  });
}

Relay::~Relay() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const Passage& passage : passages_) {
    for (const Fd& end : passage.towards) shutdown(end.get(), SHUT_RDWR);
  }
  for (std::thread& carrier : carriers_) carrier.join();
}

void Relay::accept_all() {
  while (Fd dialer{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const std::lock_guard lock(mutex_);
    Passage& passage = passages_.emplace_back();
    passage.towards[kToDialer] = std::move(dialer);
    passage.towards[kToListener] = loopback_socket(port_, connect);
    for (const Direction direction : {kToListener, kToDialer}) {
      carriers_.emplace_back([this, &passage, direction] { carry(passage, direction); });
    }
  }
}

void Relay::carry(Passage& passage, Direction direction) {
  for (bool goes_on = true; goes_on;) {
    std::string message = read_message(passage.towards[1 - direction]);
    if (message.empty()) break;
    goes_on = record_and_tamper(passage, direction, message);
    const std::lock_guard lock(passage.writing[direction]);
    write_to(passage.towards[direction], message);
  }
  for (const Fd& end : passage.towards) shutdown(end.get(), SHUT_RDWR);
}

bool Relay::record_and_tamper(Passage& passage, Direction direction, std::string& message) {
  const std::lock_guard lock(mutex_);
  Messages& earlier = passage.recorded[direction];
  earlier.push_back(message);
  if (tricks_.empty() || earlier.size() <= kHandshakeMessages || random_() % one_in_ != 0) {
    return true;
  }
  const auto offset = static_cast<Length>(1 + random_() % (message.size() - sizeof(Length) - 1));
  const Messages& opposite = passage.recorded[1 - direction];
  switch (tricks_[played_++ % tricks_.size()]) {
    case kFlip:
      message[sizeof offset + offset] ^= 1;
      break;
    case kShorten:
      message.resize(sizeof offset + offset);
      std::memcpy(message.data(), &offset, sizeof offset);
      break;
    case kRemove:
      message.clear();
      break;
    case kReplay:
      message += earlier[random_() % earlier.size()];
      break;
    case kReflect:
      message += opposite.back();
      break;
    case kSever:
      message.resize(offset);
      return false;
  }
  return true;
}

void Relay::tamper(const std::vector<Trick>& tricks, unsigned one_in) {
  const std::lock_guard lock(mutex_);
  tricks_ = tricks;
  one_in_ = one_in;
}

size_t Relay::tricks_played() {
  const std::lock_guard lock(mutex_);
  return played_;
}

size_t Relay::connections() {
  const std::lock_guard lock(mutex_);
  return passages_.size();
}

Relay::Passage& Relay::passage_at(size_t connection) {
  const std::lock_guard lock(mutex_);
  UMA_ASSERT(connection < passages_.size());
  return *std::next(passages_.begin(), static_cast<ptrdiff_t>(connection));
}

Relay::Messages Relay::recorded(size_t connection, Direction direction) {
  const Passage& passage = passage_at(connection);
  const std::lock_guard lock(mutex_);
  return passage.recorded[direction];
}

bool Relay::has_seen(const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  for (const Passage& passage : passages_) {
    for (const Messages& messages : passage.recorded) {
      for (const std::string& message : messages) {
        if (message.find(bytes) != std::string::npos) return true;
      }
    }
  }
  return false;
}

void Relay::inject(size_t connection, Direction direction, const Messages& messages) {
  Passage& passage = passage_at(connection);
  const std::lock_guard lock(passage.writing[direction]);
  for (const std::string& message : messages) write_to(passage.towards[direction], message);
}

std::string Relay::impersonate(const Messages& messages) const {
  const Fd connection = loopback_socket(port_, connect);
  std::string answers;
  for (size_t i = 0; i < messages.size(); ++i) {
    write_to(connection, messages[i]);
    if (i < kHandshakeMessages) answers += read_message(connection);
  }
  for (std::string more; !(more = read_message(connection)).empty();) answers += more;
  return answers;
}

}  // namespace uma::test
