"""The `uma` command, which is a program inside the package."""

import os
import signal
import sys
from pathlib import Path

PROGRAM = str(Path(__file__).resolve().parent / "bin" / "uma")


def main() -> None:
    # Python ignores these two, and every rank would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["uma", *sys.argv[1:]])
