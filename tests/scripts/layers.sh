#!/usr/bin/env bash
# scripts/layers.py, on small trees with planted includes.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/../deploy/common.sh"

# layers USER:USED...: checks a tree in which each such folder includes the other.
layers() {
  local tree pair
  tree=$(mktemp -d -p "$scratch")
  for pair; do
    mkdir -p "$tree/${pair%:*}" "$tree/${pair#*:}"
    touch "$tree/${pair#*:}/a.h"
    echo "#include \"${pair#*:}/a.h\"" >>"$tree/${pair%:*}/a.cc"
  done
  "$root/scripts/layers.py" "$tree"
}

expect 0 "" layers node/a:node/b node/b:net tools:tools/options tools/options:tools/check \
  libuma/api:libuma/vm compat/mpi:libuma/api base:base/arch tests/a:libuma/vm
expect 1 "form a circle" layers node/a:node/b node/b:node/c node/c:node/a
expect 1 "form a circle" layers node:node/a node/a:node
expect 1 "protocol/link/a.cc:1: net/loop/a.h: net/loop is not below" layers protocol/link:net/loop
for pair in base/arch:base libuma/vm:libuma/api libuma/trap:libuma libuma/port:topology \
  tools/check:tools/args tools/watch:tools node:tools/launch net:tests/support; do
  expect 1 "is not below" layers "$pair"
done
expect 1 "is in no layer" layers libuma/new:base
expect 1 "is in no layer" layers new:base
