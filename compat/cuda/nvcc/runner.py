"""Runs the steps of a build, shows them on request, and keeps their files."""

import os
import shlex
import subprocess
import sys

from .failure import Failure
from .request import Request


def read(path: str) -> str:
    """Any bytes survive the way through read() and write()."""
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return file.read()


def write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.write(text)


class Runner:
    def __init__(self, request: Request, folder: str) -> None:
        self.is_dry = request.has("--dryrun")
        self.folder = folder
        self._is_verbose = self.is_dry or request.has("--verbose")
        self._names: set[str] = set()

    def show(self, line: str) -> None:
        if self._is_verbose:
            print(f"#$ {line}", file=sys.stderr, flush=True)

    def scratch(self, source: str, suffix: str) -> str:
        """A path for an intermediate file, which no other step of this build has."""
        stem = os.path.splitext(os.path.basename(source))[0]
        while stem + suffix in self._names:
            stem += "_"
        self._names.add(stem + suffix)
        return os.path.join(self.folder, stem + suffix)

    def attempt(self, command: list[str], **streams: int) -> subprocess.CompletedProcess[bytes]:
        self.show(shlex.join(command))
        if self.is_dry:
            return subprocess.CompletedProcess(command, 0, b"", b"")
        try:
            # make's job server is a pair of inherited descriptors.
            done = subprocess.run(
                command,
                stdout=streams.get("stdout"),
                stderr=streams.get("stderr"),
                close_fds=False,
                check=False,
            )
        except OSError as error:
            raise Failure(f"cannot run {command[0]}: {error.strerror}") from None
        if done.returncode < 0:
            sys.stderr.buffer.write(done.stderr or b"")
            raise Failure(f"{command[0]} was ended by signal {-done.returncode}")
        return done

    def run(self, command: list[str]) -> None:
        if status := self.attempt(command).returncode:
            raise Failure(status=status)

    def output_of(self, command: list[str]) -> str:
        done = self.attempt(command, stdout=subprocess.PIPE)
        if done.returncode:
            raise Failure(status=done.returncode)
        return os.fsdecode(done.stdout)
