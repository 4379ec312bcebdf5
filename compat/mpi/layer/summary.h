// Counts what ran where, for the summary at exit.
#pragma once

#include <cstddef>

namespace uma::mpi {

enum class Row {
  kBarrier,
  kBcast,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kReduceScatterBlock,
  kAllgather,
  kAlltoall,
  kAlltoallv,
  kWindow,
  kOtherCollective,
  kCount
};

// Where a call runs: on the fabric, or in the MPI library for that reason.
enum class Path {
  kFabric,
  kOneRank,
  kNoData,
  kOperation,
  kDatatype,
  kInterCommunicator,
  kLimit,
  kNoRoute,
  kBadArgument,
  kNotOffloaded,
  kCount
};

void count_call(Row row, Path path);
void count_staged_buffer(size_t bytes);

// A collective on MPI_COMM_WORLD. Rank 0 prints the totals if `print` is set there.
void finish_summary(bool print);

}  // namespace uma::mpi
