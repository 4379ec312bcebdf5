/* One collective call, and the plug-in that makes it with Open MPI. Shared by C and C++. */
#ifndef UMA_BENCH_CALL_H
#define UMA_BENCH_CALL_H

#include <stddef.h>

typedef enum BenchCollective {
  kBarrier,
  kBroadcast,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kAllgather,
  kAlltoall,
  kAlltoallv
} BenchCollective;

/* Reductions are sums, and the root is rank 0, which broadcasts in place. */
typedef struct BenchCall {
  BenchCollective collective;
  size_t count; /* in one block */
  float* dst;
  const float* src;
} BenchCall;

/* The plug-in exports one, as `bench_mpi`. An MPI error ends the job. */
typedef struct BenchMpi {
  void (*start)(void);
  void (*finish)(void);
  /* Makes Open MPI's algorithm of this number the tuned one. Returns its name, "" if it does not
     suit the job, or NULL if the numbers end before it. Number 0 is the default choice. */
  const char* (*tune)(BenchCollective collective, int algorithm);
  void (*run)(const BenchCall* call, int tuned);
} BenchMpi;

#endif
