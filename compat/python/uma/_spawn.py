"""Runs a function on ranks that `uma run --attach` starts, and finds out how each ended."""

import codecs
import os
import pickle
import re
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uma import errors
from uma._call import pack
from uma._command import PROGRAM
from uma._rank import CALL_FILE, EXIT_RAISED, STARTED_FILE, Report, report_file

_EXIT_USAGE = 2
_EXIT_DEADLINE = 124
_KEPT_CHARACTERS = 1 << 14
_MAIN = "from uma._rank import main; main()"


class RankTracebackError(Exception):
    """The cause of an exception that a rank raised: its traceback there, as text."""


def _relay(process: "subprocess.Popen[bytes]") -> str:
    """Copies its output to ours, which a notebook may have replaced. Returns its last errors."""
    assert process.stdout is not None and process.stderr is not None
    last_errors = ""
    with selectors.DefaultSelector() as selector:
        for pipe, stream in ((process.stdout, sys.stdout), (process.stderr, sys.stderr)):
            decoder = codecs.getincrementaldecoder("utf-8")("replace")
            selector.register(pipe, selectors.EVENT_READ, (stream, decoder))
        while selector.get_map():
            for key, _ in selector.select():
                stream, decoder = key.data
                block = os.read(key.fd, 1 << 16)
                text = decoder.decode(block, final=not block)
                print(text, end="", file=stream, flush=True)
                if key.fileobj is process.stderr:
                    last_errors = (last_errors + text)[-_KEPT_CHARACTERS:]
                if not block:
                    selector.unregister(key.fileobj)
    return last_errors


@dataclass
class Outcome:
    status: int
    """That of `uma run`, which is the first failing rank's."""
    reports: list[Report | None]
    last_errors: str

    def _exception(self, rank: int, report: Report) -> BaseException:
        try:
            error: BaseException = pickle.loads(report.value)
        except Exception:
            error = errors.Error(report.traceback.splitlines()[-1])
        error.add_note(f"Raised on rank {rank} of {len(self.reports)}.")
        error.__cause__ = RankTracebackError(f"on rank {rank}:\n{report.traceback.rstrip()}")
        return error

    def _death(self, who: str) -> BaseException:
        said = self.last_errors.strip()
        if self.status == _EXIT_DEADLINE:
            return errors.TimeoutError(f"the ranks did not finish in time:\n{said}")
        return errors.RankLostError(
            f"{who} ended without a result" + (f":\n{said}" if said else "")
        )

    def all(self) -> list[Any]:
        """Each rank's result or exception."""
        return [
            self._death(f"rank {rank}")
            if report is None
            else self._exception(rank, report)
            if report.traceback
            else pickle.loads(report.value)
            for rank, report in enumerate(self.reports)
        ]

    def results(self) -> list[Any]:
        """Each rank's result. Raises the failure that led to the others, if there are any."""
        raised = [(r, rank) for rank, r in enumerate(self.reports) if r and r.traceback]
        silent = [rank for rank, report in enumerate(self.reports) if report is None]
        if raised and self.status in (EXIT_RAISED, _EXIT_DEADLINE):
            first, rank = min(raised, key=lambda entry: (entry[0].lost_a_rank, entry[0].time))
            if not (first.lost_a_rank and silent):
                raise self._exception(rank, first)
        if not silent and self.status not in (0, _EXIT_DEADLINE):
            said = self.last_errors.strip()
            raise errors.Error(
                f"all ranks returned, but the job's status is {self.status}:\n{said}"
            )
        if silent or self.status != 0:
            named = re.findall(r"^uma: rank (\d+) \(pid", self.last_errors, re.MULTILINE)
            suspects = [rank for rank in map(int, named) if rank in silent] or silent
            raise self._death(f"rank {suspects[0]}" if suspects else "the job")
        return self.all()


class Job:
    def __init__(self, function: Callable[..., Any], args: Sequence[object], ranks: int) -> None:
        if ranks < 1:
            raise errors.InvalidArgumentError(f"ranks is {ranks}, and must be 1 or more")
        self._call = pack(function, args)
        self._ranks = ranks

    def run(self, options: Sequence[str], environment: Mapping[str, str]) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="uma-spawn-") as name:
            folder = Path(name)
            (folder / CALL_FILE).write_bytes(self._call)
            python = [sys.executable, "-P", "-c", _MAIN, name]
            with subprocess.Popen(
                [PROGRAM, "run", "--attach", *options, "--", *python],
                # A pool of threads in every rank would only compete with the other ranks.
                env={"OMP_NUM_THREADS": "1", **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as process:
                try:
                    last_errors = _relay(process)
                except BaseException:
                    process.terminate()
                    process.communicate()
                    raise
            if process.returncode == _EXIT_USAGE and not (folder / STARTED_FILE).exists():
                raise errors.InvalidArgumentError(f"cannot start the ranks: {last_errors.strip()}")
            files = [report_file(folder, rank) for rank in range(self._ranks)]
            reports = [pickle.loads(file.read_bytes()) if file.exists() else None for file in files]
        return Outcome(process.returncode, reports, last_errors)
