#!/usr/bin/env bash
# The recipes for packages turn the tests off in build/release. scripts/test must still run them.
# It is tried on a project of one test, with nothing to install or compile.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cd "$scratch"
mkdir scripts
cp "$root/CMakePresets.json" .
cp "$root"/scripts/{test,skips.py} scripts/
ln -s /bin/true scripts/install-deps
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(small NONE)
option(UMA_BUILD_TESTS "Build the tests" ON)
enable_testing()
if(UMA_BUILD_TESTS)
  add_test(NAME passes COMMAND true)
endif()
END
cmake --preset release -DUMA_BUILD_TESTS=OFF
UMA_PRESET=release scripts/test
