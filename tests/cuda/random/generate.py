"""Writes seeded random functions, each for both the host and a kernel, with no undefined behaviour.

Usage: generate.py OUTPUT.cu FIRST_SEED COUNT
"""

import random
import sys
from pathlib import Path

INTEGERS = {
    "uint8_t": 8,
    "int8_t": 8,
    "uint16_t": 16,
    "int16_t": 16,
    "uint32_t": 32,
    "int32_t": 32,
    "uint64_t": 64,
    "int64_t": 64,
}
FLOATS = ["float", "double"]
TYPES = [*INTEGERS, *FLOATS]


class Function:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.variables = {f"v{index}": kind for index, kind in enumerate(TYPES + ["uint32_t"] * 2)}
        self.loops = 0

    def pick(self, choices):
        return self.random.choice(list(choices))

    def leaf(self, kind):
        if self.random.random() < 0.2:
            if kind in FLOATS:
                return f"{kind}({self.random.uniform(-9, 9)})"
            return f"{kind}({self.random.getrandbits(self.pick([2, 5, 16, 64]))}ull)"
        return self.pick(name for name, its in self.variables.items() if its == kind)

    def integer(self, kind, depth):
        bits = INTEGERS[kind]
        wide = "uint64_t" if bits == 64 else "uint32_t"
        a, b = self.value(kind, depth), self.value(kind, depth)
        forms = [f"{wide}({a}) {operator} {wide}({b})" for operator in "+-*&|^"] + [
            f"{wide}({a}) << ({b} & {bits - 1})",
            f"{a} >> ({b} & {bits - 1})",
            f"{a} >> {self.random.randrange(bits)}",
            f"{a} {self.pick('/%')} divisor({b})",
            f"{a} {self.pick('/%')} {self.random.randrange(2, 100)}",
            f"std::{self.pick(['min', 'max'])}<{kind}>({a}, {b})",
            f"__builtin_popcountll({a})",
            f"__builtin_clzll({a} | 1)",
            f"__builtin_bswap32({a})",
            f"__builtin_rotateleft32({a}, {b})",
            f"cells[{a} & 7]",
            f"apart({a}, {b})",
            f"whole({self.value(self.pick(FLOATS), depth)})",
        ]
        return self.pick(forms)

    def floating(self, kind, depth):
        a, b = self.value(kind, depth), self.value(kind, depth)
        forms = [f"{a} {operator} {b}" for operator in "+-*/"] + [
            f"std::{self.pick(['sqrt', 'fabs', 'floor', 'ceil', 'trunc', 'rint'])}({a})",
            f"std::fma({a}, {b}, {self.leaf(kind)})",
            f"-{a}",
        ]
        return self.pick(forms)

    def value(self, kind, depth=3):
        dice = self.random.random()
        if depth == 0 or dice < 0.1:
            return self.leaf(kind)
        if dice < 0.25:
            return (
                f"{kind}({self.value(self.pick(TYPES if kind in FLOATS else INTEGERS), depth - 1)})"
            )
        if dice < 0.35:
            return (
                f"({self.test()} ? {self.value(kind, depth - 1)} : {self.value(kind, depth - 1)})"
            )
        return f"{kind}({(self.floating if kind in FLOATS else self.integer)(kind, depth - 1)})"

    def test(self):
        kind = self.pick(TYPES)
        relation = self.pick(["<", "<=", ">", ">=", "!="])
        return f"{self.value(kind, 1)} {relation} {self.value(kind, 1)}"

    def block(self, depth, in_loop):
        count = self.random.randint(1, 4)
        return "{\n" + "\n".join(self.statement(depth, in_loop) for _ in range(count)) + "\n}"

    def statement(self, depth, in_loop):
        dice = self.random.random() if depth > 0 else 1
        if dice < 0.15:
            taken, other = (self.block(depth - 1, in_loop) for _ in range(2))
            return f"if ({self.test()}) {taken} else {other}"
        if dice < 0.3:
            self.loops += 1
            i, n = f"i{self.loops}", f"n{self.loops}"
            head = (
                f"for (uint32_t {i} = 0, {n} = {self.value('uint32_t', 1)} % 7; {i} < {n}; ++{i})"
            )
            return f"{head} {self.block(depth - 1, True)}"
        if dice < 0.35:
            cases = "".join(f"case {n}: {self.block(0, False)} break;\n" for n in range(5))
            return f"switch ({self.value('uint8_t', 1)} % 6) {{\n{cases}}}"
        if dice < 0.5 and in_loop:
            return f"if ({self.test()}) {self.pick(['break', 'continue', 'return hash'])};"
        if dice < 0.58:
            return f"cells[{self.value('uint8_t', 1)} & 7] = {self.value('int16_t')};"
        name = self.pick(self.variables)
        return f"{name} = {self.value(self.variables[name])}; hash = fold(hash, {name});"

    def text(self):
        lines = [f"__host__ __device__ uint64_t random{self.seed}(uint64_t hash) {{"]
        for name, kind in self.variables.items():
            start = "int32_t(hash >> 32) / 4096.0" if kind in FLOATS else "hash >> (hash % 64)"
            lines.append(f"hash = fold(hash, 1); {kind} {name} = {start};")
        lines.append("int16_t cells[8] = {1, -2, 3};")
        lines += [self.statement(3, False) for _ in range(12)]
        lines += [f"hash = fold(hash, {name});" for name in [*self.variables, "cells[hash & 7]"]]
        return "\n".join([*lines, "return hash;\n}\n"])


def main():
    first, count = map(int, sys.argv[2:])
    seeds = range(first, first + count)
    table = ", ".join(f"{{{seed}, random{seed}, for_each_thread<random{seed}>}}" for seed in seeds)
    Path(sys.argv[1]).write_text(
        '#include "tests/cuda/random/functions.h"\nnamespace uma::test {\n'
        + "".join(Function(seed).text() for seed in seeds)
        + f"std::vector<RandomFunction> random_functions() {{ return {{{table}}}; }}\n}}\n"
    )


main()
