// Passes programs' counter calls to the switches, and keeps those that wait for a value.
#include <fmt/core.h>

#include <list>
#include <set>

#include "node/collective/links.h"
#include "node/collective/services.h"

namespace uma::node {
namespace {

using namespace collective;

std::string sentence_for(uma_status status, const CounterName& counter) {
  switch (status) {
    case UMA_ERROR_SWITCH_LOST:
      return fmt::format("the counter was lost with the switch of plane {}", counter.plane);
    case UMA_ERROR_LIMIT:
      return fmt::format("this node has {} counters in the switch of plane {} already",
                         kMaxCountersPerNode, counter.plane);
    case UMA_ERROR_ACCESS_DENIED:
      return "the counter belongs to another channel";
    case UMA_ERROR_NO_ROUTE:
      return "the counter belongs to another clique or partition";
    default:
      return "the counter has been destroyed, or its creator has exited";
  }
}

class CounterService : public Service {
 public:
  explicit CounterService(const Context& context)
      : context_(context),
        ticker_(context.loop, [this] { tick(); }),
        expiry_(context.loop, [this] { expire(); }) {}

  bool serves(RecordKind kind) const override { return kind == kCounter; }

  bool on_record(Program& program, const RecordHeader& header, Bytes body) override {
    auto record = body_as<CounterRecord>(body);
    if (record.action < Action::kCreateCounter || record.action > Action::kWatchCounter ||
        header.slot == program::kNoSlot) {
      throw Failure(UMA_ERROR_PROTOCOL, "it wrote a malformed counter call");
    }
    if (record.action == Action::kCreateCounter) {
      const PlaneSet up = planes_reaching(context_, {});
      record.counter = {up != 0 ? nth_plane(up, context_.loop.random().nonzero<uint64_t>()) : 0, 0};
    } else if (record.counter.plane >= context_.planes.count()) {
      throw Failure(UMA_ERROR_INVALID_HANDLE, "that is no counter of this fabric");
    }
    submit(program.identity().channel, record, program.completion(header));
    return true;
  }

  void on_packet(Plane plane, const PacketHeader& header, Bytes body) override {
    Answer answer;
    Reached reached;
    Bytes payload;
    if (read_packet(header, body, Message::kAnswer, answer, payload)) {
      const auto stream = streams_.find(plane);
      if (stream != streams_.end() && stream->second.stream() == answer.stream) {
        stream->second.receive(answer, payload);
      }
    } else if (read_packet(header, body, Message::kReached, reached, payload)) {
      const CounterName counter{plane, reached.counter};
      wake(reached.value, [&](const Waiter& waiter) { return waiter.counter == counter; });
    }
  }

  void on_route_change(Plane plane, NodeId node) override {
    if (node != context_.id) return;
    for (auto& [number, stream] : streams_) stream.on_route_change(plane, node);
    // The news that they wait for may have been lost. They will ask again.
    wake(0, [&](const Waiter& waiter) { return waiter.counter.plane == plane; });
  }

  void on_program_gone(Program& program) override {
    wake(0, [](const Waiter& waiter) { return waiter.done.program() == nullptr; });
    for (const CounterName& counter : created_[&program]) {
      destroy(program.identity().channel, counter);
    }
    created_.erase(&program);
  }

 private:
  struct Waiter {
    CounterName counter;
    TimePoint deadline;
    Completion done;
  };

  void submit(ChannelId channel, const CounterRecord& record, const Completion& done) {
    const auto plane = static_cast<Plane>(record.counter.plane);
    RequestStream& stream =
        streams_.try_emplace(plane, context_, plane_bit(plane), std::vector<NodeId>())
            .first->second;
    const Request request{.action = record.action,
                          .channel = channel,
                          .object = record.counter.id,
                          .argument = record.argument};
    stream.submit(request, {}, {}, [=, this](const Answer& answer, Bytes) {
      const auto status = static_cast<uma_status>(answer.status);
      if (status != UMA_OK) return done.fail(status, sentence_for(status, record.counter));
      finish(channel, record, answer.value, done);
    });
    keep_ticking(ticker_);
  }

  void finish(ChannelId channel, const CounterRecord& record, uint64_t value,
              const Completion& done) {
    const Program* program = done.program();
    if (record.action == Action::kCreateCounter) {
      const CounterName counter{record.counter.plane, value};
      if (program == nullptr) return destroy(channel, counter);
      created_[program].insert(counter);
      return done.succeed(bytes_of(counter));
    }
    if (program == nullptr) return;
    if (record.action == Action::kDestroyCounter) created_[program].erase(record.counter);
    if (record.action != Action::kWatchCounter || value >= record.argument) {
      return done.succeed(bytes_of(value));
    }
    const std::chrono::nanoseconds timeout(
        std::min<uint64_t>(record.timeout_ns, uint64_t{1} << 50));
    waiters_.push_back({record.counter, context_.loop.now() + timeout, done});
    expiry_.set(std::min(expiry_.deadline(), waiters_.back().deadline));
  }

  void destroy(ChannelId channel, const CounterName& counter) {
    submit(channel, {.counter = counter, .action = Action::kDestroyCounter}, {});
  }

  template <class Predicate>
  void wake(uint64_t value, Predicate is_due) {
    waiters_.remove_if([&](const Waiter& waiter) {
      if (!is_due(waiter)) return false;
      waiter.done.succeed(bytes_of(value));
      return true;
    });
  }

  void expire() {
    wake(0, [&](const Waiter& waiter) { return waiter.deadline <= context_.loop.now(); });
    for (const Waiter& waiter : waiters_)
      expiry_.set(std::min(expiry_.deadline(), waiter.deadline));
  }

  void tick() {
    for (auto& [plane, stream] : streams_) {
      stream.on_tick();
      if (!stream.idle()) keep_ticking(ticker_);
    }
  }

  const Context& context_;
  std::map<Plane, RequestStream> streams_;
  std::map<const Program*, std::set<CounterName>> created_;
  std::list<Waiter> waiters_;
  Timer ticker_;
  Timer expiry_;
};

}  // namespace

std::unique_ptr<Service> make_counter_service(const Context& context) {
  return std::make_unique<CounterService>(context);
}

}  // namespace uma::node
