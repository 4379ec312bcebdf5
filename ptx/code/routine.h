// A function in the form that runs.
#pragma once

#include <atomic>
#include <functional>

#include "ptx/code/instruction.h"
#include "ptx/syntax/module.h"

namespace uma::ptx {

// Generic addresses of what is not global memory. They lie above all that the host has.
inline constexpr uint64_t kWindowBytes = uint64_t{1} << 32;
inline constexpr uint64_t kSharedWindow = uint64_t{1} << 57;
inline constexpr uint64_t kLocalWindow = kSharedWindow + 2 * kWindowBytes;
inline constexpr uint64_t kParameterWindow = kLocalWindow + 2 * kWindowBytes;
inline constexpr uint64_t kCodeWindow = kParameterWindow + 2 * kWindowBytes;

// Above these bits, a shared address has 0 for the own block, or 1 + a block's rank in its cluster.
inline constexpr unsigned kSharedOffsetBits = 24;
inline constexpr uint32_t kMaxSharedBytes = 1 << kSharedOffsetBits;
inline constexpr uint32_t kMaxStackBytes = 512 << 10;
inline constexpr uint32_t kMaxParameterBytes = 32'764;

// Where an argument or a result is, in a function's part of each thread's local memory.
struct StackSlot {
  uint32_t offset;
  uint32_t bytes;
};

struct Routine;

// What a running kernel asks of its program. Any thread may call it, and it may throw.
class Services {
 public:
  virtual ~Services() = default;
  virtual void decode(Routine& routine) = 0;
  // Null if that is no function's address.
  virtual Routine* find_routine(uint64_t address) = 0;
  // 0 if the heap is full.
  virtual uint64_t allocate(uint64_t bytes) = 0;
  // False if allocate() did not give it.
  virtual bool free(uint64_t address) = 0;
};

struct Routine {
  // One thread's call of a function that the engine supplies. Values are padded with zeros.
  static constexpr size_t kMaxBuiltinArguments = 6;
  using Arguments = std::array<uint64_t, kMaxBuiltinArguments>;
  using Builtin = std::function<uint64_t(Warp&, unsigned lane, const Arguments&)>;

  void require_decoded() {
    if (!is_decoded.load(std::memory_order_acquire)) services->decode(*this);
  }

  Services* services = nullptr;
  const Module* module = nullptr;
  const Function* function = nullptr;
  uint64_t address = 0;
  bool is_recorded = false;  // it has instructions that need Core::journal
  std::atomic<bool> is_decoded{false};

  // The rest is set by decoding.
  Builtin builtin;
  std::vector<StackSlot> parameters;
  std::vector<StackSlot> results;
  std::vector<Instruction> code;
  // A kernel's instructions before this one give the same for every block, so a warp that has run
  // them for one block keeps their results for the next.
  uint32_t restart = 0;
  std::vector<RegisterLine> constants;
  uint32_t register_lines = 0;
  uint32_t stack_bytes = 0;
  uint32_t stack_alignment = 16;
  std::vector<std::shared_ptr<const void>> details;
};

}  // namespace uma::ptx
