"""Writes make rules for the files that a source includes."""

import os
import re

from .request import Request
from .runner import Runner, read


def is_wanted(request: Request) -> bool:
    return request.has(
        "--generate-dependencies-with-compile", "--generate-nonsystem-dependencies-with-compile"
    )


def escaped(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")


class Dependencies:
    """Gathers what each pass over one source has read."""

    def __init__(self, request: Request, runner: Runner, source: str) -> None:
        self._request = request
        self._runner = runner
        self._source = source
        self._lists: list[str] = []
        self._generated: set[str] = set()

    def flags(self) -> list[str]:
        """For one pass."""
        self._lists.append(self._runner.scratch(self._source, ".d"))
        omits_system = self._request.has(
            "--generate-nonsystem-dependencies", "--generate-nonsystem-dependencies-with-compile"
        )
        return ["-MMD" if omits_system else "-MD", "-MT", "_", "-MF", self._lists[-1]]

    def ignore(self, path: str) -> None:
        self._generated.add(escaped(os.path.normpath(path)))

    def rule(self, output: str) -> str:
        text = " ".join(read(path)[2:] for path in self._lists if os.path.exists(path))
        names = dict.fromkeys(re.findall(r"(?:\\.|[^\s\\])+", text))
        files = [name for name in names if os.path.normpath(name) not in self._generated]
        target = self._request.last("--dependency-target-name", escaped(output))
        rule = f"{target} : " + " \\\n    ".join(files) + "\n"
        if self._request.has("--generate-dependency-targets"):
            rule += "".join(f"\n{name}:\n" for name in files[1:])
        return rule
