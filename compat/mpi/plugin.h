// What libuma_mpi, which knows no MPI's types, asks of the layer built for one MPI library.
#pragma once

// The layer's version of a call such as "MPI_Send"; null if it has none.
extern "C" [[gnu::visibility("default")]] void* uma_mpi_find_1(const char* name);
