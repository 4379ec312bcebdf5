"""Turns the copy of an aligned struct, such as an int4, into accesses of 16 bytes, as nvcc does.

Clang leaves it as a memcpy, which LLVM splits into words of 8. Another GPU could then see half of
it, and a warp's accesses would not be adjacent.
"""

import itertools
import re

POINTER = (
    r"(ptr(?: addrspace\(\d+\))?) [^%@,]*?align (?:16|32|64|128|256)\b[^%@,]*? "
    r"([%@][-\w.$]+|(?:addrspacecast|getelementptr) .*?\))"
)
SIZE = r"i64 (16|32|48|64|80|96|112|128), i1 false\)(?: #\d+)?(, !dbg !\d+)?.*$"
CALL = r"^  (?:tail )?call void @llvm\.{}\.[\w.]+\("
COPY = re.compile(CALL.format("mem(?:cpy|move)") + f"{POINTER}, {POINTER}, {SIZE}", re.MULTILINE)
CLEAR = re.compile(CALL.format("memset") + f"{POINTER}, i8 0, {SIZE}", re.MULTILINE)


def widen_copies(code: str) -> str:
    """For the text of optimized LLVM IR."""
    numbers = itertools.count()

    def pieces(kind: str, pointer: str, size: str, lines: list[str]) -> list[str]:
        """The operand of each access. The lines that compute them are appended."""
        names = {offset: f"%uma.at.{next(numbers)}" for offset in range(0, int(size), 16)}
        lines += [f"{to} = getelementptr i8, {kind} {pointer}, i64 {n}" for n, to in names.items()]
        return [f"{kind} {name}, align 16" for name in names.values()]

    def copy(match: re.Match[str]) -> str:
        to_kind, to, from_kind, source, size, place = match.groups("")
        lines: list[str] = []
        loads = {f"%uma.is.{next(numbers)}": at for at in pieces(from_kind, source, size, lines)}
        stores = zip(loads, pieces(to_kind, to, size, lines), strict=True)
        lines += [f"{value} = load <2 x i64>, {at}{place}" for value, at in loads.items()]
        lines += [f"store <2 x i64> {value}, {at}{place}" for value, at in stores]
        return "\n".join(lines)

    def clear(match: re.Match[str]) -> str:
        kind, to, size, place = match.groups("")
        lines: list[str] = []
        stores = pieces(kind, to, size, lines)
        return "\n".join(lines + [f"store <2 x i64> zeroinitializer, {at}{place}" for at in stores])

    return CLEAR.sub(clear, COPY.sub(copy, code))
