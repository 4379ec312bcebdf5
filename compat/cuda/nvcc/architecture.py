"""Picks the one architecture to compile for, from those that the command line lists."""

import re

from .failure import Failure
from .request import Request

HOPPER = 90
BLACKWELL = 100
# What --list-gpu-arch prints. All are accepted, and compiled as one of the two above.
LISTED = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120)


class Architecture:
    """With the suffix 'a' or 'f', code may use what only that GPU or its family has."""

    def __init__(self, number: int, suffix: str = "") -> None:
        self.number = number
        self.suffix = suffix

    def clang_name(self) -> str:
        return f"sm_{self.number}{'a' if self.suffix else ''}"

    def device_macros(self) -> list[str]:
        names = {"": [], "f": ["FAMILY_SPECIFIC"], "a": ["FAMILY_SPECIFIC", "SPECIFIC"]}
        return [f"-D__CUDA_ARCH_{name}__={self.number}0" for name in names[self.suffix]]


def parse(name: str) -> tuple[int, str]:
    if name in ("native", "all", "all-major"):
        return HOPPER, ""
    if not (match := re.fullmatch(r"(?:sm|compute|lto)_([1-9]\d{1,2})([af]?)", name)):
        raise Failure(f"'{name}' is not a GPU architecture; try sm_90 or sm_100")
    return int(match[1]), match[2]


def choose(request: Request) -> Architecture:
    names = request.all("--gpu-architecture")[-1:]
    for value in request.all("--generate-code"):
        if not (match := re.search(r'arch=["\\]*(\w*)', value)):
            raise Failure(f"-gencode takes arch=compute_90,code=sm_90 or the like, not '{value}'")
        names.append(match[1])
    listed = [parse(name) for name in names]
    # Plain code for Hopper runs on both GPUs, so it is the first choice.
    if not listed or any(number <= HOPPER and not suffix for number, suffix in listed):
        return Architecture(HOPPER)
    for choice in ((HOPPER, "a"), (BLACKWELL, ""), (BLACKWELL, "f"), (BLACKWELL, "a")):
        if choice in listed:
            return Architecture(*choice)
    return Architecture(BLACKWELL)
