// Puts a group's operations on their streams, so that none of them waits for another.
#pragma once

#include <variant>

#include "compat/nccl/communicator.h"

namespace uma::nccl {

using Collective = std::function<void(uma_team)>;

struct Operation {
  std::shared_ptr<Communicator> communicator;
  cudaStream_t stream;
  std::variant<Collective, Message> work;
};

void launch(std::vector<Operation> operations);

}  // namespace uma::nccl
