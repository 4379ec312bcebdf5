#!/usr/bin/env bash
# Builds a program outside the checkout against the packages, and runs it as an ordinary user.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"

as_user() {
  local drop=()
  ((EUID != 0)) || drop=(setpriv --reuid 65534 --regid 65534 --clear-groups)
  "${drop[@]}" env -i PATH=/usr/bin:/bin "$@"
}

pack() {
  cpack --config "$build/CPackConfig.cmake" -G "$1" -B "$scratch/packed" >/dev/null
}

# use_installation PREFIX
use_installation() {
  local flags program
  ! grep -rlF -e "$root" "$1"/lib*/{cmake,pkgconfig} || fail "the package points into the checkout"
  chmod 755 "$scratch"
  mkdir "$scratch/app"
  cd "$scratch/app"
  cp "$root/tests/deploy/guest.c" "$root/examples/shmem_histogram.c" .
  # pkg-config escapes spaces with backslashes.
  # shellcheck disable=SC2162
  read -a flags < <(PKG_CONFIG_PATH=$(echo "$1"/lib*/pkgconfig) pkg-config --cflags --libs uma)
  cc -std=gnu11 -Wall -Wextra -Werror guest.c "${flags[@]}" -o with-pkg-config
  # shellcheck disable=SC2162
  read -a flags < <(PKG_CONFIG_PATH=$(echo "$1"/lib*/pkgconfig) pkg-config --cflags --libs uma-shmem)
  cc shmem_histogram.c "${flags[@]}" -o shmem-with-pkg-config
  "$1/bin/uma-oshcc" shmem_histogram.c -o shmem-with-oshcc
  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(app C)
find_package(uma 0.1 REQUIRED)
add_executable(with-cmake guest.c)
target_link_libraries(with-cmake uma::uma)
add_executable(shmem-with-cmake shmem_histogram.c)
target_link_libraries(shmem-with-cmake uma::shmem)
END
  cmake . -G Ninja -DCMAKE_PREFIX_PATH="$1" >/dev/null
  cmake --build . >/dev/null
  for program in with-pkg-config with-cmake; do
    expect 0 "2 ranks counted 400" as_user "$1/bin/uma" run --deadline 60 -n 2 -- "./$program"
    expect 1 UMA_ERROR_NO_FABRIC as_user UMA_DIR="$scratch/none" "./$program"
  done
  for program in shmem-with-{oshcc,pkg-config,cmake}; do
    expect 0 correct as_user "$1/bin/uma-oshrun" --deadline 60 -np 2 "./$program"
  done
}

# use_cuda PREFIX
use_cuda() {
  local sources=("$root"/tests/cuda/toolchain/project/{kernel.cu,scale.cu,main.cc})
  expect 0 "$1/lib" "$1/bin/uma" cuda-home
  "$1/bin/uma-nvcc" -rdc=true "${sources[@]}" -o "$scratch/app/cuda"
  expect 0 "the sum is 1488" as_user "$1/bin/uma" run --deadline 60 -n 1 -- "$scratch/app/cuda"
}

# link_with_mpi PREFIX: nothing is preloaded, so only the link can have switched the layer on.
link_with_mpi() {
  local flags program
  mkdir "$scratch/mpi"
  cd "$scratch/mpi"
  cp "$root/examples/mpi_stencil.c" .
  # shellcheck disable=SC2162
  read -a flags < <(PKG_CONFIG_PATH=$(echo "$1"/lib*/pkgconfig) pkg-config --libs uma-mpi)
  mpicc mpi_stencil.c "${flags[@]}" -o with-pkg-config
  printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(app C)' 'find_package(uma REQUIRED)' \
    'find_package(MPI REQUIRED)' 'add_executable(with-cmake mpi_stencil.c)' \
    'target_link_libraries(with-cmake uma::mpi MPI::MPI_C)' >CMakeLists.txt
  cmake . -G Ninja -DCMAKE_PREFIX_PATH="$1" >/dev/null
  cmake --build . >/dev/null
  for program in with-pkg-config with-cmake; do
    expect 0 MPI_Win_allocate_shared "$1/bin/uma" run --deadline 60 -- \
      env -u LD_PRELOAD UMA_MPI_SUMMARY=1 mpirun -n 2 "./$program"
  done
}

tarball() {
  pack TGZ
  mkdir "$scratch/moved here"
  tar -C "$scratch/moved here" --strip-components 1 -xf "$scratch"/packed/*.tar.gz
  use_installation "$scratch/moved here"
  cc -fsanitize=address guest.c -I "$scratch/moved here/include" "$scratch/moved here"/lib*/libuma.so -o with-asan
  expect 0 "2 ranks counted 400" "$scratch/moved here/bin/uma" run --deadline 60 -n 2 -- ./with-asan
  link_with_mpi "$scratch/moved here"
}

deb() {
  command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
  pack DEB
  expect 0 libzydis dpkg-deb --field "$scratch"/packed/*.deb Depends
  dpkg-deb --extract "$scratch"/packed/*.deb "$scratch/root"
  expect 0 clang-22 dpkg-deb --field "$scratch"/packed/*.deb Recommends
  use_installation "$scratch/root/usr"
  use_cuda "$scratch/root/usr"
}

names_in() { nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u; }

# libuma is loaded into every program, so it may export only its API and its wrappers of libc.
exports() {
  local library declared extra missing
  library=$(echo "$build"/lib*/libuma.so)
  declared=$(cc -E -P -I "$root/libuma/include" -x c "$root"/libuma/include/uma/*.h | tr '\n' ' ' |
    grep -oP 'visibility\("default"\)\)\)[^(;]*?\K\w+(?=\s*[([])' | sort -u)
  [[ $declared == *uma_init* ]] || fail "found no declarations"
  missing=$(comm -13 <(names_in "$library") - <<<"$declared")
  extra=$(comm -23 <(names_in "$library") - <<<"$declared" |
    comm -23 - <(names_in "$(cc -print-file-name=libc.so.6)") |
    grep -vx -e __asan_default_options -e uma_recorder -e uma_scheduler || :)
  [[ -z $missing ]] || fail "declared, but not exported: $missing"
  [[ -z $extra ]] || fail "exported, but neither the API nor libc's: $extra"
  expect 0 "[libuma.so.0]" readelf --dynamic "$library"
  ! ldd "$library" | grep -E 'ibverbs|libuc[pst]|libmpi|spdlog' || fail "libuma links too much"
}

"$2"
