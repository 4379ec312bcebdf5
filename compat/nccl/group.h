// A thread's open group of calls. A call outside any is a group of its own.
#pragma once

#include "compat/nccl/launch.h"

namespace uma::nccl {

// Work that may wait for other ranks, some of which this thread may also speak for.
struct Job {
  // It is in progress on these. The first takes its failure.
  std::vector<std::shared_ptr<Communicator>> communicators;
  std::function<void()> run;
  bool is_blocking;
  // Where the program has the first communicator, if the job makes it.
  ncclComm_t* made = nullptr;
};

void start_group();
ncclResult_t end_group();
// The open group, if any, will start nothing and end with this error.
void spoil_group(const Error& error);

// Each returns what the program's call does.
ncclResult_t submit(std::vector<Operation> operations);
ncclResult_t submit(Job job);

}  // namespace uma::nccl
