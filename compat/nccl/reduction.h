// NCCL's reductions on the switch, which lacks 8-bit integers, products, averages and scalars.
#pragma once

#include <nccl.h>
#include <uma/collective.h>

#include <array>
#include <cstddef>
#include <optional>

namespace uma::nccl {

// Throws if there is no such type.
size_t size_of(ncclDataType_t type);

struct Scalar {
  ncclDataType_t type;
  const void* on_device;  // or else `value` has it
  std::array<std::byte, 8> value;
};

struct Reduction {
  enum Shape { kToAll, kToRoot, kScatter };

  void run(uma_team team) const;

  Shape shape;
  const void* from;
  void* to;
  size_t count;  // of results at one rank
  ncclDataType_t type;
  ncclRedOp_t op;  // a predefined one
  int root = 0;
  std::optional<Scalar> scalar;  // multiplies this rank's operands
};

}  // namespace uma::nccl
