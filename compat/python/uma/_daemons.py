"""The daemons of a private fabric, which run until nothing in this process refers to them."""

import os
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import ClassVar

from uma import errors
from uma._command import PROGRAM

# `uma run` keeps the fabric up while this waits for a line, or for our death to close the pipe.
_HOLDER = ["/bin/sh", "-c", 'printf "%s\\0" "$UMA_DIR"; exec >&-; read -r line']

_holders: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()


def _close_pipes_in_child() -> None:
    """Or a forked child that outlives its parent would keep the daemons running."""
    for holder in _holders:
        if holder.stdin is not None:
            holder.stdin.close()


os.register_at_fork(after_in_child=_close_pipes_in_child)


def _stop(process: "subprocess.Popen[bytes]", owner: int, files: ExitStack) -> None:
    with files:
        if os.getpid() != owner:
            return
        # Closing the pipe would not do: a child that a C library forked holds it too.
        process.communicate(b"\n")


class Daemons:
    _open: ClassVar["list[weakref.ref[Daemons]]"] = []

    def __init__(self, options: Sequence[str]) -> None:
        files = ExitStack()
        self._log = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # In a session of its own, it outlasts a Ctrl-C at the terminal.
        process = subprocess.Popen(
            [PROGRAM, "run", *options, "--", *_HOLDER],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        _holders.add(process)
        # At exit, libuma must detach before the daemons go, so that is left to the pipe.
        weakref.finalize(self, _stop, process, os.getpid(), files).atexit = False
        assert process.stdout is not None
        line = b""
        while not line.endswith(b"\0"):
            if not (more := os.read(process.stdout.fileno(), 4096)):
                process.wait()
                raise errors.NoFabricError(f"cannot start the fabric: {self.log().strip()}")
            line += more
        self.folder = os.fsdecode(line[:-1])
        self._open.append(weakref.ref(self, self._unlist))

    def log(self) -> str:
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def retire(self) -> None:
        """No new attachment goes to them."""
        self._unlist(weakref.ref(self))

    @classmethod
    def _unlist(cls, entry: "weakref.ref[Daemons]") -> None:
        with suppress(ValueError):
            cls._open.remove(entry)

    @classmethod
    def newest(cls) -> "Daemons | None":
        return cls._open[-1]() if cls._open else None
