#!/usr/bin/env bash
# Jobs on the built-in NCCL.
#
# Usage: jobs.sh BUILD FUNCTION
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/../deploy/common.sh"

PATH=$build/bin:$PATH
cd "$scratch"

# job PASSING FILTER OPTION...: those tests of the ranks' program, which that many ranks finish.
job() {
  uma run --deadline 240 "${@:3}" -- "${wrapper[@]}" "$build/tests/bin/nccl_ranks" \
    --gtest_color=no "--gtest_filter=$2" 2>&1 | tee output
  [[ $(grep -oE 'a rank passed [1-9]' output | wc -l) == "$1" ]] || fail "a rank ran no test"
}
wrapper=()

collectives() { job 4 'Collectives.*' -n 4 --nodes 2 --gpus-per-node 2; }

messages() { job 4 'Messages.*' -n 4 --nodes 4 --medium tcp; }

communicators() { job 4 'Communicators.*:Failures.*' -n 4 --nodes 2 --gpus-per-node 2; }

strict() { job 4 '*.BlocksGoWhere*:*.ALoneSend*:*.SplitBy*' -n 4 --nodes 4 --strict; }

several_gpus() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  wrapper=(sh -c 'UMA_DEVICE=$((2 * UMA_RANK)) exec "$@"' sh)
  job 2 'Nodes.*' -n 2 --nodes 2 --gpus-per-node 2
}

never_asks() {
  job 1 'Last.AProgramThatNeverAsks*' -n 2 --nodes 2
  grep -q 'uma: NCCL fails its stream: rank 1 has ended' output || fail "the cause is not printed"
}

was_told() { job 1 'Last.AProgramThatWasTold*' -n 2 --nodes 2; }

death_while_forming() { job 3 'Last.ADeathEnds*' -n 4 --nodes 4; }

node_lost() {
  echo '{"start": {"traffic": "2MB"}, "events": [{"target": "node-2", "fault": "kill"}]}' >fault.json
  job 2 'Last.Survivors*' -n 3 --nodes 3 --chaos fault.json
  grep -q 'heard: .*node 2' output || fail "the loss is not explained"
}

precedence() {
  local home
  home=$(uma cuda-home)
  # The programs here are built without the sanitizers that the library may need.
  ! ldd "$home/lib64/libuma_nccl.so.0" | grep -qE 'lib[at]san' || skip "this build has sanitizers"
  mkdir own
  echo '#define NCCL_H_
        #define NCCL_VERSION_CODE 7
        int ncclGetVersion(int* version);' >own/nccl.h
  echo 'int ncclGetVersion(int* version) { return *version = 8, 0; }' >own.c
  echo '#include <nccl.h>
        #include <stdio.h>
        int main(void) {
          int version = 0;
          ncclGetVersion(&version);
          printf("header %d, library %d.", NCCL_VERSION_CODE, version);
        }' >main.c
  cc -shared -fPIC own.c -Wl,-soname,libnccl.so.2 -o own/libnccl.so.2
  ln -s libnccl.so.2 own/libnccl.so
  cc main.c -DUMA_NCCL_BUILT_IN "-I$home/include" "-L$home/lib64" -lnccl -o plain
  UMA_NCCL=builtin expect 0 "header 22707, library 22707." uma run ./plain
  LD_LIBRARY_PATH=$scratch/own expect 0 "header 22707, library 8." uma run ./plain
  LD_LIBRARY_PATH=$scratch/own UMA_NCCL=builtin expect 0 "library 22707." uma run ./plain
  UMA_NCCL=mine expect 127 'UMA_NCCL is "mine"' uma run ./plain
  cc main.c -Iown "-I$home/include" -Lown "-L$home/lib64" "-Wl,-rpath,$scratch/own" -lnccl -o first
  expect 0 "header 7, library 8." uma run ./first
  cc main.c "-I$home/include" -Iown "-L$home/lib64" -Lown "-Wl,-rpath,$scratch/own" -lnccl -o last
  expect 0 "header 7, library 8." uma run ./last
}

"$2"
