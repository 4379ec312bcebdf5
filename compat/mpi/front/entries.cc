// The MPI calls that libuma_mpi exports. Each is a jump, so it suits any MPI's argument types.
#include "base/arch/lazy_entries.h"

asm(UMA_LAZY_ENTRIES(uma_mpi_bind) R"(
  .macro calls names:vararg
  .irp name, \names
  entry MPI_\name
  .endr
  .endm

  .macro with_large_count name
  entry \name
  entry \name\()_c
  .endm

  .macro counted names:vararg
  .irp name, \names
  with_large_count MPI_\name
  .endr
  .endm

  calls Init, Init_thread, Comm_split_type, Barrier

  counted Send, Bsend, Ssend, Rsend, Isend, Ibsend, Issend, Irsend
  counted Send_init, Bsend_init, Ssend_init, Rsend_init, Recv, Irecv, Recv_init, Mrecv, Imrecv
  counted Sendrecv, Sendrecv_replace, Isendrecv, Isendrecv_replace
  calls Start, Startall, Request_free, Request_get_status
  calls Wait, Waitall, Waitany, Waitsome, Test, Testall, Testany, Testsome

  counted Bcast, Ibcast, Bcast_init, Reduce, Ireduce, Reduce_init
  counted Allreduce, Iallreduce, Allreduce_init
  counted Reduce_scatter, Ireduce_scatter, Reduce_scatter_init
  counted Reduce_scatter_block, Ireduce_scatter_block, Reduce_scatter_block_init
  counted Scan, Iscan, Scan_init, Exscan, Iexscan, Exscan_init
  counted Gather, Igather, Gather_init, Gatherv, Igatherv, Gatherv_init
  counted Scatter, Iscatter, Scatter_init, Scatterv, Iscatterv, Scatterv_init
  counted Allgather, Iallgather, Allgather_init, Allgatherv, Iallgatherv, Allgatherv_init
  counted Alltoall, Ialltoall, Alltoall_init, Alltoallv, Ialltoallv, Alltoallv_init
  counted Alltoallw, Ialltoallw, Alltoallw_init
  counted Neighbor_allgather, Ineighbor_allgather, Neighbor_allgather_init
  counted Neighbor_allgatherv, Ineighbor_allgatherv, Neighbor_allgatherv_init
  counted Neighbor_alltoall, Ineighbor_alltoall, Neighbor_alltoall_init
  counted Neighbor_alltoallv, Ineighbor_alltoallv, Neighbor_alltoallv_init
  counted Neighbor_alltoallw, Ineighbor_alltoallw, Neighbor_alltoallw_init

  counted Win_allocate_shared, Win_shared_query, Win_create
  calls Win_attach, Win_free, Win_get_attr, Win_get_group, Win_get_info, Win_fence, Win_sync
  calls Win_post, Win_start, Win_complete, Win_wait, Win_test
  calls Win_lock, Win_unlock, Win_lock_all, Win_unlock_all
  calls Win_flush, Win_flush_all, Win_flush_local, Win_flush_local_all
  counted Put, Rput, Get, Rget, Accumulate, Raccumulate, Get_accumulate, Rget_accumulate
  calls Fetch_and_op, Compare_and_swap

  entry MPIX_Query_cuda_support
  entry MPIX_GPU_query_support
  .popsection
)");
