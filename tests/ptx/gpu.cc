#include "tests/ptx/gpu.h"

#include <cstring>

#include "ptx/machine/shaken_worker.h"
#include "ptx/memory/update.h"

namespace uma::test {
namespace {

using ptx::Request;

}  // namespace

std::string module_of(std::string_view body, std::string_view others) {
  return ".version 8.8 .target sm_90 .address_size 64 " + std::string(others) +
         " .visible .entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) { "
         ".reg .b32 %r<16>, %t, %blk; .reg .b64 %d<16>, %a, %b, %c, %own; .reg .b16 %h<16>; "
         ".reg .pred %p<16>; ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb]; ld.param.u64 %c, [pc]; "
         "mov.u32 %t, %tid.x; mov.u32 %blk, %ctaid.x; "
         "{ .reg .b32 n; mov.u32 n, %ntid.x; mad.lo.u32 n, n, %blk, %t; "
         "mad.wide.u32 %own, n, 4, %a; }\n" +
         std::string(body) + "\n}\n";
}

Gpu::Gpu(ptx::Recorder* recorder)
    : recorder_(recorder),
      program_(std::make_unique<ptx::Program>(static_cast<Storage&>(*this), recorder != nullptr)) {}
Gpu::~Gpu() = default;

// A line lies between regions, so that an access past the end of one is in none.
std::byte* Gpu::add_region(size_t bytes, ptx::Region::Kind kind) {
  auto* memory = reinterpret_cast<std::byte*>(
      memory_.emplace_back(bytes / sizeof(ptx::RegisterLine) + 2).data());
  const auto address = reinterpret_cast<uint64_t>(memory);
  regions_.push_back({address, address + bytes, address, kind, true});
  return memory;
}

std::byte* Gpu::allocate(size_t bytes, const std::string& /*name*/) {
  return add_region(bytes, ptx::Region::kDirect);
}

std::optional<ptx::Region> Gpu::find(uint64_t address) {
  for (const ptx::Region& region : regions_) {
    if (address >= region.begin && address < region.end) return region;
  }
  return std::nullopt;
}

void Gpu::split_at(const void* place) {
  const auto address = reinterpret_cast<uint64_t>(place);
  const ptx::Region whole = find(address).value_or(ptx::Region{});
  std::ranges::find(regions_, whole.begin, &ptx::Region::begin)->end = address;
  regions_.push_back({address, whole.end, address, whole.kind, true});
}

void Gpu::load(std::string text) {
  last_module_ = ptx::Module::parse(std::move(text), "test.ptx");
  program_->add(last_module_);
}

std::optional<ptx::Fault> Gpu::try_run(std::string text,
                                       std::initializer_list<const void*> arguments,
                                       const Geometry& geometry) {
  load(std::move(text));
  ptx::Launch launch{.kernel = program_->find_kernel(*last_module_, "k"),
                     .grid = geometry.grid,
                     .block = geometry.block,
                     .cluster = geometry.cluster,
                     .dynamic_shared_bytes = geometry.dynamic_shared_bytes,
                     .max_resident_blocks = geometry.max_resident_blocks};
  const auto bytes = std::as_bytes(std::span(arguments));
  launch.parameters.assign(bytes.begin(), bytes.end());
  launch.parameters.resize(launch.kernel->parameter_bytes);
  ptx::Grid grid(launch, 0);
  ptx::LateStores stores(*this, geometry.seed.value_or(0), [] {});
  std::list<std::unique_ptr<ptx::Worker>> workers;
  if (geometry.seed)
    workers.push_back(std::make_unique<ptx::ShakenWorker>(grid, stores, *geometry.seed));
  while (workers.size() < geometry.workers)
    workers.push_back(std::make_unique<ptx::Worker>(grid, *this));
  try {
    for (int idle = 0; idle < max_idle_runs;) {
      workers.remove_if([&](const std::unique_ptr<ptx::Worker>& worker) {
        const ptx::Worker::State state = worker->run();
        idle = state == ptx::Worker::State::kIdle && worker->next_wake() == kNever ? idle + 1 : 0;
        idle_runs += idle != 0 ? 1 : 0;
        if (after_run) after_run();
        return state == ptx::Worker::State::kDone;
      });
      if (workers.empty()) return std::nullopt;
    }
  } catch (ptx::Fault& fault) {
    return std::move(fault);
  }
  ptx::Fault waits{ptx::Fault::kCancelled};
  for (const std::string& sentence : workers.front()->describe_waits(8))
    waits.sentence += sentence + "\n";
  return waits;
}

void Gpu::run(std::string text, std::initializer_list<const void*> arguments,
              const Geometry& geometry) {
  if (const auto fault = try_run(std::move(text), arguments, geometry))
    throw std::runtime_error(fault->sentence);
}

bool Gpu::has_atomic(ptx::Operation operation, ptx::Type type) {
  return type.is_integer() && operation <= ptx::Operation::kCompareExchange;
}

ptx::Batch Gpu::submit(const Request& request) {
  const auto copy_of = [&](const std::byte* data) {
    return data != nullptr ? std::vector(data, data + request.bytes) : std::vector<std::byte>{};
  };
  requests.push_back(request);
  open_.push_back({request, copy_of(request.source), copy_of(request.expected)});
  return landed_ + sent_.size() + 1;
}

ptx::Batch Gpu::fence() { return landed_ + sent_.size() + (open_.empty() ? 0 : 1); }

void Gpu::send() {
  if (open_.empty()) return;
  sent_.push_back(std::exchange(open_, {}));
  ++batches_sent;
}

// Nothing lands until it is waited for, another batch follows it, or it is long overdue.
ptx::Batch Gpu::landed(ptx::Batch awaited) {
  if (++looks_ % 16 == 0) awaited = landed_ + sent_.size();
  for (; landed_ < awaited || sent_.size() > 1; ++landed_, sent_.pop_front()) {
    for (const Queued& queued : sent_.at(0)) {
      if (on_landing) on_landing(queued.request);
      apply(queued);
    }
  }
  return landed_;
}

// A multicast region stands for two copies that are alike.
void Gpu::apply(const Queued& queued) {
  const Request& request = queued.request;
  auto* target = reinterpret_cast<std::byte*>(request.target);
  if (request.kind == Request::kLoad) {
    std::memcpy(request.result, target, request.bytes);
    return;
  }
  if (request.kind == Request::kStore || request.kind == Request::kMultimemStore) {
    std::memcpy(target, queued.source.data(), request.bytes);
    return;
  }
  const size_t step = request.type.bytes();
  for (size_t at = 0; at < request.bytes; at += step) {
    const auto word_of = [&](const std::byte* data) {
      ptx::Word word = 0;
      if (data != nullptr) std::memcpy(&word, data + at, step);
      return word;
    };
    const bool loads = request.kind == Request::kMultimemLoad;
    const ptx::Word old = word_of(target);
    const ptx::Word fresh = ptx::Update(request.operation, request.type)
                                .apply(old, loads ? old : word_of(queued.source.data()),
                                       word_of(queued.expected.data()));
    if (request.result != nullptr) std::memcpy(request.result + at, loads ? &fresh : &old, step);
    if (!loads) std::memcpy(target + at, &fresh, step);
  }
}

}  // namespace uma::test
