"""Leaves __shared__ objects unconstructed, as nvcc does. Clang refuses those with constructors.

The usual case is `__shared__ cuda::barrier<...> barrier;`. It becomes a reference into a union.
"""

import re
from collections.abc import Callable

SHARED = "__attribute__((shared))"
SPECIFIERS = r"(?:(?:static|__attribute__\(\(device\)\)|alignas *\([^()]*\))\s*)*"
DECLARATION = re.compile(rf"{SPECIFIERS}{re.escape(SHARED)}[^;{{}}=]*;")
DROPPED = re.compile(r"\bstatic\b|__attribute__\(\((?:shared|device)\)\)")


def declared_names(declaration: str) -> list[re.Match[str]]:
    names = []
    brackets = angles = 0
    for token in re.finditer(r"^# .*|\w+(?=\s*[\[,;])|\S", declaration, re.M):
        brackets += (token[0] in "([") - (token[0] in ")]")
        if brackets == 0:
            angles += (token[0] == "<") - (token[0] == ">")
            if angles == 0 and re.compile(r"[A-Za-z_]\w*\s*[\[,;]").match(
                declaration, token.start()
            ):
                names.append(token)
    return names


def as_references(declaration: str, names: list[re.Match[str]]) -> str:
    """As a typedef, the declaration gives each object's type, whatever its syntax."""
    for at in (match.start() for match in reversed(names)):
        declaration = f"{declaration[:at]}__uma_type_{declaration[at:]}"
    declaration = re.sub(r"alignas *(\([^()]*\))", r"__attribute__((aligned\1))", declaration)
    text = "typedef " + DROPPED.sub("", declaration)
    for name in (match[0] for match in names):
        union, device = f"__uma_union_{name}", "__attribute__((device))"
        text += (
            f" union {union} {{ __uma_type_{name} value;"
            f" {device} {union}() {{}} {device} ~{union}() {{}} }};"
            f" static {SHARED} {union} __uma_storage_{name};"
            f" constexpr auto& {name} = __uma_storage_{name}.value;"
        )
    return text


def leave_unconstructed(text: str, is_refused: Callable[[int], bool]) -> str:
    """`is_refused` takes a position in the text."""

    def replacement(match: re.Match[str]) -> str:
        names = declared_names(match[0])
        if any(is_refused(match.start() + name.start()) for name in names):
            return as_references(match[0], names)
        return match[0]

    return DECLARATION.sub(replacement, text)
