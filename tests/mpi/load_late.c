/* Uses MPI, and only then loads the module that its first argument names, and runs its main. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  void* module = dlopen(argv[1], RTLD_NOW);
  if (module == NULL) return fprintf(stderr, "%s\n", dlerror()), 1;
  int (*run)(int, char**) = (int (*)(int, char**))dlsym(module, "main");
  return run(argc - 1, argv + 1);
}
