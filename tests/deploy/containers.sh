#!/usr/bin/env bash
# The image and the compose cluster, made from this build.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"

docker info &>/dev/null || skip "Docker is not installed, or its daemon is out of reach"
docker compose version &>/dev/null || command -v docker-compose >/dev/null ||
  skip "Docker Compose is not installed"
if [[ -z ${UMA_BASE:-} ]] && ((EUID == 0)) && command -v debootstrap >/dev/null; then
  export UMA_BASE=debootstrap
elif [[ -z ${UMA_BASE:-} ]]; then
  docker image inspect debian:12-slim &>/dev/null || docker image inspect uma-base:bookworm &>/dev/null ||
    timeout 120 docker pull --quiet debian:12-slim &>/dev/null ||
    skip "debian:12-slim cannot be pulled, and making a base image needs root and debootstrap"
fi

cluster=$root/docker/cluster
export COMPOSE_PROJECT_NAME=uma-test-$$ UMA_IMAGE=uma-test-$$ UMA_BUILD=$build UMA_WORK=$scratch
chmod 755 "$scratch"
cp "$guest" "$scratch/"

clean_up() {
  docker ps --all --quiet --filter "label=$COMPOSE_PROJECT_NAME" | xargs -r docker rm --force
  "$cluster" down
  docker rmi "$UMA_IMAGE"
} &>/dev/null

# visit NODE USER CHANNEL ARGUMENT...: runs the guest in a container that has only a node's volume.
visit() {
  docker run --rm --label "$COMPOSE_PROJECT_NAME" --network none --user "$2" -e "UMA_CHANNEL=$3" \
    -v "${COMPOSE_PROJECT_NAME}_$1:/run/uma" -v "$scratch:/work:ro" "$UMA_IMAGE" \
    timeout 120 /work/guest "${@:4}"
}

two_users_share_a_channel() {
  local pointer
  visit node0 1001 shared offer >"$scratch/offer" &
  eventually grep -q 0x "$scratch/offer"
  pointer=$(head -n 1 "$scratch/offer")
  expect 1 UMA_ERROR_ACCESS_DENIED visit node3 1002 "" take "$pointer"
  expect 0 "offered by user 1001" visit node3 1002 shared take "$pointer"
  wait $!
  expect 0 "written by user 1002" cat "$scratch/offer"
}

# The stencil knows only MPI-3. Plain --mpi still tells it which ranks share its host.
shared_windows_span_the_cluster() {
  local alone
  cp "$build/bin/mpi_stencil" "$scratch/"
  alone=$(docker run --rm --label "$COMPOSE_PROJECT_NAME" --network none -v "$scratch:/work:ro" \
    "$UMA_IMAGE" mpirun --allow-run-as-root --oversubscribe -n 8 /work/mpi_stencil)
  [[ $alone == "8 ranks, checksum "*": correct" ]] || fail "with plain MPI: $alone"
  expect 0 "$alone" "$cluster" run --mpi=shared --mpi-summary ./mpi_stencil | tee "$scratch/summary"
  grep -qE 'MPI_Win_allocate_shared +16 +0$' "$scratch/summary" || fail "the windows were MPI's own"
  expect 1 "only 2 of the 8 ranks share memory" "$cluster" run --mpi ./mpi_stencil
}

# It leaves the cluster without node 2.
cuda_runs_and_ends_with_a_lost_node() {
  local job status=0
  cp "$build/bin/cuda_allreduce" "$scratch/"
  timeout 120 "$cluster" run ./cuda_allreduce 1000000 &>"$scratch/rounds" &
  job=$!
  eventually grep -q "on 8 GPUs: 0 sums wrong in one shot, 0 in two" "$scratch/rounds"
  "$cluster" compose kill node2
  wait "$job" || status=$?
  grep -v "0 sums wrong in one shot, 0 in two" "$scratch/rounds" || true
  ((status != 0 && status != 124)) || fail "the CUDA all-reduce ended with status $status"
}

compose_cluster() {
  local trap=userfaultfd
  [[ -e /dev/userfaultfd ]] || trap=sigsegv
  expect 0 "The cluster is still up" "$cluster"
  expect 0 "8 ranks counted 1600 on 8 GPUs with $trap" "$cluster" run ./guest
  "$cluster" status --json | every_plane_forwarded
  ! "$cluster" compose ps -q | xargs docker inspect -f '{{.HostConfig.Privileged}}' | grep true ||
    fail "a container is privileged"
  two_users_share_a_channel
  shared_windows_span_the_cluster
  UMA_LISTEN=127.0.0.1 expect 0 /dev/infiniband "$cluster" --rdma compose config >/dev/null
  if [[ -x $build/bin/cuda_allreduce ]]; then cuda_runs_and_ends_with_a_lost_node; fi
}

# survives EVENT TEXT: the example outlives that fault of node 2, and the timeline has that text.
survives() {
  local rank player ranks=()
  echo "{\"start\": {\"traffic\": \"16KB\"}, \"events\": [{\"target\": \"node-2\", $1}]}" >"$scratch/fault.json"
  : >"$scratch/timeline"
  "$cluster" chaos play fault.json &>"$scratch/timeline" &
  player=$!
  eventually grep -q waiting "$scratch/timeline"
  for rank in 0 1 2 3; do
    "$cluster" compose exec -T -e "UMA_JOB=job-$player" -e UMA_SIZE=4 -e "UMA_RANK=$rank" "node$rank" \
      timeout 120 ./survivor &>"$scratch/rank-$rank" &
    ranks+=($!)
  done
  wait "${ranks[@]}" "$player" || true
  for rank in 0 1 3; do
    expect 0 "78498 primes below 1000000, with 3 of 4 ranks left" cat "$scratch/rank-$rank"
  done
  expect 0 "$2" cat "$scratch/timeline"
  grep -q PASS "$scratch/timeline" || fail "the verdict is not a pass"
}

compose_chaos() {
  cp "$build/bin/survivor" "$scratch/"
  "$cluster" up
  survives '"fault": "partition", "for": 8' "node-2 is up, with a new epoch"
  survives '"fault": "kill"' "node 2 is lost: its connection closed"
}

default_seccomp() {
  "$cluster" image >/dev/null
  local contain=(docker run --rm --label "$COMPOSE_PROJECT_NAME" --network none --user 1001
    -e HOME=/tmp -v "$scratch:/work:ro" "$UMA_IMAGE")
  local run=(uma run --nodes 4 --gpus-per-node 2 --deadline 90)
  expect 0 "" "${contain[@]}" "${run[@]}" -- mpirun -n 8 alltoall
  expect 0 "8 ranks counted 1600 on 8 GPUs with sigsegv" "${contain[@]}" "${run[@]}" -n 8 /work/guest
  expect 0 "--device /dev/userfaultfd" "${contain[@]}" uma doctor
}

"$2"
