"""Starting a fabric from Python, and running functions on it."""

import json
import os
import subprocess
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, Self, TypeVar, overload

from uma import errors
from uma._attachment import let_go
from uma._command import PROGRAM
from uma._daemons import Daemons
from uma._spawn import Job

T = TypeVar("T")

# `uma run` applies these to its command, which for a Fabric only holds the daemons.
_JOB_OPTIONS = {
    "ranks",
    "keep_going",
    "check",
    "shake",
    "repeat",
    "strict",
    "chaos",
    "mpi",
    "mpi_summary",
}


def _words(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield f"{flag}={key}={str(item).lower() if isinstance(item, bool) else item}"
        elif isinstance(value, list | tuple):
            yield from (f"{flag}={item}" for item in value)
        elif value is True:
            yield flag
        elif value is not None and value is not False:
            yield f"{flag}={value}"


class Fabric:
    """A private fabric on this host, which ends with `close`, this object or this process.

    The options are those of `uma run`: `Fabric(nodes=4, gpus_per_node=2, medium="tcp")`,
    `Fabric(topology="nvl72", isolate_gpus=True)`, `Fabric(set={"teams": 64})`.

    A process that is on no fabric yet attaches to its newest one, at a call such as `uma.alloc`.
    """

    def __init__(self, **options: object) -> None:
        if misplaced := sorted(_JOB_OPTIONS & options.keys()):
            raise errors.InvalidArgumentError(f"{misplaced[0]} is for one job, so give it to spawn")
        self._options = options
        self._last_log = ""
        self._daemons: Daemons | None = Daemons(list(_words(options)))
        self._let_go = weakref.finalize(self, let_go, self._daemons)
        self._let_go.atexit = False

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options.items())
        return f"uma.Fabric({options})" + (" (closed)" if self._daemons is None else "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the daemons: now, or when the last array that this process has there is gone."""
        daemons, self._daemons = self._daemons, None
        if daemons is not None:
            self._last_log = daemons.log()
            self._let_go()

    def _running(self) -> Daemons:
        if self._daemons is None:
            raise errors.NoFabricError("the fabric is closed")
        return self._daemons

    @property
    def environment(self) -> dict[str, str]:
        """This process's environment, with what leads another program to the fabric."""
        return {**os.environ, "UMA_DIR": self._running().folder}

    def log(self) -> str:
        """What the daemons have written to standard error."""
        return self._last_log if self._daemons is None else self._daemons.log()

    def command(self, *words: str | os.PathLike[str]) -> str:
        """Runs `uma WORDS...` on this fabric, such as `chaos kill node-1`, for its output."""
        done = subprocess.run(
            [PROGRAM, *words],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if done.returncode != 0:
            said = (done.stderr or done.stdout).strip()
            command = " ".join(os.fspath(word) for word in words)
            raise errors.Error(f"`uma {command}` exited with {done.returncode}: {said}")
        return done.stdout

    def status(self) -> dict[str, Any]:
        """Every daemon's state and counters, as `uma status --json` gives them."""
        status: dict[str, Any] = json.loads(self.command("status", "--json"))
        return status

    @overload
    def spawn(
        self,
        function: Callable[..., T],
        *args: object,
        ranks: int | None = None,
        timeout: float | None = None,
        keep_going: Literal[False] = False,
        env: Mapping[str, str] | None = None,
        **options: object,
    ) -> list[T]: ...
    @overload
    def spawn(
        self,
        function: Callable[..., T],
        *args: object,
        ranks: int | None = None,
        timeout: float | None = None,
        keep_going: bool,
        env: Mapping[str, str] | None = None,
        **options: object,
    ) -> list[T | BaseException]: ...
    def spawn(
        self,
        function: Callable[..., Any],
        *args: object,
        ranks: int | None = None,
        timeout: float | None = None,
        keep_going: bool = False,
        env: Mapping[str, str] | None = None,
        **options: object,
    ) -> list[Any]:
        """Calls `function(*args)` in a new process for each rank, and returns their results.

        There is a rank for each GPU unless `ranks` says otherwise. The function, which may be a
        lambda or come from a notebook, and its arguments and results are copied with cloudpickle.
        What ranks print goes to this process's `sys.stdout` and `sys.stderr`.

        The first failure ends all ranks and is raised: the rank's own exception, or RankLostError
        if it died. With `keep_going`, the others run on and it takes that rank's place in the list.
        After `timeout` seconds, TimeoutError says what the ranks were waiting for.

        Further options are those of `uma run --attach`, such as `check=True` or `shake=1`.
        """
        if ranks is None:
            ranks = sum(node["gpus"] for node in self.status()["nodes"])
        options |= {"ranks": ranks, "deadline": timeout, "keep_going": keep_going}
        job = Job(function, args, ranks)
        outcome = job.run(list(_words(options)), {**self.environment, **(env or {})})
        return outcome.all() if keep_going else outcome.results()
