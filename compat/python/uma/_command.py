"""The `uma` and `uma-nvcc` commands, which are programs inside the package."""

import os
import signal
import sys
from pathlib import Path

PROGRAM = str(Path(__file__).resolve().parent / "bin" / "uma")


def main() -> None:
    _become(PROGRAM, "uma")


def nvcc() -> None:
    _become(sys.executable, sys.executable, "-I", "-S", PROGRAM + "-nvcc")


def _become(program: str, *words: str) -> None:
    # Python ignores these two, and every rank would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [*words, *sys.argv[1:]])
