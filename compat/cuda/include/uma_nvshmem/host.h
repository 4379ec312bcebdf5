/* What libnvshmem exports: the host's untyped routines, and the operations behind all the rest. */
#pragma once

#include <cuda_runtime.h>
#include <uma_nvshmem/constants.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

void nvshmem_init(void);
int nvshmem_init_thread(int requested, int* provided);
int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attributes);
int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* id);
int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const nvshmemx_uniqueid_t* id,
                                    nvshmemx_init_attr_t* attributes);
int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attributes);
int nvshmemx_init_status(void);
void nvshmem_query_thread(int* provided);
void nvshmem_finalize(void);
int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t* attributes);
void nvshmemx_hostlib_finalize(void);

struct CUmod_st;
int nvshmemx_cumodule_init(struct CUmod_st* module);
int nvshmemx_cumodule_finalize(struct CUmod_st* module);

void* nvshmem_malloc(size_t bytes);
void* nvshmem_calloc(size_t count, size_t size);
void* nvshmem_align(size_t alignment, size_t bytes);
void nvshmem_free(void* block);
int nvshmemx_buffer_register(void* buffer, size_t bytes);
int nvshmemx_buffer_unregister(void* buffer);
void nvshmemx_buffer_unregister_all(void);

int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
                               const nvshmem_team_config_t* config, long mask,
                               nvshmem_team_t* team);
int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
                          const nvshmem_team_config_t* row_config, long row_mask,
                          nvshmem_team_t* row, const nvshmem_team_config_t* column_config,
                          long column_mask, nvshmem_team_t* column);
void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config);
void nvshmem_team_destroy(nvshmem_team_t team);

int nvshmemx_collective_launch(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream);
int nvshmemx_collective_launch_query_gridsize(const void* kernel, dim3 block, void** arguments,
                                              size_t shared_bytes, int* blocks);

/* The routine on whose behalf an operation runs. Each operation has a twin for kernels, in
 * uma_nvshmem::, with the same name and parameters. */
typedef struct uma_nvshmem_call {
  const char* name;
  unsigned element;
  const cudaStream_t* stream; /* null unless it is to run in stream order */
} uma_nvshmem_call;

int uma_nvshmem_team_rank(uma_nvshmem_call call, nvshmem_team_t team);
int uma_nvshmem_team_size(uma_nvshmem_call call, nvshmem_team_t team);
int uma_nvshmem_translate(uma_nvshmem_call call, nvshmem_team_t from, int pe, nvshmem_team_t to);
void* uma_nvshmem_pointer(uma_nvshmem_call call, const void* address, int pe);
void* uma_nvshmem_multicast_pointer(uma_nvshmem_call call, nvshmem_team_t team,
                                    const void* address);
void uma_nvshmem_end_job(uma_nvshmem_call call, int status);

void uma_nvshmem_put(uma_nvshmem_call call, void* dest, const void* source, size_t count, int pe);
void uma_nvshmem_get(uma_nvshmem_call call, void* dest, const void* source, size_t count, int pe);
void uma_nvshmem_put_nbi(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                         int pe);
void uma_nvshmem_get_nbi(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                         int pe);
void uma_nvshmem_iput(uma_nvshmem_call call, void* dest, const void* source, ptrdiff_t dest_stride,
                      ptrdiff_t source_stride, size_t count, int pe);
void uma_nvshmem_iget(uma_nvshmem_call call, void* dest, const void* source, ptrdiff_t dest_stride,
                      ptrdiff_t source_stride, size_t count, int pe);
void uma_nvshmem_put_signal(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                            uint64_t* word, uint64_t value, int op, int pe);
void uma_nvshmem_put_signal_nbi(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                                uint64_t* word, uint64_t value, int op, int pe);
void uma_nvshmem_signal(uma_nvshmem_call call, uint64_t* word, uint64_t value, int op, int pe);
void uma_nvshmem_store(uma_nvshmem_call call, void* dest, uint64_t value, int pe);
uint64_t uma_nvshmem_load(uma_nvshmem_call call, const void* source, int pe);
void uma_nvshmem_update(uma_nvshmem_call call, int op, void* dest, uint64_t value, int pe);
uint64_t uma_nvshmem_fetch_update(uma_nvshmem_call call, int op, void* dest, uint64_t value,
                                  int pe);
uint64_t uma_nvshmem_fetch(uma_nvshmem_call call, const void* source, int pe);
uint64_t uma_nvshmem_compare_swap(uma_nvshmem_call call, void* dest, uint64_t expected,
                                  uint64_t value, int pe);
void uma_nvshmem_fence(uma_nvshmem_call call);
void uma_nvshmem_quiet(uma_nvshmem_call call);

uint64_t uma_nvshmem_read(uma_nvshmem_call call, const void* word);
uint64_t uma_nvshmem_await(uma_nvshmem_call call, const void* word, int compare, uint64_t value);
/* Each word is compared with its own of `values`, or with `value` if that is null. They give 1 or 0
 * for all, an index or SIZE_MAX for any, and a count for some. */
size_t uma_nvshmem_test_set(uma_nvshmem_call call, int quorum, const void* words, size_t count,
                            size_t* indices, const int* excluded, int compare, uint64_t value,
                            const void* values);
size_t uma_nvshmem_await_set(uma_nvshmem_call call, int quorum, const void* words, size_t count,
                             size_t* indices, const int* excluded, int compare, uint64_t value,
                             const void* values);

int uma_nvshmem_barrier(uma_nvshmem_call call, nvshmem_team_t team);
int uma_nvshmem_sync(uma_nvshmem_call call, nvshmem_team_t team);
int uma_nvshmem_broadcast(uma_nvshmem_call call, nvshmem_team_t team, void* dest,
                          const void* source, size_t count, int root);
int uma_nvshmem_gather(uma_nvshmem_call call, nvshmem_team_t team, void* dest, const void* source,
                       size_t count);
int uma_nvshmem_alltoall(uma_nvshmem_call call, nvshmem_team_t team, void* dest, const void* source,
                         size_t count);
int uma_nvshmem_reduce(uma_nvshmem_call call, int op, nvshmem_team_t team, void* dest,
                       const void* source, size_t count);
int uma_nvshmem_reduce_scatter(uma_nvshmem_call call, int op, nvshmem_team_t team, void* dest,
                               const void* source, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
