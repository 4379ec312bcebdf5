"""Tells whether one rank is still there. A team can only tell whether all are."""

from uma import errors
from uma._arrays import alloc, export, import_


class Presence:
    """A byte that nobody else keeps, and that so goes with this object, its process or its node."""

    def __init__(self) -> None:
        self._byte = alloc(1, "u1", mode="direct")
        self.key = export(self._byte).key


def find_absence(rank: int, key: bytes) -> errors.Error | None:
    """Why the rank with that presence is gone, if it is."""
    try:
        import_(key)
    except errors.StaleHandleError:
        return errors.RankLostError(f"rank {rank} has exited, died or left the group")
    except errors.NodeLostError as error:
        return error.with_traceback(None)
    except (errors.TimeoutError, errors.NoManagerError):
        pass  # the fabric has not made up its mind
    return None
