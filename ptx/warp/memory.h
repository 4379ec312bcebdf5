// All that the engine knows of global memory. Each thread that runs warps has its own.
#pragma once

#include <optional>

#include "ptx/code/instruction.h"
#include "ptx/code/launch.h"
#include "ptx/code/region.h"
#include "ptx/syntax/type.h"
#include "ptx/warp/recorder.h"

namespace uma::ptx {

enum class Operation : uint8_t {
  kAdd,
  kAnd,
  kOr,
  kXor,
  kMin,
  kMax,
  kExchange,
  kCompareExchange,
  kIncrement,
  kDecrement,
};

// An access to a region that is not direct.
struct Request {
  enum Kind : uint8_t {
    kLoad,
    kStore,
    kAtomic,  // on one word
    kMultimemLoad,
    kMultimemStore,
    kMultimemReduce,
  };

  Kind kind;
  uint64_t target;  // as Region::target counts
  size_t bytes;
  const SourcePlace* place;
  std::byte* result = nullptr;          // written by the time that its batch has landed
  const std::byte* source = nullptr;    // read at once, as is the next
  const std::byte* expected = nullptr;  // by a compare-and-exchange
  Operation operation = Operation::kAdd;
  Type type;
};

// Requests gather in a batch, and leave together. Batches count from 1, and land in order.
using Batch = uint64_t;

// A failure is thrown as a Fault.
class Memory {
 public:
  virtual ~Memory() = default;

  // Empty if kernels may not use the address.
  virtual std::optional<Region> find(uint64_t address) = 0;
  // Why not, or which allocation the address is in.
  virtual std::string describe(uint64_t address) = 0;
  // Changes when regions that were found must be forgotten.
  virtual uint64_t version() = 0;
  // The kernels of a Program that is recorded need one.
  virtual Recorder* recorder() { return nullptr; }

  // Whether kAtomic has this operation. Others are made of compare-and-exchange.
  virtual bool has_atomic(Operation operation, Type type) = 0;
  // A request comes after earlier ones to the same address, except that a write may overtake a load
  // of its own batch.
  virtual Batch submit(const Request& request) = 0;
  // The batch with which all writes so far will have landed.
  virtual Batch fence() = 0;
  // Lets the open batch leave, if it holds anything.
  virtual void send() = 0;
  // The last batch that has landed. It waits for `awaited`, which must have been sent.
  virtual Batch landed(Batch awaited = 0) = 0;
};

}  // namespace uma::ptx
