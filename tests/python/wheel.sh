#!/usr/bin/env bash
# Builds the wheel, and uses it from new virtual environments outside the checkout.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/../deploy/common.sh"

tools=${XDG_CACHE_HOME:-$HOME/.cache}/uma/venv
torch=${XDG_CACHE_HOME:-$HOME/.cache}/uma/torch
make_environment=("$tools/bin/python" -m venv --without-pip)
pip=("$tools/bin/pip" --disable-pip-version-check)
wheels=$build/packages/wheels
[[ -d $tools/wheels ]] || skip "the Python tools are missing; scripts/install-deps test installs them"
unset PYTHONPATH UMA_DIR

setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# build_wheel FOLDER OPTION...
build_wheel() {
  CC=$(setting CMAKE_C_COMPILER) CXX=$(setting CMAKE_CXX_COMPILER) \
    "${pip[@]}" wheel --no-build-isolation --no-deps --no-index --wheel-dir "$1" \
    --config-settings "cmake.define.UMA_WERROR=$(setting UMA_WERROR)" "${@:2}" "$root"
}

# enter_environment PACKAGE...: a new one with these and the wheel. Its path has a space.
enter_environment() {
  cd "$scratch"
  "${make_environment[@]}" "new env"
  "${pip[@]}" --python "new env/bin/python" install --quiet --no-compile --no-index \
    --find-links "$tools/wheels" "$wheels"/uma-*.whl "$@"
  export PATH="$scratch/new env/bin:/usr/bin:/bin"
  unset PYTHONDONTWRITEBYTECODE
}

commands_in() {
  sed -n 's/^ *"command": //p' "$1/compile_commands.json" | grep -v -e nanobind | sort
}

wheel() {
  local files
  rm -rf "$wheels"
  build_wheel "$wheels"
  files=$(python3 -m zipfile --list "$wheels"/uma-*.whl)
  for name in py.typed _native.pyi bin/uma-node lib/libuma.so.0 include/uma/uma.h; do
    [[ $files == *"uma/$name "* ]] || fail "the wheel has no $name"
  done
  ! grep -E 'hello|examples/|tests/' <<<"$files" || fail "the wheel has examples or tests"
  [[ $(setting CMAKE_BUILD_TYPE) == Release ]] || return 0
  ! comm -23 <(commands_in "$root/build/wheel" | sed "s|$root/build/wheel|$build|g" | sort) \
    <(commands_in "$build") | grep . || fail "ccache cannot answer these, which differ"
}

# block LANGUAGE: the first such block of the page's quick start.
block() {
  awk -v fence="\`\`\`$1" '/^## Quick start/ { section = 1 } inside && /^```$/ { exit }
    inside { print } section && $0 == fence { inside = 1 }' "$root/docs/python.md"
}

# The libraries that the package needs, beyond those of every C++ program, as in "libsodium".
# Debian's package for libcrypto is libssl.
system_libraries() {
  readelf --dynamic "$1"/bin/uma{,-fabricd,-node,-switchd} "$1/lib/libuma.so.0" |
    grep -oP 'Shared library: \[\Klib[^.]+' | sort -u | sed 's/^libcrypto$/libssl/' |
    grep -vxE 'lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|uma)'
}

quick_start() {
  enter_environment
  local library package
  package=$(python -c 'import uma; print(*uma.__path__)')
  for library in $(system_libraries "$package"); do
    for file in "$root/docs/python.md" "$package/_loading.py"; do
      grep -qi "${library}[0-9]" "$file" || fail "$file does not say that a wheel needs $library"
    done
  done
  block python >quick_start.py
  [[ -s quick_start.py ]] || fail "the page has no quick start"
  python quick_start.py | diff - <(block text) || fail "it printed something else than the page"
  expect 0 "rank 1 of 2" uma run --deadline 60 -n 2 -- \
    python -c 'import uma; print(f"rank {uma.world.rank} of {uma.world.size}")'
}

pytest() {
  enter_environment pytest mpi4py
  python -m pytest -q -p no:cacheprovider --basetemp "$scratch/tmp" "$root/tests/python" "$@"
}

pytorch() {
  [[ -f $torch/pinned ]] ||
    skip "PyTorch is missing; with micromamba on PATH, scripts/install-deps test installs it"
  make_environment=("$torch/bin/python" -m venv --without-pip --system-site-packages)
  enter_environment pytest
  python -m pytest -q -p no:cacheprovider --basetemp "$scratch/tmp" "$root/tests/pytorch" "$@"
}

cuda() {
  enter_environment
  [[ -x $(uma cuda-home)/bin/nvcc ]] || fail "the wheel has no toolkit folder"
  uma-nvcc -rdc=true "$root"/tests/cuda/toolchain/project/{kernel.cu,scale.cu,main.cc}
  expect 0 "the sum is 1488" uma run --deadline 60 -n 1 -- ./a.out
}

missing_dependency() {
  expect 1 "sudo apt install" build_wheel "$scratch" --config-settings "build-dir=$scratch/build" \
    --config-settings cmake.define.CMAKE_IGNORE_PREFIX_PATH='/usr;/'
}

"${@:2}"
