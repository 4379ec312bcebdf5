#!/usr/bin/env bash
# Builds a host program as NVSHMEM's users do, with NVSHMEM_HOME and with find_package, and runs it.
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
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(count C)
find_package(NVSHMEM REQUIRED)
add_executable(count count.c)
target_link_libraries(count PRIVATE nvshmem::nvshmem_host nvshmem::nvshmem_device)
END

cc count.c -I"$home/include" -L"$home/lib" -lnvshmem_host -lnvshmem_device -o by_hand
cmake -S . -B build -DCMAKE_PREFIX_PATH="$home"
cmake --build build
for program in ./by_hand build/count; do
  "$uma" run --nodes 2 --deadline 60 -n 2 -- "$program" >output
  [[ $(grep -c "counted 2" output) == 2 ]]
done
