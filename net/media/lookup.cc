#include "net/media/lookup.h"

#include <arpa/inet.h>

#include <csignal>
#include <mutex>
#include <thread>

namespace uma::media {
namespace {

bool is_numeric(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

// The thread takes no signal: those are for the loop's.
void run_apart(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> blocked(&before, restore);
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::system_error& error) {
    throw Failure(UMA_ERROR_SYSTEM, std::string("cannot start a thread: ") + error.what());
  }
}

}  // namespace

// A name server cannot be hurried, so the thread may outlive the Lookup.
struct Lookup::Shared {
  void find(const Address& address) {
    Result found;
    try {
      found.addresses = resolve(address);
    } catch (const Failure& failure) {
      found.error = failure.what();
    }
    const std::lock_guard lock(mutex);
    result = std::move(found);
    ring_doorbell(done.get());
  }

  Result take() {
    const std::lock_guard lock(mutex);
    clear_doorbell(done.get());
    return std::move(result);
  }

  Fd done = make_doorbell();
  std::mutex mutex;
  Result result;
};

Lookup::Lookup(Loop& loop, const Address& address, std::function<void(Result)> on_done)
    : shared_(std::make_shared<Shared>()),
      watch_(loop, shared_->done.get(),
             [this, on_done = std::move(on_done)] { on_done(shared_->take()); }) {
  if (is_numeric(address.host)) {
    shared_->find(address);
  } else {
    run_apart([shared = shared_, address] { shared->find(address); });
  }
}

}  // namespace uma::media
