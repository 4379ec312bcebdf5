"""Prints the sanitizers' reports in a folder, and fails if there is one.

Usage: scripts/sanitizer_reports.py FOLDER

Two kinds are left out: leaks of memory that another project's code asked for, and the crashes of
the gallery's broken programs.
"""

import re
import sys
from pathlib import Path

ROOT = str(Path(__file__).resolve().parent.parent)
# What allocates on a caller's behalf.
ALLOCATORS = re.compile(r"libsanitizer|libasan|libc\.so|libstdc\+\+|/usr/include/| in _*strn?dup ")


def is_ours(leak: str) -> bool:
    frames = (line for line in leak.splitlines() if line.lstrip().startswith("#"))
    caller = next((frame for frame in frames if not ALLOCATORS.search(frame)), "")
    # Our code always has names. An address in a plug-in that has been unloaded has none, and ASan
    # may give it to the library before it.
    return " in " in caller and (ROOT in caller or " ../../" in caller)


def findings(report: str) -> list[str]:
    if "AddressSanitizer: SEGV" in report and ".broken+0x" in report:
        return []
    if "LeakSanitizer: detected memory leaks" not in report or "ERROR: AddressSanitizer" in report:
        return [report]
    return [leak for leak in report.split("\n\n") if " leak of " in leak and is_ours(leak)]


def main(folder: str) -> int:
    count = 0
    for path in sorted(Path(folder).iterdir()):
        for finding in findings(path.read_text(errors="replace")):
            print(f"{path}:\n{finding}\n")
            count += 1
    print(f"{count} sanitizer reports")
    return 1 if count else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
