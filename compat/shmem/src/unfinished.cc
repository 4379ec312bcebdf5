#include "compat/shmem/src/unfinished.h"

#include <pthread.h>
#include <uma/fabric.h>

#include <csignal>
#include <cstdlib>
#include <utility>

#include "protocol/check/files.h"

namespace uma::shmem {
namespace {

using check::Kind;

// A program may spin on a peer's answer to what it has started, with no call that would hurry it.
constexpr Duration kDelay = 20ms;
constexpr size_t kMaxHeld = 1024;

bool is_shaken() {
  const char* seed = std::getenv(check::kSeedVariable);
  return seed != nullptr && *seed != 0;
}

void log_edge(Kind kind, const void* key, unsigned flags) {
  if (check::Recorder* recorder = uma_recorder())
    recorder->log({.kind = kind,
                   .space = check::Space::kHost,
                   .flags = flags,
                   .address = check::key_of(key)});
}

// While it lives, what this thread does is that agent's.
class ActingAs {
 public:
  ActingAs(const check::Agent& agent, const check::Stack* origin) {
    if (recorder_ != nullptr) before_ = std::exchange(recorder_->role(), {agent, origin});
  }
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs() {
    if (recorder_ != nullptr) recorder_->role() = before_;
  }

 private:
  check::Recorder* recorder_ = uma_recorder();
  check::Role before_;
};

}  // namespace

bool is_checked() {
  const char* folder = std::getenv(check::kFolderVariable);
  return folder != nullptr && *folder != 0;
}

bool is_watched() { return is_checked() || is_shaken(); }

Unfinished::Unfinished() : delays_(is_shaken()) {
  if (check::Recorder* recorder = uma_recorder()) agent_ = recorder->begin_stream(uma_device());
}

Unfinished::~Unfinished() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (timer_.joinable()) timer_.join();
  if (check::Recorder* recorder = uma_recorder()) recorder->end_stream(agent_);
}

void Unfinished::start(Buffer buffer, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  has_started_ = true;
  check::Recorder* recorder = uma_recorder();
  const Held& held = held_.emplace_back(
      Held{buffer, std::move(work), recorder != nullptr ? recorder->caller() : check::Stack{}});
  log_edge(Kind::kSignal, &held, check::kAfresh);
  if (!delays_ || held_.size() == kMaxHeld) return run_held();
  changed_.notify_one();
  if (timer_.joinable()) return;
  // The thread inherits the mask, so the program's signals go to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  timer_ = std::thread([this] { keep_time(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Unfinished::hurry() {
  const std::lock_guard lock(mutex_);
  run_held();
}

void Unfinished::finish(const std::function<void()>& last) {
  const std::lock_guard lock(mutex_);
  if (!has_started_) return;
  run_held();
  {
    const ActingAs acting(agent_, nullptr);
    last();
    log_edge(Kind::kSignal, this, check::kAfresh);
  }
  log_edge(Kind::kObserve, this, check::kForgets);
}

void Unfinished::run(const Held& held) {
  const ActingAs acting(agent_, &held.origin);
  log_edge(Kind::kObserve, &held, check::kForgets);
  // The other side may be a flag, but this one never is.
  check::Location place;
  if (check::Recorder* recorder = uma_recorder(); recorder != nullptr && held.buffer.bytes != 0 &&
                                                  recorder->locate(held.buffer.start, place) &&
                                                  place.space == check::Space::kFabric) {
    recorder->log({.kind = held.buffer.use,
                   .flags = check::kData | (held.buffer.use == Kind::kRead ? check::kCopied : 0U),
                   .address = reinterpret_cast<uintptr_t>(held.buffer.start),
                   .place = place.place,
                   .bytes = std::min<uint64_t>(held.buffer.bytes, place.bytes),
                   .stack = held.origin});
  }
  held.work();
}

void Unfinished::run_held() {
  for (; !held_.empty(); held_.pop_front()) run(held_.front());
}

void Unfinished::keep_time() {
  pthread_setname_np(pthread_self(), "uma-shmem");
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return is_stopping_ || !held_.empty(); });
    if (changed_.wait_for(lock, kDelay, [this] { return is_stopping_; })) return;
    run_held();
  }
}

}  // namespace uma::shmem
