"""What runs in a rank of `Fabric.spawn`, and the files in which it talks to its parent."""

import io
import os
import pickle
import select
import signal
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import cloudpickle

from uma import errors
from uma._attachment import finalize, init
from uma._call import unpack

CALL_FILE = "call"
STARTED_FILE = "started"
EXIT_RAISED = 70
# How long other threads and exit handlers may keep a rank that has failed.
_LINGER_SECONDS = 2


@dataclass
class Report:
    value: bytes
    """The pickled result or exception."""
    traceback: str = ""
    time: float = 0
    lost_a_rank: bool = False
    """The exception only tells of another rank's end."""


def report_file(folder: Path, rank: int) -> Path:
    return folder / f"rank-{rank}"


def _call(folder: Path) -> Report:
    init()  # a rank that has attached is missed when it dies
    result = unpack((folder / CALL_FILE).read_bytes())()
    # The result may be in fabric memory, so it is copied before the rank leaves.
    report = Report(cloudpickle.dumps(result))
    finalize()
    return report


def _failure(error: BaseException) -> Report:
    text = "".join(traceback.format_exception(error))
    lost_a_rank = isinstance(error, errors.RankLostError)
    if isinstance(error, SystemExit):  # it would end the parent, and without a word
        error = errors.RankLostError(f"the rank called sys.exit({error.code!r})")
    try:
        value = cloudpickle.dumps(error)
    except Exception:
        value = b""
    return Report(value, text, time.monotonic(), lost_a_rank)


def _end_with_parent() -> None:
    """The parent reads our output, so that pipe breaks when it dies."""
    poller = select.poll()
    poller.register(os.dup(1), select.POLLERR)
    poller.poll()
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    folder, rank = Path(sys.argv[1]), int(os.environ["UMA_RANK"])
    (folder / STARTED_FILE).touch()
    threading.Thread(target=_end_with_parent, name="uma-parent", daemon=True).start()
    # Each line is one write, so that those of different ranks do not mix.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", line_buffering=True, write_through=False)
    try:
        report = _call(folder)
    except BaseException as error:
        report = _failure(error)
    draft = report_file(folder, rank).with_suffix(".draft")
    draft.write_bytes(pickle.dumps(report))
    draft.rename(report_file(folder, rank))
    if report.traceback:
        last_resort = threading.Timer(_LINGER_SECONDS, os._exit, [EXIT_RAISED])
        last_resort.daemon = True
        last_resort.start()
        sys.exit(EXIT_RAISED)
