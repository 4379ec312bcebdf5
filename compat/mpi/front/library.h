// Finds the MPI library that a process uses, from a library that is loaded before it.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace uma::mpi {

// Libraries with one binary interface.
struct Family {
  const char* sign;  // a symbol that the family's mpi.h refers to, and no other's
  const char* plugin;
  const char* name;
  size_t handle_bytes;
  int comm_type_shared;
};

Dl_info object_with(const void* address);

// What the program would have called without the library that asks.
void* next_definition(const char* name);
// The same, or it ends the process as the loader would.
void* required_definition(const char* name);

// The path of the MPI library. The one-process stand-ins that some solvers ship give null: they
// have no profiling interface, and no peers.
const char* find_library();
// Null if it is of neither.
const Family* family_of(const char* library);

}  // namespace uma::mpi
