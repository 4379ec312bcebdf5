#include "libuma/inspect/inspector.h"

#include <charconv>
#include <cstdlib>

#include "libuma/device/strict.h"
#include "libuma/inspect/accesses.h"
#include "libuma/inspect/log.h"
#include "libuma/inspect/shaker.h"
#include "libuma/inspect/shared_block.h"
#include "libuma/inspect/tally.h"
#include "libuma/support/try.h"
#include "libuma/window/window.h"
#include "protocol/check/files.h"

namespace uma::lib::inspect {
namespace {

using check::Kind;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

class Inspector final : public Observer {
 public:
  Inspector(Process& process, const Settings& settings) : space_(process.space()) {
    if (settings.checks()) {
      open_log(settings.log_folder.c_str());
      append({.kind = Kind::kStart,
              .flags = Strict::is_asked_for() ? check::kStrict : check::Flag{},
              .address = static_cast<uint64_t>(process.rank()),
              .value = static_cast<uint64_t>(getpid())});
      observe_outside();
    }
    if (settings.shake_seed) {
      shaker_ = std::make_unique<Shaker>(process.port(), Dice(*settings.shake_seed, process.rank()),
                                         process.size());
      scheduler_ = &shaker_->schedule();
    }
    sees_accesses_ = settings.checks();
    checks_strictly_ = settings.checks() && Strict::is_asked_for();
    holds_records_ = shaker_ != nullptr;
  }
  ~Inspector() override { stop(); }

  void count_in(profile::Tally* tally) override { tally_.store(tally, std::memory_order_release); }

  uma_status on_record(Origin origin, RecordKind kind, bool is_posted, Parts body,
                       FunctionRef<uma_status> send) override {
    return shaker_->pass(origin, kind, is_posted, body, send);
  }
  check::Stack caller() override { return sees_accesses() ? here() : check::Stack{}; }

  TrapSample on_trap_begin() override {
    profile::Tally* counters = tally();
    return counters != nullptr ? count_trap(*counters) : TrapSample{};
  }
  void on_trap_end(TrapSample sample, VirtualAddress instruction, bool writes) override {
    if (profile::Tally* counters = sample.weight != 0 ? tally() : nullptr)
      time_trap(*counters, sample, instruction, writes);
  }
  void on_failed_access(VirtualAddress address) override {
    if (profile::Tally* counters = tally()) count_failed_access(*counters);
    note({.kind = Kind::kRefused,
          .flags = is_in_try() ? check::kHandled : 0U,
          .address = address.value,
          .bytes = 1});
  }
  void on_cache_fill(size_t bytes) override {
    if (profile::Tally* counters = tally()) count_cache_fill(*counters, bytes);
  }

  void stop() override {
    if (!running_.exchange(false)) return;
    if (shaker_) shaker_->stop();
    if (!sees_accesses()) return;
    log({.kind = Kind::kExit});
    // Whoever waits for this process, or starts after it, comes after all that it did.
    signal_outside();
    close_log();
  }

 private:
  profile::Tally* tally() const { return tally_.load(std::memory_order_acquire); }

  uma_status on_access(const MemoryAccess& access, FunctionRef<uma_status> run) override {
    if (shaker_ && running_) shaker_->schedule().before_access(access);
    if (logs_accesses()) return log_access(space_, access, run);
    const Scoped<bool> nested(access_context.is_observed, true);
    return run();
  }

  void on_event(const check::Event& event) override {
    if (!running_ || in_forked_child()) return;
    const bool is_meeting = event.kind == Kind::kArrive || event.kind == Kind::kDepart;
    const bool is_lifetime = event.kind >= Kind::kAllocate && event.kind <= Kind::kUnbind;
    if (is_meeting || is_lifetime ? sees_accesses() : logs_accesses()) log_event(event);
    if (shaker_) shaker_->after_event(event.kind);
  }

  AddressSpace& space_;
  std::unique_ptr<Shaker> shaker_;
  std::atomic<profile::Tally*> tally_{nullptr};
  std::atomic<bool> running_{true};
};

class SharedTally : public Feature {
 public:
  explicit SharedTally(Process& process)
      : process_(process), block_(process, profile::kShareTally, profile::kWithdrawTally) {
    process.observer().count_in(&tally());
  }
  ~SharedTally() override { process_.observer().count_in(nullptr); }

  profile::Tally& tally() const { return block_.get(); }

 private:
  Process& process_;
  SharedBlock<profile::Tally> block_;
};

}  // namespace

Settings read_settings() {
  Settings settings{std::string(variable(check::kFolderVariable))};
  const std::string_view text = variable(check::kSeedVariable);
  if (text.empty()) return settings;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), settings.shake_seed.emplace());
  if (error == std::errc{} && end == text.end()) return settings;
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                std::string(check::kSeedVariable) + "=" + std::string(text) + " is not a seed");
}

std::unique_ptr<Observer> make_inspector(Process& process, const Settings& settings) {
  return std::make_unique<Inspector>(process, settings);
}

void share_tally(Process& process) { process.feature<SharedTally>(); }

const profile::Tally& shared_tally(Process& process) {
  return process.feature<SharedTally>().tally();
}

}  // namespace uma::lib::inspect
