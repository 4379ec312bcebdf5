#!/usr/bin/env bash
# MPI jobs with libuma_mpi switched on.
#
# Usage: jobs.sh BUILD FUNCTION FAMILY LAUNCHER
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/../deploy/common.sh"

family=$3
launcher=$4
ranks=$build/tests/bin/mpi_ranks_$family
stencil=$build/tests/bin/linked_stencil_$family
PATH=$build/bin:$PATH
# MPI libraries keep their memory to the end.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
cd "$scratch"

# job OPTION... -- COMMAND...: `uma run`, which must succeed. What it prints is kept in `output`.
job() { uma run --deadline 240 --mpi-summary "$@" 2>&1 | tee output; }

# on_ranks COUNT FILTER OPTION...: those tests of the ranks' program, on three nodes.
on_ranks() {
  job --nodes 3 "${@:3}" -- "$launcher" -n "$1" "$ranks" --gtest_color=no "--gtest_filter=$2" \
    "${level[@]}"
  [[ $(grep -oE 'a rank passed [1-9]' output | wc -l) == "$1" ]] || fail "a rank ran no test"
}
level=()

# row CALL PATTERN: that call's line of the summary goes on so.
row() { grep -qE "^uma: $1 +$2\$" output || fail "the summary has no '$1 $2'"; }
some='[1-9][0-9]*'

# Four ranks wrap round three nodes, so their order is not the nodes'.
offloaded() {
  local call
  on_ranks 4 'Offloaded.*'
  for call in Barrier Bcast Reduce Allreduce Reduce_scatter Reduce_scatter_block Allgather \
    Alltoall Alltoallv; do
    row "MPI_$call" "$some +0"
  done
}

by_library() {
  level=(threads)
  UMA_TRAP=sigsegv on_ranks 3 'ByLibrary.*:Errors.*:Threads.*:Messages.*:*.MpiMoves*' --medium tcp
  row MPI_Reduce_scatter "0 +$some  one rank $some, operation $some, datatype $some"
  row MPI_Bcast "0 +$some  no data 3, inter-communicator 3, bad argument 6"
  row "other collectives" "0 +$some  not offloaded $some"
  row "fabric buffers staged for the library:" "$some \($some bytes\)"
  grep -q 'uma: MPI_Bcast: UMA_ERROR_MISMATCH' output || fail "the mismatch is not explained"
}

windows() {
  on_ranks 4 'Window*:Warned.*'
  row MPI_Win_allocate_shared "$some +0"
  grep -q 'uma: MPI_Win_create: .* is fabric memory' output || fail "the library's window got no warning"
}

full_table() {
  on_ranks 3 'FullTable.*' --set teams=2
  row MPI_Bcast "12 +6  team limit 6"
  on_ranks 3 'Window*-*Mistake*' --set teams=1
  row MPI_Win_allocate_shared "$some +0"
}

linked() {
  local plain
  # Nothing is preloaded, and with the layer off, nothing needs a fabric.
  plain=$(UMA_MPI=off UMA_DIR=$scratch/none "$stencil")
  [[ $plain == "1 ranks, checksum "*": correct" ]] || fail "alone: $plain"
  UMA_MPI_WINDOW=cached job --nodes 3 -- env -u LD_PRELOAD -u UMA_MPI "$launcher" -n 3 "$stencil"
  grep -qF "3 ranks${plain#1 ranks}" output || fail "the result differs from: $plain"
  row MPI_Win_allocate_shared "6 +0"
}

cuda() {
  local four=(--nodes 2 --gpus-per-node 2 -- "$launcher" -n 4) programs=$build/tests/bin
  job "${four[@]}" "$programs/mpi_cuda_$family" buffers
  row MPI_Allreduce "20 +0"
  job "${four[@]}" "$programs/mpi_load_late_$family" "$programs/mpi_cuda_module_$family.so" buffers
  row MPI_Allreduce "20 +0"
  uma run --deadline 240 "${four[@]}" "$programs/mpi_cuda_$family"
  # Any other program still has the whole machine as its host.
  expect 0 "3 ranks, checksum" uma run --deadline 240 --nodes 3 -- \
    env UMA_MPI=on "$launcher" -n 3 "$stencil"
}

hpcc() {
  local count
  [[ -x /usr/bin/hpcc ]] || skip "hpcc is not installed"
  # Its input goes by line: a matrix of 160 in blocks of 40, on a grid of 2 x 2, and one of each choice.
  printf '%s\n' title title HPL.out 8 1 160 1 40 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 \
    separator 0 0 0 0 >hpccinf.txt
  # shellcheck disable=SC2016 # The inner shell expands it.
  OPENBLAS_NUM_THREADS=1 job --nodes 4 -- \
    sh -ec 'uma status --json >before; "$0" -n 4 /usr/bin/hpcc; uma status --json >after' "$launcher"
  ! grep -E 'FAIL|\(failed\)|[1-9][0-9]* (tests completed and failed|[Nn]ode.s. with error)' hpccoutf.txt ||
    fail "hpcc's verification failed"
  for count in Success=1 MPIRandomAccess_Errors=0 MPIRandomAccess_LCG_Errors=0 PTRANS_residual=0; do
    grep -qx "$count" hpccoutf.txt || fail "hpcc does not report $count"
  done
  for count in Barrier Bcast Reduce Allreduce Alltoall; do row "MPI_$count" "$some .*"; done
  # With a rank on each node, each call on the fabric is at least one packet to the switch.
  python3 - <<'END' || fail "the switch did not see the collectives"
import json, re
def packets(name): return sum(each["collective_packets"] for each in json.load(open(name))["switches"])
calls = sum(map(int, re.findall(r"^uma: MPI_\w+ +(\d+)", open("output").read(), re.M)))
seen = packets("after") - packets("before")
print(f"{calls} calls on the fabric, and {seen} collective packets in the switch")
assert seen >= calls > 0
END
}

# Python loads its MPI late, and into a scope of its own.
mpi4py() {
  /usr/bin/python3 -c 'import mpi4py' 2>/dev/null || skip "python3-mpi4py is not installed"
  job --nodes 2 --mpi=shared -- "$launcher" -n 2 /usr/bin/python3 "$root/tests/mpi/with_mpi4py.py"
  row MPI_Allreduce "2 +0"
  row MPI_Bcast "$some +0"
  row MPI_Win_allocate_shared "2 +0"
}

# Each rank has a fabric of its own.
no_route() {
  uma run --deadline 240 -- "$launcher" -n 2 uma run --mpi-summary -- \
    "$stencil" 2>&1 | tee output
  row MPI_Win_allocate_shared "0 +4  no route 4"
  row MPI_Barrier "0 +$some  no route $some"
  expect 1 "only 1 of the 2 ranks share memory" \
    uma run --deadline 240 -- "$launcher" -n 2 uma run --mpi=shared -- "$stencil"
  # One fabric, and a channel each.
  expect 1 "only 1 of the 2 ranks share memory" uma run --deadline 240 --nodes 2 --mpi=shared -- \
    "$launcher" -n 1 env UMA_CHANNEL=one "$stencil" : -n 1 env UMA_CHANNEL=two "$stencil"
}

node_lost() {
  echo '{"start": {"traffic": "16KB"}, "events": [{"target": "node-1", "fault": "kill"}]}' >fault.json
  ! job --nodes 3 --chaos fault.json -- "$launcher" -n 3 "$ranks" --gtest_filter=Forever.* ||
    fail "the job went on"
  grep -qE 'uma: MPI_Allreduce: UMA_ERROR_(NODE_LOST|NO_FABRIC).*node 1' output ||
    fail "the loss is not explained"
}

lock_lost() {
  echo '{"start": {"traffic": "1MB"}, "events": [{"target": "node-2", "fault": "kill"}]}' >fault.json
  ! job --nodes 3 --chaos fault.json -- "$launcher" -n 3 "$ranks" --gtest_filter=Lost.* ||
    fail "the job went on"
  grep -q 'rank 0 went on' output || fail "rank 0 did not get past the locks"
  grep -q 'uma: MPI_Win_lock: UMA_ERROR_NODE_LOST: rank 2 may hold' output ||
    fail "the loss is not explained"
}

bystanders() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  expect 0 "libuma_mpi" uma run --mpi -- "$launcher" -n 2 sh -ec '
    grep -o -m 1 libuma_mpi /proc/$$/maps; ! grep -E "/libmpi|/uma/mpi-" /proc/$$/maps'
  expect 0 "none" uma run -- sh -c 'grep libuma_mpi /proc/self/maps || echo none'
  # A stand-in for MPI, with no profiling interface, gets its own calls.
  echo 'int MPI_Init(int* argc, char*** argv) { return 42; }' >stand_in.c
  echo 'int MPI_Init(int*, char***); int main(void) { return MPI_Init(0, 0); }' >main.c
  cc -shared -fPIC stand_in.c -o stand_in.so
  cc main.c "$scratch/stand_in.so" -o main
  expect 42 "" uma run --mpi ./main
  echo 'int PMPI_Init(void) { return 0; }' >>stand_in.c
  cc -shared -fPIC stand_in.c -o stand_in.so
  expect 42 "neither Open MPI nor MPICH" uma run --mpi ./main
}

bad_settings() {
  expect 2 '--mpi stands alone, or is --mpi=shared; it cannot be "all"' uma run --mpi=all -- true
  UMA_MPI=yes expect 1 'UMA_MPI is "yes"' uma run -- "$launcher" -n 1 "$stencil"
  UMA_MPI_WINDOW=fast expect 1 "direct, posted, cached or managed" \
    uma run --mpi -- "$launcher" -n 1 "$stencil"
  # Otherwise each starts an orted, which can crash if it is ended while it unloads its handlers.
  OMPI_MCA_ess_singleton_isolated=1 \
    expect 0 "each of these 2 ranks is an MPI job of its own" uma run --mpi -n 2 -- "$stencil"
  mkdir lib
  cp "$build"/lib*/libuma_mpi.so.0 lib/
  LD_PRELOAD=$scratch/lib/libuma_mpi.so.0 expect 1 "build UMA with this Open MPI's headers" "$stencil"
}

"$2"
