// Which bytes each collective reads and writes at this rank, for staging them.
//
// Arguments that the standard calls not significant may be anything, and are never looked at.
#pragma once

#include "compat/mpi/layer/staging.h"

namespace uma::mpi::buffers {

using Argument = BufferArgument;

void bcast(Staging& staging, Argument buffer, MPI_Count count, MPI_Datatype type, int root,
           MPI_Comm handle);
void reduce(Staging& staging, Argument sent, Argument received, MPI_Count count, MPI_Datatype type,
            MPI_Op op, int root, MPI_Comm handle);
void allreduce(Staging& staging, Argument sent, Argument received, MPI_Count count,
               MPI_Datatype type, MPI_Op op, MPI_Comm handle);
void reduce_scatter(Staging& staging, Argument sent, Argument received, Numbers counts,
                    MPI_Datatype type, MPI_Op op, MPI_Comm handle);
void reduce_scatter_block(Staging& staging, Argument sent, Argument received, MPI_Count count,
                          MPI_Datatype type, MPI_Op op, MPI_Comm handle);
void allgather(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
               Argument received, MPI_Count count, MPI_Datatype type, MPI_Comm handle);
void alltoall(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
              Argument received, MPI_Count count, MPI_Datatype type, MPI_Comm handle);
void alltoallv(Staging& staging, Argument sent, Numbers send_counts, Numbers send_places,
               MPI_Datatype send_type, Argument received, Numbers counts, Numbers places,
               MPI_Datatype type, MPI_Comm handle);

}  // namespace uma::mpi::buffers
