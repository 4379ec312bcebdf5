#include "compat/cuda/core/copies.h"

#include <uma/access.h>
#include <uma/interop.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>

namespace uma::cuda::api {
namespace {

// Beyond this in all, an asynchronous copy from pageable memory waits for its stream, as on a GPU.
// A small one never does.
constexpr size_t kMaxStagedBytes = 64 << 20;
constexpr size_t kAlwaysStagedBytes = 64 << 10;
constinit std::atomic<size_t> all_staged_bytes{0};
constexpr size_t kBufferBytes = 1 << 20;

bool is_empty(const Shape& shape) {
  return shape.width == 0 || shape.height == 0 || shape.depth == 0;
}

uint64_t span_of(const Rows& rows, const Shape& shape) {
  if (shape.height > 1 && rows.pitch < shape.width)
    fail(cudaErrorInvalidPitchValue, "a pitch of %zu is less than a width of %zu", rows.pitch,
         shape.width);
  uint64_t across = 0;
  uint64_t through = 0;
  uint64_t end = 0;
  const bool overflows = __builtin_mul_overflow(shape.height - 1, rows.pitch, &across) ||
                         __builtin_mul_overflow(shape.depth - 1, rows.slice_pitch, &through) ||
                         __builtin_add_overflow(across, shape.width, &across) ||
                         __builtin_add_overflow(across, through, &through) ||
                         __builtin_add_overflow(rows.address, through, &end);
  require(!overflows, "the size is more than there are addresses");
  require(shape.depth == 1 || rows.slice_pitch >= across, "the slices overlap");
  return through;
}

// The ranges that hold these bytes: one, or mappings that touch. None for pageable memory.
std::vector<RangePointer> ranges_holding(uint64_t address, uint64_t bytes) {
  RangePointer range = address_map().find(address);
  if (!range) return {};
  std::vector<RangePointer> ranges{range};
  while (bytes > range->begin + range->bytes - address || address > range->begin + range->bytes) {
    if (range->kind == Range::kRegistered) return {};
    const RangePointer next = address_map().find(range->begin + range->bytes);
    if (range->kind != Range::kMapped || !next || next->kind != Range::kMapped ||
        next->target != range->target + range->bytes) {
      fail(cudaErrorInvalidValue, "%" PRIu64 " bytes from %#" PRIx64 " run past the end of %s",
           bytes, address, range->name().c_str());
    }
    ranges.push_back(range = next);
  }
  return ranges;
}

// One end of a copy, as it is now.
struct Reached {
  std::byte* pointer;
  int device;          // libuma's number for a GPU that has the rights
  RangePointer range;  // null for pageable memory

  bool is_host() const { return !range || range->is_host; }
  bool has_rights() const { return range && range->kind == Range::kMapped; }
};

bool allows(const std::vector<RangePointer>& ranges, const Device& device, bool writes) {
  const int needed = writes ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
  return std::ranges::all_of(ranges, [&](const RangePointer& range) {
    return range->kind != Range::kMapped || (*range->rights)[device.ordinal] >= needed ||
           (*range->rights)[kHostRights] >= needed;
  });
}

// A copy engine needs no peer access, but some GPU must have been given access to a mapping.
Reached reach(const Context& context, const Rows& rows, const Shape& shape, bool writes) {
  const std::vector<RangePointer> ranges = ranges_holding(rows.address, span_of(rows, shape));
  void* pointer = pointer_to(rows.address);
  if (ranges.empty() && !rows.is_said_device && pointer != nullptr && uma_is_fabric(pointer) == 0)
    return {static_cast<std::byte*>(pointer), context.device.number, nullptr};
  if (!ranges.empty()) {
    const RangePointer& first = ranges.front();
    auto* target =
        static_cast<std::byte*>(pointer_to(first->target + (rows.address - first->begin)));
    if (allows(ranges, context.device, writes)) return {target, context.device.number, first};
    for (const Device& device : this_node().devices) {
      if (allows(ranges, device, writes)) return {target, device.number, first};
    }
  }
  fail(cudaErrorInvalidValue, "it cannot %s %p as device memory: %s", writes ? "write" : "read",
       pointer, context.describe(rows.address).c_str());
}

// Memory that goes after a copy is queued is a fault of the stream, and not of a call.
Reached reach_again(const Context& context, const Rows& rows, const Shape& shape, bool writes) {
  try {
    return reach(context, rows, shape, writes);
  } catch (const Error& error) {
    fail(cudaErrorIllegalAddress, "a copy or fill that was queued has failed: %s", error.what());
  }
}

// Calls `each(y, z)` for every row.
template <class Each>
void for_each_row(const Shape& shape, const Context& context, const Each& each) {
  for (size_t z = 0; z < shape.depth; ++z) {
    for (size_t y = 0; y < shape.height && !context.stopping; ++y) each(y, z);
  }
}

size_t offset_of_row(const Rows& rows, size_t y, size_t z) {
  return y * rows.pitch + z * rows.slice_pitch;
}

void copy_row(const Reached& to, size_t to_offset, const Reached& from, size_t from_offset,
              size_t bytes) {
  const LoggedAs logged(check::kCopied);
  record_host_access(from.range.get(), from.pointer + from_offset, bytes,
                     {.kind = check::Kind::kRead, .flags = check::kCopied});
  record_host_access(to.range.get(), to.pointer + to_offset, bytes, {.kind = check::Kind::kWrite});
  if (to.device == from.device || !to.has_rights() || !from.has_rights()) {
    const ActingAs acting(from.has_rights() ? from.device : to.device);
    return check_access(uma_copy(to.pointer + to_offset, from.pointer + from_offset, bytes));
  }
  // No one GPU has both, so the bytes go through the host.
  std::vector<std::byte> buffer(std::min(bytes, kBufferBytes));
  for (size_t done = 0; done < bytes; done += buffer.size()) {
    const size_t part = std::min(buffer.size(), bytes - done);
    const ActingAs reading(from.device);
    check_access(uma_copy(buffer.data(), from.pointer + from_offset + done, part));
    const ActingAs writing(to.device);
    check_access(uma_copy(to.pointer + to_offset + done, buffer.data(), part));
  }
}

class CopyWork : public Work {
 public:
  CopyWork(ContextPointer where, const Copy& copy)
      : Work(std::move(where), cudaGraphNodeTypeMemcpy), copy_(copy) {
    const Reached to = reach(*context, copy.to, copy.shape, true);
    const Reached from = reach(*context, copy.from, copy.shape, false);
    copy_.to.is_said_device = to.range != nullptr;
    copy_.from.is_said_device = from.range != nullptr;
    has_host_memory = to.is_host() || from.is_host() || to.range->kind == Range::kManaged ||
                      from.range->kind == Range::kManaged;
    Shape& shape = copy_.shape;
    if (shape.depth == 1 && copy.to.pitch == shape.width && copy.from.pitch == shape.width)
      shape = {shape.width * shape.height};
  }

  ~CopyWork() override { all_staged_bytes -= staged_bytes_; }

  bool is_to_pageable() const { return !copy_.to.is_said_device; }
  bool is_from_pageable() const { return !copy_.from.is_said_device; }

  // Takes a copy of the source, so that the caller may change it. False if there is no room.
  bool stage() {
    const uint64_t bytes = span_of(copy_.from, copy_.shape);
    if (bytes > kMaxStagedBytes) return false;
    staged_bytes_ = bytes;
    if (all_staged_bytes.fetch_add(bytes) + bytes > kMaxStagedBytes && bytes > kAlwaysStagedBytes) {
      all_staged_bytes -= std::exchange(staged_bytes_, 0);
      return false;
    }
    staged_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    std::memcpy(staged_.get(), pointer_to(copy_.from.address), bytes);
    copy_.from.address = address_of(staged_.get());
    return true;
  }

  void run(uint64_t /*token*/) override {
    const Reached to = reach_again(*context, copy_.to, copy_.shape, true);
    const Reached from = reach_again(*context, copy_.from, copy_.shape, false);
    try {
      for_each_row(copy_.shape, *context, [&](size_t y, size_t z) {
        copy_row(to, offset_of_row(copy_.to, y, z), from, offset_of_row(copy_.from, y, z),
                 copy_.shape.width);
      });
    } catch (const Error& error) {
      fail(error.code, "%s failed: %s", what().c_str(), error.what());
    }
  }

  std::string what() const override {
    return text("a copy of %zu bytes from %#" PRIx64 " to %#" PRIx64,
                copy_.shape.width * copy_.shape.height * copy_.shape.depth, copy_.from.address,
                copy_.to.address);
  }

  bool has_host_memory;

 private:
  Copy copy_;
  std::unique_ptr<std::byte[]> staged_;
  size_t staged_bytes_ = 0;
};

class FillWork : public Work {
 public:
  FillWork(ContextPointer where, const Fill& fill)
      : Work(std::move(where), cudaGraphNodeTypeMemset), fill_(fill) {
    fill_.to.is_said_device = true;
    require(fill.to.address % fill.element_bytes == 0 && fill.to.pitch % fill.element_bytes == 0,
            "the address or the pitch is not aligned to the element");
    const Reached to = reach(*context, fill_.to, fill.shape, true);
    has_host_memory = to.is_host() || to.range->kind == Range::kManaged;
  }

  void run(uint64_t /*token*/) override {
    const Reached to = reach_again(*context, fill_.to, fill_.shape, true);
    const size_t width = fill_.shape.width;
    const uint32_t word = fill_.element_bytes == 1   ? (fill_.value & 0xFF) * 0x0101'0101
                          : fill_.element_bytes == 2 ? (fill_.value & 0xFFFF) * 0x0001'0001
                                                     : fill_.value;
    const bool is_one_byte = word == (word & 0xFF) * 0x0101'0101;
    const std::vector<uint32_t> pattern(is_one_byte ? 0 : (std::min(width, kBufferBytes) + 3) / 4,
                                        word);
    const ActingAs acting(to.device);
    for_each_row(fill_.shape, *context, [&](size_t y, size_t z) {
      std::byte* row = to.pointer + offset_of_row(fill_.to, y, z);
      record_host_access(to.range.get(), row, width, {.kind = check::Kind::kWrite});
      if (is_one_byte) return check_access(uma_memset(row, static_cast<int>(word & 0xFF), width));
      for (size_t done = 0; done < width; done += kBufferBytes)
        check_access(uma_copy(row + done, pattern.data(), std::min(kBufferBytes, width - done)));
    });
  }

  std::string what() const override { return text("a fill of %#" PRIx64, fill_.to.address); }

  bool has_host_memory;

 private:
  Fill fill_;
};

// The caller would only wait for the stream's thread, so it does the work itself.
void run_here(Stream& stream, Work& work) {
  synchronize(stream);
  try {
    work.run(0);
  } catch (const Error& error) {
    stream.context->poison(error.code, error.what());
  }
  stream.context->check_healthy();
}

}  // namespace

Fill fill_of(uint64_t to, size_t pitch, uint32_t value, size_t element_bytes, size_t width,
             size_t height) {
  require(element_bytes == 1 || element_bytes == 2 || element_bytes == 4,
          "an element has 1, 2 or 4 bytes");
  require(width <= SIZE_MAX / element_bytes, "the size is more than there are addresses");
  return {
      {to, true, height > 1 ? pitch : 0}, {width * element_bytes, height}, value, element_bytes};
}

WorkPointer make_copy(ContextPointer context, const Copy& copy) {
  require(!is_empty(copy.shape), "the copy has no bytes");
  return std::make_shared<CopyWork>(std::move(context), copy);
}

WorkPointer make_fill(ContextPointer context, const Fill& fill) {
  require(!is_empty(fill.shape), "the fill has no bytes");
  return std::make_shared<FillWork>(std::move(context), fill);
}

void copy_in(CUstream stream, const Copy& copy, Timing timing) {
  const StreamPointer where = stream_at(stream);
  if (is_empty(copy.shape)) return;
  const auto work = std::make_shared<CopyWork>(where->context, copy);
  const bool waits = timing == Timing::kSynchronous
                         ? work->has_host_memory
                         : !is_capturing(*where) && (work->is_to_pageable() ||
                                                     (work->is_from_pageable() && !work->stage()));
  if (waits) return run_here(*where, *work);
  submit(*where, work);
}

void copy_between(Context& to, Context& from, const Copy& copy) {
  const StreamPointer where = stream_at(nullptr);
  if (is_empty(copy.shape)) return;
  const auto work = std::make_shared<CopyWork>(where->context, copy);
  submit_among(*where, work, {&to, &from});
  if (work->has_host_memory) synchronize(*where);
}

void fill_in(CUstream stream, const Fill& fill, Timing timing) {
  const StreamPointer where = stream_at(stream);
  if (is_empty(fill.shape)) return;
  const auto work = std::make_shared<FillWork>(where->context, fill);
  if (timing == Timing::kSynchronous && work->has_host_memory) return run_here(*where, *work);
  submit(*where, work);
}

void* translate(uint64_t address, size_t bytes) {
  const std::vector<RangePointer> ranges = ranges_holding(address, bytes);
  return pointer_to(ranges.empty() ? address : ranges[0]->target + (address - ranges[0]->begin));
}

}  // namespace uma::cuda::api
