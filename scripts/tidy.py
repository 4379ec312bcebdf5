#!/usr/bin/env python3
"""Runs clang-tidy on the given sources, skipping those that have passed in the same state.

Usage: scripts/tidy.py BUILD_FOLDER FILE...

A pass is remembered under a hash of the tool, its settings, the compile command and the contents
of every file that the source includes. Paths are taken from the root, so checkouts share passes.
Headers are checked through the sources that include them.

Sources that the build compiles as one file are checked as one, as most of the time goes into the
headers that they share. So no check may be used that looks only at the main file.

CUDA sources need the version of Clang that compiles them. It is held to the same list of checks.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TIDY = "clang-tidy-19"
CUDA_TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "uma" / "tidy"
CONFIG = f"--config-file={ROOT / '.clang-tidy'}"
SCOPE = ROOT / "scripts" / "tidy_scope.cc"
CUDA_HEADERS = f"-I{ROOT}/compat/cuda/include"
CLANG_HEADERS = ["-isystem", "/usr/lib/llvm-19/include"]
# It takes each __shared__ variable in a header for a static one that needs a lock.
UNSUITED_TO_CUDA = {"bugprone-dynamic-static-initializers"}
MAIN_FILE_CHECKS = re.compile(
    r"clang-analyzer-\S+|misc-include-cleaner|misc-unused-(?:alias|using)-decls"
    r"|readability-redundant-preprocessor"
)


class Unit(NamedTuple):
    """Sources that are checked together, and their compiler and flags."""

    sources: list[Path]
    command: list[str]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


@functools.cache
def digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@functools.cache
def settings(tool: str = TIDY) -> str:
    version = output_of([tool, "--version"]).splitlines()[0]
    return version + output_of([tool, CONFIG, "--dump-config"])


@functools.cache
def enabled_checks() -> list[str]:
    return output_of([TIDY, CONFIG, "--list-checks"]).partition(":")[2].split()


def compiled_units(build: Path) -> Iterator[Unit]:
    """Warnings are the build's business."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-o")] if word != "-Werror"]
        file = Path(entry["file"])
        is_unity = file.parent.name == "Unity"
        names = re.findall(r'^#include "(.*)"', file.read_text(), re.M) if is_unity else [file]
        yield Unit([Path(name).resolve() for name in names], flags)


def default_command(source: Path) -> list[str]:
    """For what only a test or this script compiles."""
    compiler = ["cc", "-std=gnu11"] if source.suffix == ".c" else ["c++", "-std=gnu++20"]
    return [*compiler, f"-I{ROOT}", f"-I{ROOT}/libuma/include", CUDA_HEADERS, *CLANG_HEADERS]


def cuda_units(wanted: set[Path], build: Path) -> Iterator[Unit]:
    """The device's pass, which parses host code too. Our headers are not the system's in it."""
    known = [file.read_text().split(";") for file in sorted(build.glob("cuda_options/*"))]
    options = {Path(source).resolve(): rest for source, *rest in known}
    for source in sorted(wanted):
        flags = options.get(source, [f"-I{ROOT}", f"-I{ROOT}/libuma/include"])
        nvcc = [str(build / "bin/uma-nvcc"), "--dryrun", "-E", CUDA_HEADERS, *flags, str(source)]
        steps = subprocess.run(nvcc, stderr=subprocess.PIPE, text=True, check=False).stderr
        if not (step := re.search(r"^#\$ (.*--cuda-device-only.*) -MD ", steps, re.M)):
            sys.exit(steps)
        # The identifier of a compilation differs between checkouts.
        command = shlex.split(re.sub(r" -cuid=\w+", " -cuid=0", step[1]))
        yield Unit([source], [*command, "-x", "cuda"])


def units_for(wanted: set[Path], build: Path) -> list[Unit]:
    """Each source is in one of them, even if several targets compile it, or none."""
    left = set(wanted)
    units = []
    for sources, command in compiled_units(build):
        if own := [source for source in sources if source in left]:
            units.append(Unit(own, command))
            left.difference_update(own)
    return units + [Unit([source], default_command(source)) for source in sorted(left)]


def as_one_file(sources: list[Path], build: Path) -> Path:
    """Its name and text are the same in every checkout."""
    if len(sources) == 1:
        return sources[0]
    text = "".join(f'#include "{path.relative_to(ROOT)}"  // NOLINT\n' for path in sources)
    file = build / "tidy" / (hashlib.sha256(text.encode()).hexdigest() + sources[0].suffix)
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file


def scope_plugin() -> Path:
    """Built once for each version of its source and of the tool."""
    version = hashlib.sha256((digest_of(str(SCOPE)) + settings()).encode()).hexdigest()
    plugin = PASSES / f"{version}.so"
    if not plugin.exists():
        draft = plugin.with_suffix(f".{os.getpid()}")
        output_of([*default_command(SCOPE), "-shared", "-fPIC", str(SCOPE), "-o", str(draft)])
        draft.replace(plugin)
    return plugin


def fingerprint(source: Path, command: list[str], tool: str) -> str:
    rule = output_of([*command, "-M", "-MT", "inputs", str(source)])
    names = re.findall(r"(?:\\ |[^\s\\])+", rule.removeprefix("inputs:"))
    inputs = [name.replace("\\ ", " ") for name in names]
    parts = [settings(tool), *command, *inputs, *map(digest_of, inputs)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(source: Path, command: list[str], plugin: Path) -> bool:
    tool = [TIDY, f"--load={plugin}"]
    if source.suffix == ".cu":
        # This version keeps out of system headers by itself.
        checks = [name for name in enabled_checks() if name not in UNSUITED_TO_CUDA]
        tool = [CUDA_TIDY, "--checks=-*," + ",".join(checks)]
    try:
        mark = PASSES / fingerprint(source, command, tool[0])
        if not mark.exists():
            flags = [*command[1:], "-Wno-unknown-warning-option", "-Qunused-arguments"]
            output_of([*tool, CONFIG, "--quiet", str(source), "--", *flags])
            mark.touch()
    except subprocess.CalledProcessError as failure:
        print(failure.stdout or failure.stderr, end="", flush=True)
        return False
    return True


def main(build: str, *files: str) -> int:
    if unsuited := MAIN_FILE_CHECKS.search(" ".join(enabled_checks())):
        sys.exit(f"{unsuited[0]} looks only at the main file, so it would miss most sources")
    folder = Path(build).resolve()
    sources = {Path(file).resolve() for file in files if file.endswith((".c", ".cc"))}
    # The largest go first, so that none is left to run alone at the end.
    units = sorted(units_for(sources, folder), key=lambda unit: -len(unit.sources))
    units += cuda_units({Path(file).resolve() for file in files if file.endswith(".cu")}, folder)
    PASSES.mkdir(parents=True, exist_ok=True)
    plugin = scope_plugin()

    def check_unit(unit: Unit) -> bool:
        return check(as_one_file(unit.sources, folder), [*unit.command, f"-iquote{ROOT}"], plugin)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check_unit, units))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
