#include "compat/nccl/launch.h"

#include <algorithm>
#include <cstdio>
#include <future>

#include "compat/nccl/device.h"

namespace uma::nccl {
namespace {

// A group's operations on one communicator.
struct Share {
  std::shared_ptr<Communicator> communicator;
  std::vector<Collective> collectives;
  std::vector<Message> messages;
  std::vector<cudaStream_t> streams;
};

// Shares that have streams in common, as one piece of work in the first of those streams.
class Batch {
 public:
  explicit Batch(std::vector<Share> shares) : shares_(std::move(shares)) {}

  static void enqueue(std::unique_ptr<Batch> batch, cudaStream_t stream) {
    const umaCudaWork work{
        .what = "NCCL",
        .argument = batch.release(),
        .run = [](void* self, uint64_t token) { return static_cast<Batch*>(self)->run(token); },
        .queued = [](void* self) { return static_cast<Batch*>(self)->take_turns(); },
        .skipped = [](void* self, uint64_t token) { static_cast<Batch*>(self)->skip(token); },
        .release = [](void* self) { delete static_cast<Batch*>(self); }};
    check(umaCudaEnqueue(stream, &work));
  }

 private:
  using TurnList = std::vector<std::shared_ptr<Turns::Turn>>;

  // A communicator's work runs in the order of issue, whatever its streams and graphs.
  uint64_t take_turns() {
    auto turns = std::make_unique<TurnList>();
    for (const Share& share : shares_) turns->push_back(share.communicator->operations.take());
    return reinterpret_cast<uintptr_t>(turns.release());
  }

  void skip(uint64_t token) {
    const std::unique_ptr<TurnList> turns(reinterpret_cast<TurnList*>(token));
    fail_all({ncclUnhandledCudaError, "earlier work on the GPU has failed"});
  }

  cudaError_t run(uint64_t token) {
    const std::unique_ptr<TurnList> turns(reinterpret_cast<TurnList*>(token));
    for (const Share& share : shares_) {
      if (share.communicator->was_destroyed())
        return give_up("a graph was launched after its communicator was destroyed");
    }
    if (const std::optional<Error> error = attempt([&] { run_side_by_side(*turns); }))
      fail_all(*error);
    for (const Share& share : shares_) {
      if (const std::optional<Error> error = share.communicator->hold_stream())
        return give_up(error->sentence);
    }
    return cudaSuccess;
  }

  // Other ranks may have listed the same operations in another order. Only a communicator's
  // collectives must agree on theirs.
  void run_side_by_side(const TurnList& turns) {
    std::vector<std::function<void()>> lanes;
    for (size_t i = 0; i < shares_.size(); ++i) {
      const Share& share = shares_[i];
      const Turns::Turn& turn = *turns[i];
      if (!share.collectives.empty()) {
        lanes.emplace_back([&share, &turn] {
          turn.await();
          share.communicator->run_collectives(share.collectives);
        });
      }
      if (!share.messages.empty()) {
        lanes.emplace_back([&share, &turn] {
          turn.await();
          share.communicator->run_messages(share.messages);
        });
      }
    }
    std::vector<std::future<void>> others;
    const std::optional<Error> error = attempt([&] {
      for (size_t i = 1; i < lanes.size(); ++i)
        others.push_back(std::async(std::launch::async, lanes[i]));
    });
    // Before the lanes that have started are waited for.
    if (error) fail_all(*error);
    lanes.front()();
  }

  void fail_all(const Error& error) {
    for (const Share& share : shares_) share.communicator->fail(error);
  }

  static cudaError_t give_up(const std::string& sentence) {
    std::fprintf(stderr, "uma: NCCL fails its stream: %s\n", sentence.c_str());
    return cudaErrorLaunchFailure;
  }

  std::vector<Share> shares_;
};

void add_once(std::vector<cudaStream_t>& streams, cudaStream_t stream) {
  if (std::ranges::find(streams, stream) == streams.end()) streams.push_back(stream);
}

std::vector<Share> shares_of(std::vector<Operation>& operations) {
  std::vector<Share> shares;
  for (Operation& operation : operations) {
    auto share = std::ranges::find(shares, operation.communicator, &Share::communicator);
    if (share == shares.end()) share = shares.insert(share, Share{operation.communicator});
    add_once(share->streams, operation.stream);
    if (const auto* message = std::get_if<Message>(&operation.work)) {
      share->messages.push_back(*message);
    } else {
      share->collectives.push_back(std::move(std::get<Collective>(operation.work)));
    }
  }
  return shares;
}

void check_messages_to_self(const Share& share) {
  int unmatched = 0;
  for (const Message& message : share.messages) {
    if (message.peer == share.communicator->rank())
      unmatched += message.direction == Message::kSend ? 1 : -1;
  }
  if (unmatched != 0)
    throw Error{ncclInvalidUsage, "a rank's send to itself needs its receive in the same group"};
}

bool is_legacy(cudaStream_t stream) { return stream == nullptr || stream == cudaStreamLegacy; }

bool waits_for_legacy(cudaStream_t stream) {
  unsigned flags = 0;
  check(cudaStreamGetFlags(stream, &flags));
  return (flags & cudaStreamNonBlocking) == 0;
}

// Whether work in one waits for earlier work in the other.
bool are_ordered(cudaStream_t one, cudaStream_t other) {
  return one == other || (is_legacy(one) && waits_for_legacy(other)) ||
         (is_legacy(other) && waits_for_legacy(one));
}

// Takes the first share, and all that streams connect it with.
std::vector<Share> take_connected(std::vector<Share>& shares, std::vector<cudaStream_t>& streams) {
  const int device = shares.front().communicator->cuda_device;
  // The default stream has the same name on every device.
  const auto is_connected = [&](const Share& share) {
    return share.communicator->cuda_device == device &&
           std::ranges::find_first_of(share.streams, streams, are_ordered) != share.streams.end();
  };
  std::vector<Share> taken;
  for (auto next = shares.begin(); next != shares.end();
       next = std::ranges::find_if(shares, is_connected)) {
    for (cudaStream_t stream : next->streams) add_once(streams, stream);
    taken.push_back(std::move(*next));
    shares.erase(next);
  }
  return taken;
}

void order_streams(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaError_t error = cudaEventRecord(event, earlier);
  if (error == cudaSuccess) error = cudaStreamWaitEvent(later, event, 0);
  cudaEventDestroy(event);
  check(error);
}

}  // namespace

void launch(std::vector<Operation> operations) {
  std::vector<Share> shares = shares_of(operations);
  for (const Share& share : shares) check_messages_to_self(share);
  while (!shares.empty()) {
    const CurrentDevice current(shares.front().communicator->cuda_device);
    std::vector<cudaStream_t> streams;
    auto batch = std::make_unique<Batch>(take_connected(shares, streams));
    const auto others = std::span(streams).subspan(1);
    for (cudaStream_t other : others) order_streams(other, streams.front());
    Batch::enqueue(std::move(batch), streams.front());
    for (cudaStream_t other : others) order_streams(streams.front(), other);
  }
}

}  // namespace uma::nccl
