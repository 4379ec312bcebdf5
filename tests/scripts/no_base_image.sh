#!/usr/bin/env bash
# With Docker, but no registry and no debootstrap, the tests of containers are skipped.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/../deploy/common.sh"

for tool in bash dirname mktemp rm timeout; do ln -s "$(command -v "$tool")" "$scratch/"; done
cat >"$scratch/docker" <<'END'
#!/bin/sh
[ "$1" = info ] || [ "$1" = compose ]
END
chmod +x "$scratch/docker"
expect 77 "cannot be pulled" env -u UMA_BASE PATH="$scratch" \
  "$root/tests/deploy/containers.sh" "$build" default_seccomp
