"""Turns the copy of an aligned struct, such as an int4, into accesses of 16 bytes, as nvcc does.

Clang leaves it as a memcpy, which LLVM splits into words of 8. Another GPU could then see half of it,
and a warp's accesses would not be adjacent.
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

    def copy(match: re.Match[str]) -> str:
        to_type, to, from_type, source, size, place = match.groups("")
        vector, value = f"<{int(size) // 8} x i64>", f"%uma.copy.{next(numbers)}"
        return (
            f"  {value} = load {vector}, {from_type} {source}, align 16{place}\n"
            f"  store {vector} {value}, {to_type} {to}, align 16{place}"
        )

    def clear(match: re.Match[str]) -> str:
        to_type, to, size, place = match.groups("")
        return f"  store <{int(size) // 8} x i64> zeroinitializer, {to_type} {to}, align 16{place}"

    return CLEAR.sub(clear, COPY.sub(copy, code))
