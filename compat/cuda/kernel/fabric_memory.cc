#include "compat/cuda/kernel/fabric_memory.h"

#include <uma/interop.h>

#include <algorithm>

#include "base/bytes.h"
#include "compat/cuda/kernel/kernel_recorder.h"

namespace uma::cuda {
namespace {

using ptx::Operation;
using ptx::Request;
using ptx::Type;

// A batch leaves by itself at either size, so that the link works while warps fill the next.
constexpr size_t kBatchBytes = 128 * kKiB;
constexpr size_t kBatchAccesses = 4096;
constexpr size_t kMaxSentBatches = 64;
// A GPU reads whole sectors of 32 bytes, so it reads such a gap between two loads too.
constexpr size_t kLoadGapBytes = 31;

std::optional<uma_atomic_op> atomic_of(Operation operation, Type type) {
  using enum Operation;
  if (operation == kCompareExchange) return UMA_ATOMIC_COMPARE_SWAP;
  if (!type.is_integer())
    return operation == kAdd && !type.is_half() ? std::optional(UMA_ATOMIC_FLOAT_ADD)
                                                : std::nullopt;
  if (type.bits > 64) return std::nullopt;
  switch (operation) {
    case kAdd:
      return UMA_ATOMIC_ADD;
    case kAnd:
      return UMA_ATOMIC_AND;
    case kOr:
      return UMA_ATOMIC_OR;
    case kXor:
      return UMA_ATOMIC_XOR;
    case kMin:
      return type.is_signed() ? UMA_ATOMIC_MIN_SIGNED : UMA_ATOMIC_MIN_UNSIGNED;
    case kMax:
      return type.is_signed() ? UMA_ATOMIC_MAX_SIGNED : UMA_ATOMIC_MAX_UNSIGNED;
    case kExchange:
      return UMA_ATOMIC_SWAP;
    default:
      return std::nullopt;
  }
}

uma_type element_type_of(Type type) {
  switch (type.kind) {
    case Type::kFloat:
      return type.bits == 16 ? UMA_F16 : type.bits == 32 ? UMA_F32 : UMA_F64;
    case Type::kBfloat:
      return UMA_BF16;
    case Type::kE4m3:
      return UMA_F8_E4M3;
    case Type::kE5m2:
      return UMA_F8_E5M2;
    case Type::kSigned:
      return type.bits == 64 ? UMA_I64 : UMA_I32;
    default:
      return type.bits == 64 ? UMA_U64 : UMA_U32;
  }
}

bool is_full(const Combiner& combiner) {
  return combiner.bytes() >= kBatchBytes || combiner.count() >= kBatchAccesses;
}

}  // namespace

FabricMemory::~FabricMemory() {
  close();
  report_traffic();
}

void FabricMemory::close() { uma_queue_destroy(std::exchange(queue_, nullptr)); }

FabricMemory::Reduction FabricMemory::reduction_of(const Request& request) {
  // In the order of Operation.
  constexpr std::array kOps{UMA_SUM, UMA_AND, UMA_OR, UMA_XOR, UMA_MIN, UMA_MAX};
  return {element_type_of(request.type), kOps.at(static_cast<size_t>(request.operation))};
}

void FabricMemory::check(uma_status status) {
  if (status != UMA_OK) throw ptx::Fault{ptx::Fault::kMemory, uma_last_error(), status};
}

uma_queue* FabricMemory::queue() {
  if (queue_ == nullptr) check(uma_queue_create(device_, &queue_));
  return queue_;
}

std::optional<ptx::Region> FabricMemory::find(uint64_t address) {
  const std::optional<ptx::Region> region = addresses_.find(address);
  return region && recorder_ != nullptr ? without_traps(*region) : region;
}

bool FabricMemory::has_atomic(Operation operation, Type type) {
  return atomic_of(operation, type).has_value();
}

void FabricMemory::count(const Request& request) {
  if (traffic_.empty() || traffic_[0].place != request.place) {
    auto line = std::ranges::find(traffic_, request.place, &Traffic::place);
    if (line == traffic_.end()) line = traffic_.insert(line, {request.place});
    std::rotate(traffic_.begin(), line, line + 1);
  }
  const bool reads = request.kind == Request::kLoad || request.kind == Request::kMultimemLoad;
  (reads ? traffic_[0].read : traffic_[0].written) += request.bytes;
}

void FabricMemory::report_traffic() {
  for (const Traffic& line : std::exchange(traffic_, {})) {
    uma_count_kernel_traffic(kernel_.name.c_str(),
                             line.place != nullptr ? line.place->text().c_str() : "", line.read,
                             line.written);
  }
}

ptx::Batch FabricMemory::submit(const Request& request) {
  const ptx::Batch batch = open_;
  is_used_ = true;
  count(request);
  if (request.kind == Request::kLoad || request.kind == Request::kMultimemLoad) {
    add_load(request,
             request.kind == Request::kLoad ? std::nullopt : std::optional(reduction_of(request)));
    return batch;
  }
  has_unfenced_writes_ = true;
  if (request.kind == Request::kAtomic || request.kind == Request::kMultimemReduce) {
    send_update(request);
    return batch;
  }
  Combiner& stores = request.kind == Request::kStore ? stores_ : multicast_stores_;
  stores.add_store(request.target, {request.source, request.bytes});
  if (is_full(stores)) send_stores();
  return batch;
}

void FabricMemory::add_load(const Request& request, std::optional<Reduction> reduction) {
  auto loads = std::ranges::find(loads_, reduction, &Loads::reduction);
  if (loads == loads_.end()) {
    if (spare_.empty()) spare_.emplace_back();
    loads = loads_.insert(loads, {reduction, std::move(spare_.back())});
    spare_.pop_back();
  }
  loads->combiner.add_load(request.target, {request.result, request.bytes});
  if (is_full(loads->combiner)) send();
}

void FabricMemory::send_stores() {
  if (!stores_.empty()) {
    const std::span<const uma_piece> runs = stores_.join();
    check(uma_queue_scatter(queue(), runs.data(), runs.size()));
    stores_.clear();
  }
  if (multicast_stores_.empty()) return;
  for (const uma_piece& run : multicast_stores_.join())
    check(uma_queue_multimem_store(queue(), run.fabric, run.buffer, run.bytes, &last_ticket_));
  multicast_stores_.clear();
}

void FabricMemory::send_update(const Request& request) {
  send_stores();
  void* target = reinterpret_cast<void*>(request.target);
  if (request.kind == Request::kAtomic) {
    return check(uma_queue_atomic(queue(), target, *atomic_of(request.operation, request.type),
                                  request.bytes, request.source, request.expected, request.result,
                                  &last_ticket_));
  }
  const auto [type, op] = reduction_of(request);
  check(uma_queue_multimem_reduce(queue(), target, request.source,
                                  request.bytes / uma_type_size(type), type, op, &last_ticket_));
}

ptx::Batch FabricMemory::fence() {
  if (has_unfenced_writes_) {
    is_used_ = is_fenced_ = true;
    last_fence_ = open_;
  }
  return last_fence_ > open_ - 1 - sent_.size() ? last_fence_ : 0;
}

void FabricMemory::send() {
  if (!std::exchange(is_used_, false)) return;
  send_stores();
  // The buffers of its loads must outlast a failure here.
  SentBatch& batch = sent_.emplace_back(SentBatch{0, std::exchange(loads_, {})});
  ++open_;
  for (auto& [reduction, combiner] : batch.loads) {
    const std::span<const uma_piece> runs = combiner.join(reduction ? 0 : kLoadGapBytes);
    if (!reduction) {
      check(uma_queue_gather(queue(), runs.data(), runs.size(), &last_ticket_));
      continue;
    }
    for (const uma_piece& run : runs) {
      check(uma_queue_multimem_load_reduce(queue(), run.buffer, run.fabric,
                                           run.bytes / uma_type_size(reduction->type),
                                           reduction->type, reduction->op, &last_ticket_));
    }
  }
  if (std::exchange(is_fenced_, false)) {
    check(uma_queue_fence(queue(), &last_ticket_));
    has_unfenced_writes_ = false;
  }
  batch.ticket = last_ticket_;
  if (sent_.size() > kMaxSentBatches) landed(open_ - sent_.size());
}

ptx::Batch FabricMemory::landed(ptx::Batch awaited) {
  for (; !sent_.empty(); sent_.pop_front()) {
    SentBatch& batch = sent_.front();
    const bool waits = open_ - sent_.size() <= awaited;
    const uma_status status = (waits ? uma_queue_wait : uma_queue_test)(queue(), batch.ticket);
    if (status == UMA_ERROR_NOT_READY) break;
    check(status);
    for (Loads& loads : batch.loads) {
      loads.combiner.deal_out();
      loads.combiner.clear();
      spare_.push_back(std::move(loads.combiner));
    }
  }
  return open_ - 1 - sent_.size();
}

}  // namespace uma::cuda
