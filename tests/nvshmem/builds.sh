#!/usr/bin/env bash
# Builds and runs host programs as users do: with NVSHMEM_HOME, with find_package, and on OpenSHMEM.
# Usage: builds.sh BUILD-FOLDER
set -euo pipefail
uma=$1/bin/uma
home=$("$uma" cuda-home)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cat >count.c <<'END'
#include <nvshmem_host.h>
#include <stdio.h>
int main(void) {
  nvshmem_init();
  int* count = nvshmem_calloc(1, sizeof *count);
  nvshmem_int_atomic_inc(count, 0);
  nvshmem_barrier_all();
  printf("counted %d\n", nvshmem_int_g(count, 0));
  nvshmem_finalize();
}
END
cat >both.c <<'END'
#include <nvshmemx.h>
#include <shmem.h>
#include <stdio.h>
int main(void) {
  static int one = 1, sum;
  shmem_init();
  if (nvshmemx_init_attr(NVSHMEMX_INIT_WITH_SHMEM, NULL) != 0) return 1;
  int* word = nvshmem_malloc(sizeof *word);
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &sum, &one, 1);
  nvshmem_int_p(word, sum, 1 - shmem_my_pe());
  nvshmem_barrier_all();
  printf("counted %d\n", nvshmem_int_g(word, nvshmem_my_pe()));
  nvshmem_finalize();
  shmem_finalize();
}
END
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(count C)
find_package(NVSHMEM REQUIRED)
add_executable(count count.c)
target_link_libraries(count PRIVATE nvshmem::nvshmem_host nvshmem::nvshmem_device)
END

cc count.c -I"$home/include" -L"$home/lib" -lnvshmem_host -lnvshmem_device -o by_hand
"$1/bin/uma-oshcc" both.c -I"$home/include" -L"$home/lib" -lnvshmem -o both
cmake -S . -B build -DCMAKE_PREFIX_PATH="$home"
cmake --build build
for program in ./by_hand ./both build/count; do
  "$uma" run --nodes 2 --deadline 60 -n 2 -- "$program" >output
  [[ $(grep -c "counted 2" output) == 2 ]]
done
