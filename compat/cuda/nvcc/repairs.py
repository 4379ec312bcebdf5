"""Changes to preprocessed text that are right only on the lines that Clang has refused."""

import os
import re
from collections.abc import Callable

from .shared_objects import leave_unconstructed

ERROR = re.compile(r"^(.+):(\d+):\d+: error: (.*)", re.M)
LINE_MARKER = re.compile(r'\n# (\d+) "(.*)".*\n')
SIZE_OF_MEMBER = re.compile(
    r"\b(?:sizeof|alignof) *\((?! *typename\b)(?=(?:[^()\n]|\([^()\n]*\))*::(\w+) *\))"
)

# A file's name and a line.
Place = tuple[str, int]


def place_of(text: str, position: int) -> Place:
    """Where preprocessed text came from."""
    start = position
    while (start := text.rfind("\n# ", 0, start)) >= 0:
        if marker := LINE_MARKER.match(text, start):
            line = int(marker[1]) + text.count("\n", marker.end(), position)
            return os.path.basename(marker[2]), line
    return "", 0


def add_typename(text: str, is_refused: Callable[[int, str], bool]) -> str:
    """nvcc takes sizeof(T::Type) in a template."""
    return SIZE_OF_MEMBER.sub(
        lambda match: match[0] + "typename " * is_refused(match.start(), match[1]), text
    )


class Repairs:
    """What one source has been found to need."""

    def __init__(self) -> None:
        self._shared_objects: set[Place] = set()
        self._types: set[tuple[Place, str]] = set()

    def __len__(self) -> int:
        return len(self._shared_objects) + len(self._types)

    def learn_from(self, messages: str) -> None:
        for file, line, error in ERROR.findall(messages):
            place = os.path.basename(file), int(line)
            if error.startswith("initialization is not supported for __shared__"):
                self._shared_objects.add(place)
            elif match := re.match(r"missing 'typename' prior to [^']*'[^']*::(\w+)'", error):
                self._types.add((place, match[1]))

    def apply(self, text: str) -> str:
        """Lines stay in place."""
        typed = add_typename(text, lambda at, name: (place_of(text, at), name) in self._types)
        return leave_unconstructed(typed, lambda at: place_of(typed, at) in self._shared_objects)
