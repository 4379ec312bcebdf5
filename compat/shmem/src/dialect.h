// What differs between the libraries that are made of this folder: OpenSHMEM and NVSHMEM.
#pragma once

namespace uma::shmem {

struct Dialect {
  const char* routines;   // what their names start with
  const char* constants;  // and those of constants and environment variables
  // If so, only the heap is symmetric, and the library opens it once the PE has chosen its GPU.
  bool is_for_kernels;
  // Unless null, the thread that watches for the job's end calls it each time it looks.
  void (*watch)();
};

// Each library defines it.
extern const Dialect kDialect;

}  // namespace uma::shmem
