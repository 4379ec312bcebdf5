// What the layer has between MPI_Init and MPI_Finalize.
#pragma once

#include <mpi.h>

#include <string>

namespace uma::mpi {

struct Layer {
  bool shared_spans_fabric = false;
  bool prints_summary = false;
  std::string window_mode;        // unless a window's info names another
  MPI_Comm self = MPI_COMM_NULL;  // a private MPI_COMM_SELF, whose errors return
  int team_key = MPI_KEYVAL_INVALID;
  int alltoall_key = MPI_KEYVAL_INVALID;
  int window_key = MPI_KEYVAL_INVALID;
};

const Layer& layer();

// Lets the library move its messages. The thread must have the right to call MPI.
void poll_library();

}  // namespace uma::mpi
