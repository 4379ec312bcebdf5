"""Turns what only nvcc accepts into what Clang does, in preprocessed text. Lines stay in place."""

import re

STRING = r'"(?:\\.|[^"\\\n])*"'
RAW_STRING = r'R"(?P<mark>[^\s()\\]{0,16})\((?s:.*?)\)(?P=mark)"'
LITERAL = rf"{RAW_STRING}|{STRING}|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])+'"
LINE_MARKER = r"^# \d.*"
# Literals are matched so that nothing inside them is taken for code.
PLACES = re.compile(
    r"(?P<directive>^#.*)"
    r"|(?P<assembly>\b(?:asm|__asm|__asm__)\b[\s\w]*\()"
    rf"(?P<template>(?:\s|{LINE_MARKER}|{STRING}|R\"\((?s:.*?)\)\")+)(?P<operands>:)?"
    r"|(?P<launch><<<)"
    r"|(?P<destructor>\btemplate(?= *~))"
    rf"|{LITERAL}",
    re.M,
)
LAUNCH_TOKENS = re.compile(rf"{LINE_MARKER}|{LITERAL}|>>>(?!>)|\S", re.M)
# An operand is %0 or %[name], perhaps with one of the modifiers that nvcc has.
PERCENT = re.compile(r"%%|%(?=[A-Za-z_$])(?![nr]\d)")


def escape_registers(template: str) -> str:
    """nvcc lets `%laneid` stand for `%%laneid`."""
    return PERCENT.sub("%%", template)


def braced_dimensions(text: str, start: int) -> list[int]:
    """Where the grid or the block of the launch at `start` is a list in braces."""
    places = []
    depth, commas, is_first = 0, 0, True
    for match in LAUNCH_TOKENS.finditer(text, start):
        token = match[0]
        if token.startswith("# "):
            continue
        if depth == 0 and (token in (">>>", ";") or commas == 2):
            break
        if token == "{" and is_first:
            places.append(match.start())
        is_first = token == "," and depth == 0
        commas += is_first
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0:
            break
    return places


def expand(text: str, macros: dict[str, str | None], outer: tuple[str, ...] = ()) -> str:
    """Raises KeyError at a macro that takes arguments."""

    def value_of(match: re.Match[str]) -> str:
        name = match[0]
        if name not in macros or name in outer:
            return name
        if (body := macros[name]) is None:
            raise KeyError(name)
        return expand(body, macros, (*outer, name))

    return re.sub(r"\b[A-Za-z_]\w*", value_of, text)


def directive_for(line: str, macros: dict[str, str | None]) -> str:
    """Clang leaves macros in loop pragmas unexpanded. Definitions are noted for that, and go."""
    if match := re.match(r"#(define|undef) (\w+)(\(?)(.*)", line):
        macros[match[2]] = None if match[3] else match[4]
        if match[1] == "undef":
            del macros[match[2]]
        return ""
    if match := re.match(r"(#pragma +(?:unroll|clang loop)\b)(.*)", line):
        try:
            return match[1] + expand(match[2], macros)
        except KeyError:
            return ""  # It is only a hint.
    return line


def rewrite(text: str) -> tuple[str, bool]:
    """Takes the output of `clang -E -dD`. Also says whether any code had to change."""
    macros: dict[str, str | None] = {}
    edits: list[tuple[int, int, str]] = []
    is_needed = False
    for match in PLACES.finditer(text):
        if line := match["directive"]:
            edits.append((*match.span(), directive_for(line, macros)))
        elif match["operands"]:
            template = escape_registers(match["template"])
            edits.append((*match.span("template"), template))
            is_needed |= template != match["template"]
        elif match["destructor"]:
            edits.append((*match.span(), ""))
            is_needed = True
        elif match["launch"]:
            for place in braced_dimensions(text, match.end()):
                edits.append((place, place, "::dim3"))
                is_needed = True
    pieces, done = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]]), is_needed
