#include "libuma/stream/launch.h"

#include <barrier>
#include <cstring>
#include <latch>
#include <optional>

#include "libuma/device/fences.h"
#include "libuma/device/transfer.h"
#include "libuma/support/arguments.h"
#include "libuma/support/on_unwind.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

// Blocks mostly wait for the fabric, so more of them run than there are cores.
constexpr size_t kThreadsPerCore = 2;

struct Plan {
  Stream* stream;
  uma_kernel kernel;
  uma_dim3 grid;
  size_t blocks;
  bool cooperative;
  std::vector<std::max_align_t> argument;
};

class Launch {
 public:
  explicit Launch(const Plan& plan) : plan_(plan), process_(plan.stream->process()) {
    if (plan.cooperative) barrier_.emplace(static_cast<ptrdiff_t>(plan.blocks), NextPhase{&phase_});
  }

  uma_status run() {
    plan_.stream->queue().begin_work();
    acquire(process_);
    process_.observer().note({.kind = check::Kind::kLaunch, .value = 1});
    const size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    const size_t workers =
        plan_.cooperative ? plan_.blocks : std::min(plan_.blocks, kThreadsPerCore * cores);
    std::vector<std::jthread> threads;
    // No block starts until all have a thread, or one could wait for a block that never comes.
    note(guarded([&] {
      threads.reserve(workers);
      while (threads.size() + 1 < workers) threads.emplace_back([this] { work(); });
      return UMA_OK;
    }));
    all_have_threads_ = !failed_;
    start_.count_down();
    work();
    const Uninterrupted uninterrupted;  // a join is a cancellation point
    threads.clear();
    process_.observer().note(check::Kind::kKernelEnd);
    if (barrier_) {
      for (const char& key : keys_) observe_edge(process_.observer(), &key, check::kForgets);
    }
    note(release(process_));
    return failure_.report();
  }

  uma_status sync() {
    if (!barrier_)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "uma_grid_sync needs uma_launch_cooperative");
    note(release(process_));
    const char* key = current_key();
    signal_edge(process_.observer(), key, 0);
    barrier_->arrive_and_wait();
    observe_edge(process_.observer(), key);
    if (!failed_) {
      acquire(process_);
      return UMA_OK;
    }
    const std::lock_guard lock(mutex_);
    return failure_.report();
  }

 private:
  struct NextPhase {
    size_t* phase;
    void operator()() const noexcept { ++*phase; }
  };

  // A block may reach the next grid barrier before another has left the last, so two take turns.
  const char* current_key() const { return &keys_[phase_ % keys_.size()]; }

  void work() {
    const QueueScope scope(plan_.stream->queue());
    const Scoped blame(access_context.origin, origin_);
    start_.wait();
    if (!all_have_threads_) return;
    if (barrier_) {
      run_block(next_block_++);
      barrier_->arrive_and_drop();
      return;
    }
    for (size_t number = next_block_++; number < plan_.blocks && !failed_; number = next_block_++)
      run_block(number);
  }

  void run_block(size_t number) {
    const uma_dim3 grid = plan_.grid;
    const uma_dim3 index{static_cast<unsigned>(number % grid.x),
                         static_cast<unsigned>(number / grid.x % grid.y),
                         static_cast<unsigned>(number / grid.x / grid.y)};
    const uma_block block{sizeof block, index, grid, number, plan_.blocks, this};
    check::Agent agent = plan_.stream->agent();
    agent.actor = check::Actor::kBlock;
    agent.block = static_cast<uint32_t>(number);
    const ActingAs acting(agent);
    // For a kernel that returns a status of its own making.
    fail(UMA_OK, "the kernel gave up");
    OnUnwind ended([this] {
      note(fail(UMA_ERROR_SYSTEM, "%s", kThreadEnded));
      if (barrier_) barrier_->arrive_and_drop();
    });
    const uma_status status = guarded([&] { return plan_.kernel(&block, plan_.argument.data()); });
    ended.dismiss();
    if (barrier_) signal_edge(process_.observer(), current_key(), 0);
    process_.observer().note(check::Kind::kBlockEnd);
    if (status != UMA_OK) note(fail_while(status, "in block %zu of a kernel", number));
  }

  void note(uma_status status) {
    if (status == UMA_OK) return;
    const std::lock_guard lock(mutex_);
    if (!failed_.exchange(true)) failure_ = Result::of(status);
  }

  const Plan& plan_;
  Process& process_;
  std::latch start_{1};
  bool all_have_threads_ = false;
  const check::Stack* origin_ = access_context.origin;
  std::array<char, 2> keys_{};
  size_t phase_ = 0;
  std::optional<std::barrier<NextPhase>> barrier_;
  std::atomic<size_t> next_block_{0};
  std::mutex mutex_;
  std::atomic<bool> failed_{false};
  Result failure_;
};

// Any aligned word of the argument may be a pointer.
Use use_of(const Plan& plan, size_t argument_bytes) {
  Use use{.is_kernel = true};
  const auto* bytes = reinterpret_cast<const std::byte*>(plan.argument.data());
  for (size_t at = 0; at + sizeof(void*) <= argument_bytes; at += sizeof(void*)) {
    const void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), bytes + at, sizeof word);
    if (touches_window(word, 1)) use.named.push_back(Span::of(word, 1));
  }
  return use;
}

}  // namespace

void add_launch(Stream& stream, uma_kernel kernel, uma_dim3 grid, Bytes argument,
                bool cooperative) {
  grid = {grid.x, std::max(grid.y, 1U), std::max(grid.z, 1U)};
  size_t blocks = 0;
  if (kernel == nullptr || grid.x == 0 ||
      __builtin_mul_overflow(size_t{grid.x} * grid.y, size_t{grid.z}, &blocks)) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "the kernel is null, or its grid is empty or too large to count");
  }
  if (cooperative && blocks > UMA_MAX_COOPERATIVE_BLOCKS) {
    throw Failure(UMA_ERROR_LIMIT, "a cooperative launch has at most " +
                                       std::to_string(UMA_MAX_COOPERATIVE_BLOCKS) + " blocks");
  }
  if (argument.size() > UMA_MAX_KERNEL_ARGUMENT_BYTES) {
    throw Failure(UMA_ERROR_LIMIT, "a kernel's argument has at most " +
                                       std::to_string(UMA_MAX_KERNEL_ARGUMENT_BYTES) + " bytes");
  }
  Plan plan{&stream, kernel, grid, blocks, cooperative};
  plan.argument.resize(argument.size() / sizeof(std::max_align_t) + 1);
  require(copy(stream.process(), plan.argument.data(), argument.data(), argument.size()));
  Use use = use_of(plan, argument.size());
  stream.add(std::move(use), [plan = std::move(plan)] { return Launch(plan).run(); });
}

}  // namespace uma::lib

uma_status uma_grid_sync(const uma_block* block) {
  return uma::lib::guarded([&] {
    uma::lib::require_pointer(block, "block");
    return static_cast<uma::lib::Launch*>(block->launch)->sync();
  });
}
