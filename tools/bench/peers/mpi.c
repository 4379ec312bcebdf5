/* The collectives in Open MPI. A communicator keeps the algorithms that were set when it was made,
   so one job can alternate between the default and a forced one. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/bench/peers/call.h"

static MPI_Comm tuned_world;
static int ranks;
static int* counts; /* and then as many offsets */

static void start(void) {
  int threads = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &threads);
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_dup(MPI_COMM_WORLD, &tuned_world);
  counts = calloc(2 * (size_t)ranks, sizeof *counts);
  if (counts == NULL) abort();
}

static void finish(void) {
  free(counts);
  MPI_Comm_free(&tuned_world);
  MPI_T_finalize();
  MPI_Finalize();
}

/* Leaves `name` alone if the setting has no such value. */
static void name_algorithm(int setting, int algorithm, char* name, int room) {
  MPI_T_enum choices = MPI_T_ENUM_NULL;
  MPI_Datatype type = MPI_INT;
  int unused[3];
  int count = 0;
  MPI_T_cvar_get_info(setting, NULL, NULL, &unused[0], &type, &choices, NULL, NULL, &unused[1],
                      &unused[2]);
  if (choices != MPI_T_ENUM_NULL) MPI_T_enum_get_info(choices, &count, NULL, NULL);
  if (algorithm < count) MPI_T_enum_get_item(choices, algorithm, &unused[0], name, &room);
}

static const char* tune(BenchCollective collective, int algorithm) {
  static const char* const kNames[] = {
      "barrier",   "bcast",    "reduce",   "allreduce", "reduce_scatter_block",
      "allgather", "alltoall", "alltoallv"};
  static char name[64];
  char key[64];
  int setting = 0;
  snprintf(key, sizeof key, "coll_tuned_%s_algorithm", kNames[collective]);
  if (MPI_T_cvar_get_index(key, &setting) != MPI_SUCCESS) return NULL;
  name[0] = '\0';
  name_algorithm(setting, algorithm, name, sizeof name);
  if (name[0] == '\0') return NULL;
  if (strcmp(name, "two_proc") == 0 && ranks != 2) return "";

  const int none = 0;
  int values = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_handle_alloc(setting, NULL, &handle, &values) != MPI_SUCCESS) return NULL;
  const int written = MPI_T_cvar_write(handle, &algorithm);
  MPI_Comm_free(&tuned_world);
  MPI_Comm_dup(MPI_COMM_WORLD, &tuned_world);
  MPI_T_cvar_write(handle, &none);
  MPI_T_cvar_handle_free(&handle);
  if (written != MPI_SUCCESS) return NULL;
  return algorithm == 0 ? "default" : name;
}

static void alltoallv(const BenchCall* call, MPI_Comm world) {
  int* offsets = counts + ranks;
  for (int rank = 0; rank < ranks; ++rank) {
    counts[rank] = (int)call->count;
    offsets[rank] = rank * counts[rank];
  }
  MPI_Alltoallv(call->src, counts, offsets, MPI_FLOAT, call->dst, counts, offsets, MPI_FLOAT,
                world);
}

static void run(const BenchCall* call, int tuned) {
  MPI_Comm world = tuned ? tuned_world : MPI_COMM_WORLD;
  const int count = (int)call->count;
  switch (call->collective) {
    case kBarrier:
      MPI_Barrier(world);
      break;
    case kBroadcast:
      MPI_Bcast(call->dst, count, MPI_FLOAT, 0, world);
      break;
    case kReduce:
      MPI_Reduce(call->src, call->dst, count, MPI_FLOAT, MPI_SUM, 0, world);
      break;
    case kAllreduce:
      MPI_Allreduce(call->src, call->dst, count, MPI_FLOAT, MPI_SUM, world);
      break;
    case kReduceScatter:
      MPI_Reduce_scatter_block(call->src, call->dst, count, MPI_FLOAT, MPI_SUM, world);
      break;
    case kAllgather:
      MPI_Allgather(call->src, count, MPI_FLOAT, call->dst, count, MPI_FLOAT, world);
      break;
    case kAlltoall:
      MPI_Alltoall(call->src, count, MPI_FLOAT, call->dst, count, MPI_FLOAT, world);
      break;
    case kAlltoallv:
      alltoallv(call, world);
      break;
  }
}

__attribute__((visibility("default"))) const BenchMpi bench_mpi = {start, finish, tune, run};
