#!/usr/bin/env python3
"""Follows a page as a reader would, in a folder that looks like a built checkout.

Usage: follow.py BUILD PAGE [COMMAND...]

A block whose first line is a comment with a file's name is saved as that file. In a `console`
block, each command after "$ " must succeed and print the lines below it, where "..." stands for
any text within a line. Each COMMAND is what a reader might try next, and must succeed too.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEADLINE_S = 120
# What a reader copies should compile without a warning.
SETUP = """set -o pipefail
cc() { command cc -Wall -Wextra -Werror "$@"; }
uma-nvcc() { command uma-nvcc -Xcompiler -Wall,-Wextra,-Werror "$@"; }
"""
SKIPPED = 77


def run(script, folder):
    # `uma run` passes timeout's SIGTERM on, and cleans up.
    return subprocess.run(
        ["timeout", str(DEADLINE_S), "bash", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def matches(printed, wanted):
    return re.fullmatch(".*".join(map(re.escape, wanted.split("..."))), printed) is not None


def follow(page, folder, afterwards):
    setup, unused, lines_checked = SETUP, set(), 0
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.M | re.S):
        if name := re.match(r"(?:/\*|//) (\w+\.\w+)\b", body):
            (folder / name[1]).write_text(body)
            unused.add(name[1])
            unused -= set(re.findall(r'#include "(.*)"', body))
        elif language in ("c", "cuda"):
            sys.exit(f"FAILED: this program has no file name, so nothing compiles it:\n{body}")
        elif language == "console":
            for command, wanted in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.M):
                result = run(setup + command, folder)
                print(f"$ {command}\n{result.stdout}", end="", flush=True)
                if result.returncode != 0:
                    sys.exit(f"FAILED: it ended with status {result.returncode}")
                if not matches(result.stdout, wanted):
                    sys.exit(f"FAILED: the page says that it prints:\n{wanted}")
                if command.startswith("export "):
                    setup += command + "\n"
                unused -= set(command.split())
                lines_checked += wanted.count("\n")
    if unused:
        sys.exit(f"FAILED: no command uses {', '.join(sorted(unused))}")
    if lines_checked == 0:
        sys.exit("FAILED: the page shows no output")
    for command in afterwards:
        result = run(setup + command, folder)
        print(f"$ {command}\n{result.stdout}", end="", flush=True)
        if result.returncode != 0:
            sys.exit(f"FAILED: it ended with status {result.returncode}")


def main():
    build, page = (Path(argument).resolve() for argument in sys.argv[1:3])
    text = page.read_text(encoding="utf-8")
    if "```cuda" in text and not shutil.which("clang++-22"):
        print("The page's CUDA programs need clang++-22")
        sys.exit(SKIPPED)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "libuma").symlink_to(ROOT / "libuma")
        (folder / "build").mkdir()
        (folder / "build/release").symlink_to(build)
        follow(text, folder, sys.argv[3:])


if __name__ == "__main__":
    main()
