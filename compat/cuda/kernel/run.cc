#include "compat/cuda/kernel/run.h"

#include <fmt/core.h>
#include <sched.h>
#include <uma/fabric.h>
#include <uma/recovery.h>

#include <charconv>
#include <cstdio>
#include <thread>

#include "compat/cuda/kernel/fabric_memory.h"
#include "compat/cuda/kernel/idling.h"
#include "compat/cuda/kernel/kernel_recorder.h"
#include "compat/cuda/kernel/shaking.h"

namespace uma::cuda {
namespace {

using ptx::Fault;

// A shorter kernel would be over before a helper was warm.
constexpr Duration kHelpDelay = 300us;
constexpr Duration kReportInterval = 100ms;
constexpr int kMaxWorkers = 64;
constexpr int kDaemonCores = 3;  // two nodes and a switch

// The host's cores are shared among the job's ranks, less those that a kernel's remote accesses
// keep busy in the daemons.
int count_workers(bool uses_fabric) {
  const std::string_view setting =
      getenv("UMA_CUDA_WORKERS") != nullptr ? getenv("UMA_CUDA_WORKERS") : "";
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  int workers = (count - (uses_fabric ? kDaemonCores : 0)) / std::max(uma_size(), 1);
  std::from_chars(setting.begin(), setting.end(), workers);
  return std::clamp(workers, 1, kMaxWorkers);
}

// Helpers are shared by all of the process's kernels.
constinit std::atomic<int> busy_helpers{0};

bool take_helper(bool uses_fabric) {
  static const std::array workers{count_workers(false), count_workers(true)};
  if (busy_helpers.fetch_add(1) + 1 < workers[uses_fabric ? 1 : 0]) return true;
  --busy_helpers;
  return false;
}

// The program's memory, and the few bytes in which a cooperative grid keeps its barrier.
class LaunchAddresses : public AddressView {
 public:
  explicit LaunchAddresses(const AddressView& program) : program_(program) {}

  uint64_t workspace() const { return reinterpret_cast<uint64_t>(workspace_.data()); }
  std::optional<ptx::Region> find(uint64_t address) const override {
    if (address - workspace() >= sizeof workspace_) return program_.find(address);
    return ptx::Region{workspace(), workspace() + sizeof workspace_, workspace(),
                       ptx::Region::kDirect, true};
  }
  std::string describe(uint64_t address) const override { return program_.describe(address); }
  uint64_t version() const override { return program_.version(); }

 private:
  const AddressView& program_;
  alignas(256) mutable std::array<std::byte, 256> workspace_{};
};

class KernelRun {
 public:
  KernelRun(int device, const AddressView& addresses, const ptx::Launch& launch,
            const std::atomic<bool>& cancel)
      : device_(device),
        addresses_(addresses),
        grid_(launch, launch.is_cooperative ? addresses_.workspace() : 0),
        cancel_(cancel) {}

  std::optional<Fault> run() {
    if (checker() != nullptr) recorder_.emplace(addresses_, grid_.launch, grid_.workspace);
    work(true);
    helpers_.clear();
    std::fflush(stdout);
    return std::move(fault_);
  }

 private:
  // One thread's part.
  struct Shift {
    KernelRun& run;
    FabricMemory& memory;
    ptx::Worker& worker;
    Idling& idling;
    Shaking* shaking;  // or null
    bool recruits;
  };

  void work(bool recruits) {
    const LoggedAs logged(recorder_ ? recorder_->role() : check::Role{});
    FabricMemory memory(device_, addresses_, *grid_.launch.kernel,
                        recorder_ ? &*recorder_ : nullptr);
    std::optional<Shaking> shaking;
    std::optional<ptx::Worker> plain;
    auto* scheduler = uma_scheduler();
    ptx::Worker& worker = scheduler != nullptr ? shaking.emplace(*scheduler, grid_, memory).worker()
                                               : plain.emplace(grid_, memory);
    Idling idling(worker);
    Shift shift{*this, memory, worker, idling, shaking ? &*shaking : nullptr, recruits && !shaking};
    // Memory that is mapped here can still fail: it may be poisoned, or be freed by its owner.
    const uma_status status = uma_try(
        [](void* its) { static_cast<Shift*>(its)->run.work_until_done(*static_cast<Shift*>(its)); },
        &shift);
    if (status != UMA_OK) fail(worker.locate({Fault::kMemory, uma_last_error(), status}));
    memory.close();
  }

  void work_until_done(const Shift& shift) try {
    TimePoint recruits = shift.recruits ? Clock::now() + kHelpDelay : kNever;
    TimePoint reports = Clock::now() + kReportInterval;
    for (ptx::Worker::State state{}; (state = shift.worker.run()) != ptx::Worker::State::kDone;) {
      if (has_failed_) return;
      if (cancel_)
        return fail(
            {Fault::kCancelled, fmt::format("kernel {} was cancelled", grid_.launch.kernel->name)});
      const auto pause = [&] {
        state == ptx::Worker::State::kWorking
            ? shift.idling.go_on()
            : shift.idling.pause(state == ptx::Worker::State::kCounting);
      };
      shift.shaking != nullptr ? shift.shaking->let_others_run(state, pause) : pause();
      const TimePoint now = Clock::now();
      if (now > recruits && state != ptx::Worker::State::kIdle) {
        recruit(shift.memory.is_in_use());
        recruits = now + kReportInterval;
      }
      if (now > reports) {
        shift.memory.report_traffic();
        reports = now + kReportInterval;
      }
    }
  } catch (Fault& fault) {
    fail(std::move(fault));
  } catch (const std::exception& error) {
    fail(shift.worker.locate({Fault::kMemory, error.what(), UMA_ERROR_OUT_OF_MEMORY}));
  }

  void recruit(bool uses_fabric) {
    while (helpers_.size() < grid_.untaken() && take_helper(uses_fabric)) {
      try {
        helpers_.emplace_back([this] {
          uma_set_device(device_);
          work(false);
          --busy_helpers;
        });
      } catch (const std::system_error&) {
        --busy_helpers;  // the kernel runs on without it
        return;
      }
    }
  }

  void fail(Fault fault) {
    if (!has_failed_.exchange(true)) fault_ = std::move(fault);
  }

  const int device_;
  LaunchAddresses addresses_;
  ptx::Grid grid_;
  const std::atomic<bool>& cancel_;
  std::atomic<bool> has_failed_{false};
  std::optional<Fault> fault_;
  std::optional<KernelRecorder> recorder_;
  std::vector<std::jthread> helpers_;
};

}  // namespace

std::optional<Fault> run_kernel(int device, const AddressView& addresses, const ptx::Launch& launch,
                                const std::atomic<bool>& cancel) {
  return KernelRun(device, addresses, launch, cancel).run();
}

}  // namespace uma::cuda
