#!/usr/bin/env bash
# Uses uma-nvcc as people and their build systems use nvcc.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/../../deploy/common.sh"

here=$root/tests/cuda/toolchain
nvcc=$build/bin/uma-nvcc
run=("$build/bin/uma" run --deadline 100 -n 1 --)
cd "$scratch"
cp "$here"/project/* .
export TMPDIR=$scratch/tmp
mkdir "$TMPDIR"

bad_commands() {
  echo '-optf loop' >loop
  expect 1 "no input files" "$nvcc"
  expect 1 "unknown option '-fPIC'; for the host's compiler, use -Xcompiler" "$nvcc" -fPIC kernel.cu
  expect 1 "-o needs a value" "$nvcc" kernel.cu -o
  expect 1 "-rdc takes true, false, not 'yes'" "$nvcc" -rdc=yes kernel.cu
  expect 1 "'hopper' is not a GPU architecture" "$nvcc" -arch hopper kernel.cu
  expect 1 "absent.cu does not exist" "$nvcc" absent.cu
  expect 1 "cannot tell what kind of file kernel.h is" "$nvcc" -c kernel.h
  expect 1 "both an input and the output" "$nvcc" -c kernel.cu -o ./kernel.cu
  expect 1 "name only one source" "$nvcc" -c kernel.cu scale.cu -o both.o
  expect 1 "cannot be combined" "$nvcc" -ptx -lib kernel.cu
  expect 1 "does loop name itself?" "$nvcc" -optf loop kernel.cu
  expect 1 "cannot run absent-g++" "$nvcc" -ccbin absent-g++ -c main.cc
  printf '\n__global__ void k() { undeclared(); }\n' >wrong.cu
  expect 1 "wrong.cu:2:" "$nvcc" -c wrong.cu
  [[ ! -e wrong.o && -z $(ls "$TMPDIR") ]] || fail "a failed build left files behind"
}

# chosen TEXT OPTION...: the commands that those options lead to have that text.
chosen() { expect 0 "$1" "$nvcc" --dryrun -c kernel.cu "${@:2}" >/dev/null; }

options() {
  expect 0 "release 12.8, V12.8" "$nvcc" --version
  chosen "arch=sm_90 "
  chosen "arch=sm_90 " -arch=sm_70
  chosen "arch=sm_90 " -gencode arch=compute_100,code=sm_100 -gencode arch=compute_90,code=sm_90
  chosen "arch=sm_90a " --gpu-architecture sm_90a
  chosen "arch=sm_100 " -arch=compute_120
  chosen "-ffp-contract=off" -fmad=false
  chosen "-D__CUDA_FTZ=1" --use_fast_math
  chosen "-D A=1 -D B -I one -I two" -DA=1,B -Ione,two
  chosen "-DCUDA_API_PER_THREAD_DEFAULT_STREAM" --default-stream per-thread
  chosen "-Wshadow -fPIC" -forward-unknown-to-host-compiler -Wshadow -Xcompiler=-fPIC
  echo '-D "FROM=a file"' >flags
  NVCC_APPEND_FLAGS="--options-file flags" chosen "'FROM=a file'"
  [[ ! -e kernel.o ]] || fail "a dry run made an object"
}

missing_tools() {
  mkdir bare
  ln -s "$(python3 -c 'import sys; print(sys.executable)')" bare/python3
  expect 1 "sudo apt install clang-22" env -u UMA_CLANG PATH="$scratch/bare" "$nvcc" -c kernel.cu
  UMA_CLANG=absent expect 1 "UMA_CLANG is 'absent'" "$nvcc" -c kernel.cu
  echo '#include <cub/absent.cuh>' >cub.cu
  expect 1 "part of CCCL" "$nvcc" -c cub.cu
}

# Programs may be of an older standard than ours, and their host code may use the small types.
headers() {
  printf '#include <%s.h>\n' builtin_types cuda_runtime cuda_fp16 cuda_bf16 math_constants >host.c
  printf '#include <%s.h>\n' cuda_fp8 cuda_pipeline | cat host.c - >host.cc
  printf '#include <cooperative_groups%s.h>\n' "" /reduce /scan /memcpy_async | cat host.cc - >all.cu
  "$nvcc" -c -Xcompiler -std=c99,-Wall,-Wextra,-Werror host.c
  "$nvcc" -c -std=c++11 -Xcompiler -Wall,-Wextra,-Werror host.cc
  "$nvcc" -c -std=c++11 -arch=sm_100a --use_fast_math -Werror all-warnings all.cu
}

cccl() {
  # These name much of the driver and the runtime, and have what Clang 22 refuses.
  printf '#include <%s>\n' cuda/stream_ref cuda/std/string_view thrust/system/cuda/error.h >wide.cu
  "$nvcc" -ptx -rdc=true wide.cu
  printf '#include <cuda/std/cstdint>\n__device__ cuda::std::int32_t word;\n' >old.cu
  "$nvcc" -std=c++14 -c old.cu
  "$nvcc" -std=c++14 -E old.cu >old.ii
  [[ $(grep -c 'int32_t word;' old.ii) == 1 ]] || fail "the text is not there once"
}

dialect() {
  cp "$here/dialect.cu.in" dialect.cu
  "$nvcc" -std=c++20 -Xcompiler -Wall,-Wextra -Werror all-warnings -D'PAIR=2\,3' dialect.cu
  expect 0 "<<<1, {%laneid}>>> 5144" "${run[@]}" ./a.out
  expect 3 "dialect.cu:$(grep -n '// the fault' dialect.cu | cut -d: -f1)" "${run[@]}" ./a.out stray
}

makefile() {
  CUDA_HOME=$("$build/bin/uma" cuda-home)
  export CUDA_HOME
  make
  expect 0 "the sum is 1488" "${run[@]}" ./app
  make --question
  expect 0 "-dc scale.cu" make --dry-run --what-if kernel.h

  expect 1 "undefined reference to \`scaled(int)" "$nvcc" main.o kernel.o
  expect 1 "multiple definition of \`scaled(int)" "$nvcc" main.o kernel.o scale.o ./scale.o
  expect 1 "compile both with -rdc=true" "$nvcc" -c kernel.cu
  "$nvcc" -shared kernel.o scale.o -o libboth.so
  "$nvcc" main.o -L. -lboth -Xlinker -rpath,"$scratch" -o with-library
  expect 0 "the sum is 1488" "${run[@]}" ./with-library
}

cmake_project() {
  PATH=$("$build/bin/uma" cuda-home)/bin:$PATH cmake -B made -G Ninja
  cmake --build made --parallel 1
  expect 0 "the sum is 1488" "${run[@]}" made/app
}

modules() {
  echo 'extern "C" __global__ void answer(int* place) { *place = __CUDA_ARCH__; }' >answer.cu
  "$nvcc" -ptx answer.cu
  "$nvcc" -fatbin answer.cu
  # An aligned struct moves in whole vectors.
  echo 'struct Three { int4 a, b, c; }; __shared__ Three s[2];
        __global__ void k(Three* p, int4* q) { s[1] = *p; __syncthreads(); *q = s[*(int*)q].b; *p = {}; }' >wide.cu
  "$nvcc" -ptx wide.cu
  expect 0 11 grep -cE '(ld|st)\.(global|shared)\.v[24]' wide.ptx
  "$nvcc" "$here/loader.cc" -lcuda -o loader
  expect 0 "900 and 900" "${run[@]}" ./loader answer.ptx
  expect 0 "900 and 900" "${run[@]}" ./loader answer.fatbin
}

"$2"
