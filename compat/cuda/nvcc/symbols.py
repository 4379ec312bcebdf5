"""Gives objects the symbols that nvcc's would have, and lets the host's linker link device code."""

import re

from .failure import Failure
from .runner import Runner

STUB = "__device_stub__"
REGISTER = "__cudaRegisterLinkedBinary"
# What the PTX engine defines.
BUILT_IN = re.compile(r"__nv_\w+|__uma_\w+|vprintf|__assertfail|malloc|free|memcpy|memset")
DECLARATION = re.compile(
    r"^\.(visible|weak|extern|common)\s+"
    r"(?:\.(?:func|entry)\s+(?:\([^)]*\)\s*)?|\.(?:global|const)\s+(?:\.\S+\s+|\d+\s+)+)([\w$]+)",
    re.M,
)


def without_stub(symbol: str) -> str:
    """Clang calls a kernel's host side __device_stub__K. Files that g++ compiles call it K."""
    if symbol.startswith(STUB):
        return symbol.removeprefix(STUB)
    # Only namespaces come before a kernel's name, each with its length in front.
    position = 0
    while match := re.compile(r"(?:^_ZN?)?[LB]?(\d+)").match(symbol, position):
        if symbol.startswith(STUB, match.end()):
            length = int(match[1]) - len(STUB)
            return f"{symbol[: match.start(1)]}{length}{symbol[match.end() + len(STUB) :]}"
        position = match.end() + int(match[1])
    return symbol


def rename_symbols(runner: Runner, draft: str, output: str) -> None:
    edits = []
    for line in runner.output_of(["nm", "--portability", draft]).splitlines():
        symbol = line.split()[0]
        if symbol.startswith("__fatbinwrap"):
            # Its name comes from the source's, which two objects may share.
            edits.append(f"--localize-symbol={symbol}")
        elif symbol.startswith(REGISTER):
            edits.append(f"--redefine-sym={symbol}={REGISTER}")
        elif (plain := without_stub(symbol)) != symbol:
            edits.append(f"--redefine-sym={symbol}={plain}")
    listing = runner.scratch(draft, ".symbols")
    with open(listing, "w", encoding="utf-8") as file:
        file.write("\n".join(edits) + "\n")
    runner.run(["objcopy", *([f"@{listing}"] if edits else []), draft, output])


def linkages(ptx: str) -> dict[str, str]:
    found = {name: linkage for linkage, name in DECLARATION.findall(ptx)}
    return {name: linkage for name, linkage in found.items() if not BUILT_IN.fullmatch(name)}


def check_whole(runner: Runner, source: str, ptx: str) -> None:
    if missing := [name for name, linkage in linkages(ptx).items() if linkage == "extern"]:
        names = runner.output_of(["c++filt", *missing[:10]]).splitlines()
        raise Failure(
            f"{source}: device code uses {', '.join(names)}, which this file does not define. "
            "If another file does, compile both with -rdc=true."
        )


def link_markers(ptx: str) -> str:
    """C++ that defines or needs a host symbol for each device symbol that the PTX defines or needs.

    The runtime links PTX only when it is loaded. With these, the linker takes the archive members
    that device code needs, and reports what is missing or defined twice.
    """
    lines = ['.pushsection .data.rel.ro.uma_device_symbols,"awR"', ".balign 8"]
    for name, linkage in linkages(ptx).items():
        marker = f'"{name}.device"'
        if linkage == "extern":
            lines.append(f".quad {marker}")
        else:
            lines += [f"{'.globl' if linkage == 'visible' else '.weak'} {marker}", f"{marker}:"]
    lines += [".quad 0", ".popsection"]
    return "asm(" + "".join('"' + line.replace('"', r"\"") + '\\n"\n' for line in lines) + ");\n"
