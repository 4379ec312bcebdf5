#include "node/profile/service.h"

#include <algorithm>

#include "base/wall_clock.h"
#include "node/profile/kernel_tallies.h"
#include "node/profile/summary.h"
#include "node/profile/tallies.h"

namespace uma::node {
namespace {

using namespace profile;

// For the whole fabric, so that the manager's answer stays small however many nodes share it.
constexpr size_t kAllocationsReported = 2048;
constexpr size_t kSitesReported = 2048;
constexpr size_t kKernelLinesReported = 2048;
constexpr size_t kSpansKept = 65536;
// Tracing stops by itself when nobody comes for the spans.
constexpr Duration kTraceLease = 15s;

class ProfileService : public Service {
 public:
  explicit ProfileService(const Context& context)
      : context_(context),
        faults_(context),
        tallies_(faults_),
        trace_lease_(context.loop, [this] { context_.meter.trace(0); }) {
    context.meter.note_fault = [this](std::string_view kind, std::string_view sentence) {
      faults_.note(kind, sentence, wall_microseconds(), 1);
    };
    context.manager.serve<messages::NameAllocation>(
        std::bind_front(&ProfileService::set_name, this));
    context.manager.serve<messages::GetNodeSpans>(
        std::bind_front(&ProfileService::give_spans, this));
    context.manager.serve<messages::GetTraps>([this](messages::GetTraps request) {
      const TimePoint since =
          Clock::now() - from_seconds(std::clamp(request.last_seconds, 0., 1e9));
      return tallies_.summarize(share_of(kSitesReported, Tallies::kMaxSites), since);
    });
  }
  ~ProfileService() override {
    context_.meter.note_fault = [](std::string_view, std::string_view) {};
  }

  bool serves(RecordKind kind) const override {
    return kind >= kReadCounters && kind <= kWithdrawKernelTally;
  }

  bool on_record(Program& program, const RecordHeader& header, Bytes body) override {
    const Completion done = program.completion(header);
    if (done.staging().empty()) throw Failure(UMA_ERROR_PROTOCOL, "a counters call has no slot");
    if (header.kind == kReadCounters) {
      const Planes& planes = context_.planes;
      done.succeed(bytes_of(LinkTotals{planes.sent().packets, planes.sent().bytes,
                                       planes.received().packets, planes.received().bytes}));
    } else if (header.kind == kNameAllocation) {
      ask_for_name(body_as<NameRecord>(body), done);
    } else if (header.kind == kShareTally) {
      tallies_.share(program, *reinterpret_cast<const Tally*>(done.staging().data()));
      done.succeed();
    } else if (header.kind == kShareKernelTally) {
      kernels_.share(program, *reinterpret_cast<const KernelTally*>(done.staging().data()));
      done.succeed();
    } else if (header.kind == kWithdrawKernelTally) {
      kernels_.withdraw(program);
      done.succeed();
    } else {
      tallies_.withdraw(program);
      done.succeed();
    }
    return true;
  }

  void on_program_gone(Program& program) override {
    tallies_.withdraw(program);
    kernels_.withdraw(program);
  }

  void report(messages::NodeReport& status) const override {
    tallies_.note_failures();
    faults_.flush();
    messages::Traps traps = tallies_.summarize(share_of(kSitesReported, Tallies::kMaxSites));
    status.ports = summarize_ports(context_);
    status.operations = summarize_operations(context_.meter);
    status.traps = traps.programs.traps;
    status.busiest = summarize_allocations(context_.meter.ledger(),
                                           share_of(kAllocationsReported, Ledger::kMaxFreed));
    status.profile = {status.operations, summarize_latency(context_.meter),
                      summarize_traffic(context_.meter), traps.programs, std::move(traps.jobs)};
    status.profile.kernels =
        kernels_.summarize(share_of(kKernelLinesReported, KernelTallies::kMaxLines));
  }

 private:
  size_t share_of(size_t total, size_t most) const {
    return std::clamp<size_t>(total / context_.topology.nodes.size(), 1, most);
  }

  void ask_for_name(const NameRecord& record, const Completion& done) const {
    const NodeId home = record.extent.address.node();
    context_.require_route(home);
    const std::string name(record.name, strnlen(record.name, UMA_MAX_NAME_BYTES));
    context_.call_node(home, messages::NameAllocation{record.extent.base, record.extent.key, name},
                       [done](const control::Outcome& reply) { complete_with(done, reply); });
  }

  void set_name(const messages::NameAllocation& request) const {
    const program::Extent extent{.base = request.base, .key = request.key};
    if (!context_.meter.ledger().set_name(extent, request.name.substr(0, UMA_MAX_NAME_BYTES))) {
      throw Failure(UMA_ERROR_ACCESS_DENIED, "the memory is read-only here, or has been freed");
    }
  }

  // Spans stay after they are given, so that several traces can be taken at once.
  messages::Spans give_spans(const messages::GetNodeSpans& request) {
    Meter& meter = context_.meter;
    meter.trace(share_of(kSpansKept, kSpansKept / 2));
    trace_lease_.set_after(kTraceLease);
    uint64_t first = meter.spans_made();
    if (request.cursor) first = request.cursor->epoch == context_.epoch ? request.cursor->next : 0;
    std::vector<messages::Span> rows = summarize_spans(meter, first);
    const uint64_t missed = meter.spans_made() - std::min(first, meter.spans_made()) - rows.size();
    return {{context_.epoch, meter.spans_made()}, missed, std::move(rows)};
  }

  const Context& context_;
  // A report first sends the manager the faults that it does not have yet.
  mutable FaultNotes faults_;
  mutable Tallies tallies_;
  KernelTallies kernels_;
  Timer trace_lease_;
};

}  // namespace

std::unique_ptr<Service> make_profile_service(const Context& context) {
  return std::make_unique<ProfileService>(context);
}

}  // namespace uma::node
