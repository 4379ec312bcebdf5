#include "tools/check/advice.h"

#include <fmt/core.h>

#include "tools/check/wording.h"

namespace uma::tools {
namespace {

using check::Actor;
using check::Finding;
using check::Scope;
using check::Step;

// How an interface's host code does each thing.
struct Idioms {
  const char* complete;  // a whole sentence, as are the next two
  const char* release;
  const char* acquire;
  const char* order_ranks;
  const char* order_streams;
  const char* wait_for_stream;
  const char* clear;
  const char* poll;
};

constexpr Idioms kUma{
    .complete =
        "a posted write may land after later ones: send the flag with uma_store_release or "
        "uma_put_signal, or call uma_quiet before it (uma_fence, if both go to one GPU)",
    .release = "call uma_fence_release after the access, or send the flag with uma_store_release",
    .acquire =
        "call uma_fence_acquire before the access, or read the flag with uma_wait or "
        "uma_load_acquire",
    .order_ranks = "uma_barrier, a lock, or uma_store_release and uma_wait on a flag",
    .order_streams = "uma_event_record on one stream and uma_stream_wait_event on the other",
    .wait_for_stream = "uma_stream_synchronize or uma_event_synchronize",
    .clear = "uma_memset",
    .poll = "uma_wait",
};

constexpr Idioms kOpenShmem{
    .complete =
        "puts may land in any order, and shmem_sync does not complete them: call shmem_quiet "
        "first (shmem_fence, if the flag goes to the same PE), or use shmem_put_signal or "
        "shmem_barrier_all",
    .release = "call shmem_quiet before the flag, or use shmem_barrier_all",
    .acquire = "read the flag with shmem_wait_until or shmem_signal_wait_until",
    .order_ranks = "shmem_barrier_all, a lock, or shmem_put_signal and shmem_signal_wait_until",
    .order_streams = "shmem_quiet, which completes the _nbi calls",
    .wait_for_stream = "shmem_quiet, which completes the _nbi calls",
    .clear = "shmem_calloc",
    .poll = "shmem_wait_until",
};

constexpr const char* kPublishWindow =
    "a message or MPI_Barrier does not publish a window's stores: call MPI_Win_sync on both sides "
    "of it, or use MPI_Win_fence";

constexpr Idioms kMpi{
    .complete = kPublishWindow,
    .release = kPublishWindow,
    .acquire = kPublishWindow,
    .order_ranks = "MPI_Win_fence, MPI_Win_lock, or a message with MPI_Win_sync on both sides",
    .order_streams = "MPI_Wait or MPI_Win_flush",
    .wait_for_stream = "MPI_Wait or MPI_Win_flush",
    .clear = "memset",
    .poll = "MPI_Fetch_and_op",
};

constexpr const char* kFinishStream =
    "call cudaStreamSynchronize before the flag is sent, or send it from the same stream with "
    "cuStreamWriteValue32";

constexpr Idioms kCuda{
    .complete = kFinishStream,
    .release = kFinishStream,
    .acquire = "wait for the flag with cuStreamWaitValue32, or with an acquire load",
    .order_ranks =
        "a flag that is sent with st.release.sys and read with ld.acquire.sys, or "
        "cudaStreamSynchronize and then a barrier of the hosts",
    .order_streams = "cudaEventRecord on one stream and cudaStreamWaitEvent on the other",
    .wait_for_stream = "cudaStreamSynchronize or cudaEventSynchronize",
    .clear = "cudaMemset",
    .poll = "cuda::atomic_ref",
};

constexpr const char* kCompletePuts =
    "call nvshmem_quiet before the flag (nvshmem_fence, if it goes to the same PE), or use "
    "nvshmem_putmem_signal; nvshmem_sync completes nothing";

constexpr Idioms kNvshmem{
    .complete = kCompletePuts,
    .release = kCompletePuts,
    .acquire = "read the flag with nvshmem_signal_wait_until or nvshmem_wait_until",
    .order_ranks = "nvshmem_barrier_all, or a signal that the later side waits for",
    .order_streams = kCuda.order_streams,
    .wait_for_stream = kCuda.wait_for_stream,
    .clear = "nvshmem_calloc or cudaMemset",
    .poll = "nvshmem_wait_until",
};

const Idioms& idioms_of(const LocatedStep& step) {
  switch (step.interface) {
    case Interface::kOpenShmem:
      return kOpenShmem;
    case Interface::kMpi:
      return kMpi;
    case Interface::kCuda:
      return kCuda;
    case Interface::kNvshmem:
      return kNvshmem;
    case Interface::kUma:
      break;
  }
  return kUma;
}

bool in_one_stream(const Step& a, const Step& b) {
  return a.process == b.process && a.agent == b.agent && a.actor == b.actor &&
         a.actor != Actor::kThread;
}

bool in_one_block(const Step& a, const Step& b) {
  return in_one_stream(a, b) && a.block == b.block;
}

const char* fence_at(Scope scope) {
  if (scope == Scope::kBlock) return "__threadfence_block()";
  return scope == Scope::kSystem ? "__threadfence_system()" : "__threadfence()";
}

std::string how_to_release(const LocatedFinding& finding) {
  const LocatedStep& first = finding.first();
  const LocatedStep* flag = finding.step(Step::kFlag);
  const Scope scope = finding.found->needed;
  if (flag != nullptr && first.process == flag->process && first.actor != Actor::kThread &&
      first.actor == flag->actor && !in_one_block(first, *flag)) {
    return fmt::format(
        "one block's fence does not cover another's accesses: have each block call {} before it "
        "tells the one that sends the flag",
        first.is_warp() ? fence_at(scope) : "uma_fence_release");
  }
  if (first.is_warp()) {
    return fmt::format("send the flag with st.release.{} or red.release.{}, or call {} before it",
                       name_of(scope), name_of(scope), fence_at(scope));
  }
  return finding.kind() == Finding::kMissingFence ? idioms_of(first).complete
                                                  : idioms_of(first).release;
}

std::string how_to_acquire(const LocatedFinding& finding) {
  const LocatedStep* poll = finding.step(Step::kPoll);
  const LocatedStep& reader = poll != nullptr ? *poll : finding.last();
  if (!reader.is_warp()) return idioms_of(reader).acquire;
  const Scope scope = finding.found->needed;
  return fmt::format("read the flag with ld.acquire.{}, or call {} after the loop that polls it",
                     name_of(scope), fence_at(scope));
}

std::string how_to_widen(Scope needed) {
  switch (needed) {
    case Scope::kSystem:
      return "the two sides are not on one GPU: use .sys, as __threadfence_system(), "
             "atomicAdd_system() and cuda::thread_scope_system do";
    case Scope::kCluster:
      return "the two sides are in different blocks of a cluster: use .cluster or .gpu";
    default:
      return "the two sides are in different blocks: use .gpu, as __threadfence(), atomicAdd() and "
             "cuda::thread_scope_device do";
  }
}

std::string how_to_cross_proxies(const LocatedFinding& finding) {
  if ((finding.last().flags & check::kAsyncProxy) != 0) {
    return "a bulk copy does not see ordinary accesses in order: have the threads that made them "
           "run fence.proxy.async before the barrier that precedes the copy";
  }
  return "two addresses name this memory, such as a multicast and a unicast one: run "
         "fence.proxy.alias after the first access and before the second";
}

std::string how_to_finish_copy(const LocatedStep& copy) {
  if (!copy.is_warp()) return fmt::format("first call {}", idioms_of(copy).wait_for_stream);
  if ((copy.flags & check::kNeedsQuiet) != 0) {
    return "first call nvshmem_quiet or a barrier (nvshmem_fence, before a flag to the same PE), "
           "or "
           "use nvshmem_putmem_signal; nvshmem_sync completes nothing";
  }
  if ((copy.flags & check::kSignalled) != 0) return "first wait on the copy's mbarrier";
  if ((copy.flags & check::kAsyncProxy) != 0) {
    return "first run cp.async.bulk.commit_group and cp.async.bulk.wait_group in the thread that "
           "started the copy";
  }
  return "first run cp.async.commit_group and cp.async.wait_group in the thread that started the "
         "copy, and then __syncthreads() if other threads use the data";
}

std::string means_of_ordering(const LocatedStep& a, const LocatedStep& b) {
  if (a.process != b.process) return idioms_of(b).order_ranks;
  if (in_one_block(a, b) && a.is_warp()) return "__syncthreads()";
  if (in_one_stream(a, b)) {
    return a.is_warp() ? "a grid or cluster sync, a flag with a release and an acquire, or a "
                         "second kernel"
                       : "uma_grid_sync, or a second kernel";
  }
  if (a.actor == Actor::kThread && b.actor == Actor::kThread) return "a mutex or a join";
  if (a.actor == Actor::kThread || b.actor == Actor::kThread) return idioms_of(b).wait_for_stream;
  return idioms_of(b).order_streams;
}

std::vector<std::string> how_to_order(const LocatedFinding& finding) {
  const LocatedStep& first = finding.first();
  const LocatedStep& last = finding.last();
  std::vector<std::string> lines{"order them with " + means_of_ordering(first, last)};
  if (finding.kind() == Finding::kWriteRace) lines[0] += "; or use atomics";
  if (first.process == last.process) return lines;
  if (finding.kind() == Finding::kReadWriteRace) {
    lines.emplace_back(
        "if the buffer is being reused, have the writer wait until the reader is done with it");
  }
  const LocatedStep& writer = first.role == Step::kWrite ? first : last;
  if (writer.is_warp() || writer.actor == Actor::kBlock) {
    lines.emplace_back(
        "if a flag is meant to order them, it covers only the warps and blocks that its sender has "
        "waited for");
  }
  return lines;
}

std::string how_to_free(const LocatedFinding& finding) {
  if (finding.step(Step::kDeath) != nullptr) {
    return "memory goes with its owner: find out why that rank died, or let each user hold an "
           "import";
  }
  const LocatedStep& first = finding.first();
  const LocatedStep& last = finding.last();
  if (first.process == last.process) {
    if (first.actor == Actor::kThread && last.actor == Actor::kThread) {
      return "free memory only after its last use";
    }
    return fmt::format("free memory only after {}", idioms_of(last).wait_for_stream);
  }
  return last.interface == Interface::kUma
             ? "free memory only after a barrier, or let each user hold an import"
             : "free memory, or exit, only after a barrier that follows every rank's last use";
}

// A kernel of an NVSHMEM program may use its calls, or pointers.
std::vector<std::string> with_nvshmems(const std::string& advice, const LocatedStep& step,
                                       const char* its_own) {
  if (!step.is_warp() || step.interface != Interface::kNvshmem) return {advice};
  return {advice, fmt::format("with NVSHMEM's calls, {}", its_own)};
}

std::vector<std::string> how_to_fix(const LocatedFinding& finding) {
  const LocatedStep& last = finding.last();
  switch (finding.kind()) {
    case Finding::kMissingFence:
    case Finding::kMissingRelease:
      return with_nvshmems(how_to_release(finding), finding.first(), kNvshmem.release);
    case Finding::kMissingAcquire:
      return with_nvshmems(how_to_acquire(finding), last, kNvshmem.acquire);
    case Finding::kWrongScope:
      return {how_to_widen(finding.found->needed)};
    case Finding::kMissingProxyFence:
      return {how_to_cross_proxies(finding)};
    case Finding::kUnfinishedCopy:
      return {how_to_finish_copy(finding.first())};
    case Finding::kWriteRace:
    case Finding::kReadWriteRace:
      return how_to_order(finding);
    case Finding::kStaleSignal:
      return {
          "wait for a value that only this round gives, such as its number, and give each "
          "sender a word of its own or wait for the count of all"};
    case Finding::kUseAfterFree:
      return {how_to_free(finding)};
    case Finding::kOverrun:
      return {"compare the index and the length with the size that was allocated"};
    case Finding::kUninitializedRead:
      if (last.space == check::Space::kShared) {
        return {"shared memory starts with junk: write it, and call __syncthreads(), first"};
      }
      return {fmt::format("new memory holds junk on hardware: write it first, or clear it with {}",
                          idioms_of(last).clear)};
    case Finding::kDivergentBarrier:
      return {"move the barrier out of code that only some of the block's threads run"};
    case Finding::kPlainMulticast:
      return {last.interface == Interface::kUma
                  ? "PTX leaves this undefined: use uma_multimem_store or uma_multimem_load_reduce"
                  : "PTX leaves this undefined: use multimem.st or multimem.ld_reduce"};
    case Finding::kForgottenImport:
      return {last.interface == Interface::kUma
                  ? "call uma_free on each pointer that uma_import gave"
                  : "call cudaIpcCloseMemHandle, or cuMemUnmap and cuMemRelease, on each import"};
    case Finding::kStaleMapping:
      break;
  }
  return {"when the owner replaces a buffer, unmap the old one and import the new handle"};
}

}  // namespace

std::vector<std::string> advise(const LocatedFinding& finding) {
  std::vector<std::string> lines = how_to_fix(finding);
  const LocatedStep* flag = finding.step(Step::kFlag);
  if (finding.found->may_be_poll && (flag == nullptr || flag->stack == finding.first().stack)) {
    lines.push_back(
        fmt::format("or the read is a poll that succeeded at the first try, and needs no fence: "
                    "then poll with {}",
                    idioms_of(finding.last()).poll));
  }
  if (finding.found->is_within_process) {
    lines.emplace_back(
        "if they are ordered through ordinary memory, say so with uma_order_before and "
        "uma_order_after");
  }
  return lines;
}

}  // namespace uma::tools
