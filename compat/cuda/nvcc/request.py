"""Reads a command line as nvcc does."""

import os
import re
import shlex

from . import options
from .failure import Failure

INPUT = "input"
MOST_OPTION_FILES = 100
PHASES = set(options.names_in(options.PHASES).values())
LISTS = set(options.names_in(options.LISTS).values())
JOINED = re.compile(r"(-[IDULl])(.+)|(-isystem)(/.*)|(-[Ot])(\d+)|(-m)(32)", re.S)
PREPROCESSOR_FLAGS = {
    "--include-path": "-I",
    "--system-include": "-isystem",
    "--pre-include": "-include",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
}


def words_in(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise Failure(f"cannot split '{text[:200]}' into words: {error}") from None


def items_of(name: str, value: str) -> list[str]:
    """Commas separate items, unless they are escaped, quoted or in brackets."""
    if name == "--compiler-options" and value.startswith(("-Wl,", "-Wa,", "-Wp,")):
        return words_in(value)
    items = re.findall(r"""(?:\\.|"[^"]*"|\([^()]*\)|[^,])+""", value, re.S)
    if name in ("--compiler-options", "--linker-options", "--archive-options", "--run-args"):
        return [word for item in items for word in words_in(item)]
    if name == "--define-macro" and not all(re.match(r"[A-Za-z_]\w*(=|\(|$)", i) for i in items):
        items = [value]
    return [item.replace("\\,", ",") for item in items]


class Request:
    """The options and files of one command line, in their order."""

    def __init__(self, words: list[str]) -> None:
        self.items: list[tuple[str, str]] = []
        self._option_files = 0
        self._forwards = False
        self._read(words)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.items)

    def all(self, name: str) -> list[str]:
        return [value for given, value in self.items if given == name]

    def last(self, name: str, default: str = "") -> str:
        return (self.all(name) or [default])[-1]

    def phase(self) -> str:
        given = {name for name, _ in self.items if name in PHASES}
        # Makefiles add these to the flags that they compile with.
        for phase in ("--generate-dependencies", "--generate-nonsystem-dependencies"):
            if phase in given:
                return phase
        if given & {"--device-c", "--device-w"}:
            given = given - {"--device-c", "--device-w"} or {"--compile"}
        if given & {"--preprocess", "--ptx", "--cubin", "--fatbin", "--device-link"}:
            given.discard("--compile")
        if len(given) > 1:
            raise Failure(f"{' and '.join(sorted(given))} cannot be combined")
        return given.pop() if given else "--link"

    def is_relocatable(self) -> bool:
        return self.has("--device-c") or self.last("--relocatable-device-code") == "true"

    def preprocessor_flags(self) -> list[str]:
        flags = []
        for name, value in self.items:
            if name in PREPROCESSOR_FLAGS:
                flags += [PREPROCESSOR_FLAGS[name], value]
        if self.last("--default-stream") == "per-thread":
            flags.append("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1")
        return flags

    def host_flags(self) -> list[str]:
        flags = [f"-O{level}" for level in self.all("--optimize")]
        for name, flag in (
            ("--debug", "-g"),
            ("--profile", "-pg"),
            ("--disable-warnings", "-w"),
            ("--no-exceptions", "-fno-exceptions"),
        ):
            flags += [flag] * self.has(name)
        for name in ("--ftemplate-depth", "--ftemplate-backtrace-limit"):
            flags += [f"{name[1:]}={value}" for value in self.all(name)]
        return flags + self.all("--compiler-options")

    def _read(self, words: list[str]) -> None:
        self._forwards |= any(re.match("--?forward-unknown-", word) for word in words)
        left = words[::-1]
        while left:
            word = left.pop()
            name, equals, value = word.partition("=")
            if word.startswith("@"):
                self._read_file(word[1:])
            elif not word.startswith("-"):
                self.items += [(INPUT, word)] if word else []
            elif word in options.WITHOUT_VALUE:
                self.items.append((options.WITHOUT_VALUE[word], ""))
            elif name == "-Werror" and not self._names_warnings(value or "".join(left[-1:])):
                self._add_unknown(word)
            elif name in options.WITH_VALUE:
                if not equals and not left:
                    raise Failure(f"{name} needs a value")
                self._add(name, value if equals else left.pop())
            elif joined := JOINED.fullmatch(word):
                self._add(*(part for part in joined.groups() if part))
            else:
                self._add_unknown(word)

    @staticmethod
    def _names_warnings(value: str) -> bool:
        return all(kind in options.WARNING_KINDS for kind in value.split(","))

    def _add(self, spelling: str, value: str) -> None:
        name = options.WITH_VALUE[spelling]
        if value not in options.CHOICES.get(name, (value,)):
            raise Failure(f"{spelling} takes {', '.join(options.CHOICES[name])}, not '{value}'")
        for item in items_of(name, value) if name in LISTS else [value]:
            if name == "--options-file":
                self._read_file(item)
            else:
                self.items.append((name, item))

    def _add_unknown(self, word: str) -> None:
        if not self._forwards:
            raise Failure(f"unknown option '{word}'; for the host's compiler, use -Xcompiler")
        if word.startswith("-Wl,"):
            self.items += [("--linker-options", part) for part in word.split(",")[1:]]
        else:
            self.items.append(("--compiler-options", word))

    def _read_file(self, path: str) -> None:
        self._option_files += 1
        if self._option_files > MOST_OPTION_FILES:
            raise Failure(f"more than {MOST_OPTION_FILES} option files; does {path} name itself?")
        with open(path, "rb") as file:
            text = os.fsdecode(file.read())
        if "\0" in text:
            raise Failure(f"the option file {path} is not text")
        self._read(words_in(text))
