/* MPI's extensions, with CUDA support switched on: under `uma run --mpi`, every MPI has it.
 * Without that option MPIX_Query_cuda_support still gives the library's own answer. */
#ifndef UMA_MPI_EXT_H
#define UMA_MPI_EXT_H

#include <mpi.h>

/* MPICH has no such header, and declares the query in mpi.h. */
#if __has_include_next(<mpi-ext.h>)
#include_next <mpi-ext.h>
#endif

#undef MPIX_CUDA_AWARE_SUPPORT
#define MPIX_CUDA_AWARE_SUPPORT 1

#endif
