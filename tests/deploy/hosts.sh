#!/usr/bin/env bash
# Fabrics across four hosts made of network namespaces.
[[ -n ${BED_HOSTFILE:-} ]] || exec "$(dirname "$0")/../../scripts/netns-bed" --rate 1gbit -- "$0" "$@"
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"

PATH=$build/bin:$PATH
mkdir "$scratch/home" "$scratch/tmp"
export HOME=$scratch/home TMPDIR=$scratch/tmp

no_daemon_runs() { ! grep -qE '^[0-9]+ \(uma.*\) [^Z]' /proc/[0-9]*/stat 2>/dev/null; }

expect_nothing_left() {
  eventually no_daemon_runs
  [[ -z $(find "$HOME" "$TMPDIR" -name '*uma-*') ]] || fail "left: $(ls -A "$HOME" "$TMPDIR")"
}

two_wrap_jobs() {
  # Each job goes on only once the other's fabric is up too.
  # shellcheck disable=SC2016 # The ranks expand it.
  local both=(sh -c 'touch "$HOME/$1"; until [ -e "$HOME/$2" ]; do sleep 0.05; done; exec "$3"' sh)
  expect 0 "4 ranks counted 800 on 4 GPUs" \
    mpirun -n 4 uma wrap --deadline 90 --interface eth0 -- "${both[@]}" a b "$guest" &
  expect 0 "8 ranks counted 1600 on 8 GPUs" \
    mpirun -n 8 uma wrap --deadline 90 --interface 10.77.0.0/24 -- "${both[@]}" b a "$guest"
  wait $!
  expect_nothing_left
}

wrap_mpi_program() {
  expect 0 "" mpirun -n 8 uma wrap --deadline 90 -- alltoall
  expect 0 "4 ranks, checksum" mpirun -n 4 uma wrap --deadline 90 --mpi=shared -- mpi_stencil
  expect 0 "node 3 to node 0: " mpirun -n 4 uma wrap --deadline 90 -- uma doctor --links
  expect_nothing_left
}

# Three hosts finish at once, and their memory must stay for the fourth.
wrap_outlives_early_ranks() {
  # shellcheck disable=SC2016 # The ranks expand it.
  expect 0 "node 2 to node 3: " mpirun -n 4 uma wrap --deadline 90 -- \
    sh -c '[ "$(hostname)" != host2 ] || { sleep 1 && uma doctor --links; }'
  expect_nothing_left
}

wrap_unbinds_only_the_daemons() {
  local cpus
  cpus=$(grep Cpus_allowed_list /proc/self/status)
  # shellcheck disable=SC2016 # The ranks expand it.
  mpirun -n 2 taskset -c "$(grep -oP '\t\K\d+' <<<"$cpus")" uma wrap -- sh -ec '
    [ "$(nproc)" = 1 ]
    node=$(uma status | awk "/^0 /{ pid = \$4 } END { print pid }")
    [ "$0" = 1 ] || [ "$(taskset -p "$node" | sed "s/.* //")" != "$(taskset -p $$ | sed "s/.* //")" ]
  ' "$(nproc)"
}

wrap_keeps_ucx_on_its_interface() {
  local host
  for host in 0 1; do
    on-host "$host" ip -batch - <<<"link add decoy up type veth peer name decoy-end
      link set decoy-end up
      address add 10.78.0.$((host + 1))/24 dev decoy"
  done
  # shellcheck disable=SC2016 # The ranks expand it.
  expect 0 "2 ranks counted 400" mpirun -n 2 uma wrap --medium ucx --interface eth0 --deadline 90 -- \
    sh -c '"$0" && ! ss --listening --tcp --numeric | grep 10.78.0' "$guest"
}

wrap_failures() {
  # shellcheck disable=SC2016 # The ranks expand it.
  expect 7 "" mpirun -n 4 uma wrap -- sh -c '[ "$(hostname)" != host2 ] || exit 7; sleep 600'
  expect 1 'no address on the interface "ib0"; it has lo (127.0.0.1), eth0' \
    mpirun -n 4 uma wrap --interface ib0 -- true
  expect 1 "1 rank did not arrive in 1 s, rank 1 first" \
    on-host 0 env UMA_RANK=0 UMA_SIZE=2 uma wrap --start-timeout 1 -- true
  expect_nothing_left
}

# on HOST ARGUMENT...: `uma` on one host, which has its own folder.
on() { on-host "$1" env UMA_DIR="$TMPDIR/uma-$1" uma "${@:2}"; }

standing_cluster() {
  local host hosts=(--hosts "$scratch/nodes_config.cfg")
  sed 's/$/\r/' "$BED_HOSTFILE" >"${hosts[1]}"
  expect 1 "is not in the host list" uma up "${hosts[@]}" --dir "$TMPDIR/uma-bridge"
  expect 1 "run \`uma up\` on 10.77.0.1 first" on 3 up "${hosts[@]}"
  expect 0 "node-3 is absent" on 0 up "${hosts[@]}"
  uma key "$scratch/other.key"
  expect 1 key on 1 up "${hosts[@]}" --key-file "$scratch/other.key"
  expect 1 "node-1 is absent" on 0 doctor --links
  for host in 3 2 1; do on "$host" up "${hosts[@]}" & done
  wait
  expect 0 host3 on 2 status --wait 60
  expect 0 "12 data links sealed with " on 2 status
  expect 0 "4 data links plain (same host)" on 2 status
  # shellcheck disable=SC2016 # The ranks expand it.
  expect 0 "4 ranks counted 800 on 4 GPUs" mpirun -n 4 \
    sh -c 'UMA_DIR=$0/uma-$(hostname | tr -d a-z) exec "$1"' "$TMPDIR" "$guest"
  # shellcheck disable=SC2016 # The ranks expand it.
  expect 0 "4 ranks, checksum" mpirun -n 4 sh -c \
    'UMA_DIR=$0/uma-$(hostname | tr -d a-z) exec uma run --attach --mpi=shared mpi_stencil' "$TMPDIR"
  expect 0 "node 1 to node 3: " on 1 doctor --links "${hosts[@]}"
  on 0 status --json | every_plane_forwarded
  for host in 0 1 2 3; do on "$host" down; done
  expect_nothing_left
}

"$2"
