/* For libraries that join libuma's calls to CUDA's streams and pointers, as the built-in NCCL,
 * NVSHMEM and MPI do. They start CUDA, which calls uma_init. */
#ifndef UMA_CUDA_H
#define UMA_CUDA_H

#include "driver_types.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A library's own work in a stream. */
typedef struct umaCudaWork {
  const char* what; /* a string that lasts, for `uma status --waits` */
  void* argument;
  /* Runs in stream order, on a thread whose libuma device is the stream's, and again at each launch
     of a graph that captured it. It may make libuma calls and may block, and prints its own
     sentences. It must not call CUDA, except umaCudaTranslate. An error that it returns becomes the
     context's sticky error. Once there is one, it is skipped. */
  cudaError_t (*run)(void* argument, uint64_t token);
  /* Optional. Gives the token for one run, on the thread that queues the work or launches its
     graph, in the order of the graph's nodes. It must not call CUDA. */
  uint64_t (*queued)(void* argument);
  /* Optional. Called in place of a run that is skipped. */
  void (*skipped)(void* argument, uint64_t token);
  /* Optional. Called once, when no stream or graph holds the work: also if queuing it fails. */
  void (*release)(void* argument);
} umaCudaWork;

cudaError_t umaCudaEnqueue(cudaStream_t stream, const umaCudaWork* work);

/* libuma's number for the device of this thread's context, or -1 if it has none. It gives that
   context's sticky error. Unlike the others, it never starts CUDA or makes a context. */
cudaError_t umaCudaGetCurrentDevice(int* uma_device);

/* libuma's number for a CUDA device. */
cudaError_t umaCudaGetDevice(int device, int* uma_device);

/* Gives the pointer by which libuma's calls reach `pointer`. It differs only in a mapping of a
   multicast object. Ordinary host memory is given back as it is. Fails if the `bytes` from there
   run out of a CUDA allocation. */
cudaError_t umaCudaTranslate(const void* pointer, size_t bytes, void** uma_pointer);

/* Lets the kernels and copies of every device reach a range of libuma's memory at its own address.
   It may be local, remote or a mapped multicast object, and must outlast umaCudaWithdraw. `name` is
   for messages, and is copied. It counts as device memory of the current device. */
cudaError_t umaCudaExpose(void* uma_pointer, size_t bytes, const char* name);
cudaError_t umaCudaWithdraw(void* uma_pointer);

/* From now on, every module that is loaded finds its global variable of that name at `memory`,
   which lasts as long as the process. It does not start CUDA, so a library's constructor may call
   it. */
cudaError_t umaCudaProvideVariable(const char* name, void* memory, size_t bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
