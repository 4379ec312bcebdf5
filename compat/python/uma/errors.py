"""An exception for each of libuma's statuses. Those that have a built-in kin derive from it too."""

import builtins
from typing import ClassVar

from uma import _native


class Error(Exception):
    """Any failure of UMA. `status` is the number of the C status."""

    status: ClassVar[int]


class InvalidArgumentError(Error, ValueError):
    """The call is wrong."""

    status = 1


class NotInitializedError(Error):
    """The process is not attached to a fabric."""

    status = 2


class NoFabricError(Error):
    """The process's own node is not running, or went away."""

    status = 3


class UnsupportedError(Error):
    """This build or this system cannot do that."""

    status = 4


class OutOfMemoryError(Error, MemoryError):
    """The GPU, the window or the process is full."""

    status = 5


class UnknownDeviceError(Error, LookupError):
    """The fabric has no such device."""

    status = 6


class NotOwnedError(Error):
    """The process holds no reference to that memory."""

    status = 7


class InvalidHandleError(Error, ValueError):
    """The handle is damaged or forged."""

    status = 8


class StaleHandleError(Error):
    """The handle's memory is gone."""

    status = 9


class WrongClusterError(Error):
    """The handle is another fabric's."""

    status = 10


class AccessDeniedError(Error, PermissionError):
    """Another channel, private memory, or a write to a read-only import."""

    status = 11


class OutOfBoundsError(Error, IndexError):
    """The range leaves its allocation."""

    status = 12


class NotMappedError(Error):
    """That is not fabric memory, or no longer."""

    status = 13


class MisalignedError(Error, ValueError):
    """A word is not aligned to its size."""

    status = 14


class NodeLostError(Error):
    """A node is gone, with its memory and its ranks."""

    status = 15


class TimeoutError(Error, builtins.TimeoutError):
    """A deadline, or the peer timeout, has passed."""

    status = 16


class NotReadyError(Error):
    """The work has not finished."""

    status = 17


class LimitError(Error):
    """A table or queue with a stated limit is full."""

    status = 18


class MismatchError(Error):
    """Ranks disagree on a collective."""

    status = 19


class RankLostError(Error):
    """A rank has exited, died or left the team."""

    status = 20


class NoRouteError(Error):
    """The device is in another clique or partition."""

    status = 21


class NoManagerError(Error):
    """The fabric manager does not answer."""

    status = 22


class SwitchLostError(Error):
    """State that lived in a switch is gone."""

    status = 23


class ProtocolError(Error):
    """A malformed message, or another release at the other end."""

    status = 24


class PoisonedError(Error):
    """The memory has an uncorrectable error."""

    status = 25


class OperatingSystemError(Error):
    """Linux refused something."""

    status = 26


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def _from_status(status: int, sentence: bytes) -> Error:
    """Called by the native module."""
    text = sentence.decode(errors="replace")
    if status in _BY_STATUS:
        return _BY_STATUS[status](text)
    return Error(f"{_native.status_name(status)}: {text}")
