#!/usr/bin/env python3
"""Fails on a circle among folders, and on an include that goes against the order of the layers.

Usage: scripts/layers.py [ROOT]
"""

import graphlib
import itertools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each order is from the bottom up, and the folders in one word share a level. A name stands for
# its sub-folders too, unless they are named themselves; with "/." it stands only for its own files.
ORDERS = [
    "base/arch/. base protocol topology net node,switchd,fabricd tools",
    "base/arch/. base protocol libuma compat",
    "base/arch/. base protocol/check ptx compat",
    "libuma/include libuma/support libuma/window libuma/port libuma/vm libuma/device "
    "libuma/pagers,libuma/collective,libuma/stream,libuma/inspect "
    "libuma/api libuma/trap libuma/interpose libuma/sync libuma/.,libuma/order",
    # Only the commands and their options know the command line.
    "tools tools/args tools/options tools/.",
]
# These may use anything, and the product uses none of them.
USERS = ("examples", "scripts", "tests")
SUFFIXES = (".c", ".cc", ".cu", ".cuh", ".h", ".hpp", ".inc")
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')

LEVELS = [
    {name: level for level, word in enumerate(order.split()) for name in word.split(",")}
    for order in ORDERS
]
TOPS = {name.split("/")[0] for levels in LEVELS for name in levels}


def sources(root: Path) -> Iterator[Path]:
    for top in sorted(root.iterdir()):
        if top.is_dir() and top.name not in ("build", "shared") and not top.name.startswith("."):
            yield from (path for path in sorted(top.rglob("*")) if path.suffix in SUFFIXES)


def includes(root: Path) -> Iterator[tuple[str, str, str]]:
    """The including folder, the included one, and the line that does it."""
    for source in sources(root):
        folder = source.parent.relative_to(root)
        for number, line in enumerate(source.read_text(errors="replace").splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            found = [path for path in (folder / match[1], Path(match[1])) if (root / path).exists()]
            if found and (used := os.path.normpath(found[0].parent)) != str(folder):
                yield str(folder), used, f"{source.relative_to(root)}:{number}: {match[1]}"


def level_of(folder: str, levels: dict[str, int]) -> int | None:
    names = [f"{folder}/.", folder, *map(str, Path(folder).parents)]
    return next((levels[name] for name in names if name in levels), None)


def is_placed(folder: str) -> bool:
    """An order within one top folder must place all of that folder's parts."""
    top = folder.split("/")[0]
    inner = [levels for levels in LEVELS if f"{top}/." in levels]
    return top in TOPS and all(level_of(folder, levels) is not None for levels in inner)


def objection(user: str, used: str) -> str | None:
    if user.split("/")[0] in USERS:
        return None
    if not is_placed(user):
        return f"{user} is in no layer; add it to scripts/layers.py"
    pairs = [(level_of(user, levels), level_of(used, levels)) for levels in LEVELS]
    allowed = [mine >= other for mine, other in pairs if mine is not None and other is not None]
    return None if allowed and all(allowed) else f"{used} is not below {user}"


def main(root: Path) -> int:
    complaints = []
    uses: dict[str, dict[str, str]] = {}
    for user, used, place in includes(root):
        if reason := objection(user, used):
            complaints.append(f"{place}: {reason}")
        uses.setdefault(user, {}).setdefault(used, place)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        complaints.append("these folders form a circle: " + " -> ".join(circle))
        complaints += [f"  {uses[user][used]}" for user, used in itertools.pairwise(circle)]
    for complaint in complaints:
        print(complaint)
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent)))
