"""Teams of ranks, and their collectives."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, Self, TypeAlias, TypeVar

import numpy as np

from uma import _native, errors
from uma._attachment import attached, keeping_attached
from uma._buffers import Array, address, choice, integer, require_form, source, target
from uma._waiting import Turns

T = TypeVar("T")
Op: TypeAlias = Literal["sum", "min", "max", "and", "or", "xor"]

_WORLD = 0
_OPS = {"sum": 0, "min": 1, "max": 2, "and": 3, "or": 4, "xor": 5}
_TYPES = {
    "int32": 0,
    "uint32": 1,
    "int64": 2,
    "uint64": 3,
    "float8_e4m3fn": 4,
    "float8_e5m2": 5,
    "float16": 6,
    "bfloat16": 7,
    "float32": 8,
    "float64": 9,
}


def _reduction(values: Array, op: Op) -> tuple[int, int]:
    name = values.dtype.name if values.dtype.isnative else values.dtype.str
    return choice(_TYPES, name, "a reduction's dtype"), choice(_OPS, op, "op")


def _buffers(values: Array, out: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The destination, and a source that is either the same memory or apart from it."""
    if out is None:
        return np.empty(shape, values.dtype), values
    result = target(out, "out")
    require_form(result, "out", shape, values.dtype)
    in_place = address(result) == address(values) and result.nbytes == values.nbytes
    return result, values.copy() if not in_place and np.may_share_memory(result, values) else values


class Team:
    """Ranks that make the same collective calls in the same order.

    A collective takes arrays, DLPack tensors or numbers, in any memory. It returns a new array in
    ordinary memory, or fills and returns `out`, which may be the input. Only the barrier orders
    other accesses. Ranks that disagree on a call all get MismatchError.
    """

    def __init__(self, handle: int) -> None:
        """Teams come from `uma.world`, `split` and `shrink`."""
        self._handle = handle
        self._turns = Turns()
        self._destroyed = False

    def __repr__(self) -> str:
        return "uma.world" if self._handle == _WORLD else f"<uma.Team {self._handle}>"

    def __reduce__(self) -> str:
        if self._handle != _WORLD:
            raise errors.InvalidArgumentError("a team means nothing in another process")
        return "world"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def _collective(self, call: Callable[[int], T]) -> T:
        turns = attached().world_turns if self._handle == _WORLD else self._turns
        return turns.take(keeping_attached(partial(call, self._handle)))

    def _ask(self, query: Callable[[int], int]) -> int:
        attached()
        if (answer := query(self._handle)) < 0:
            raise errors.InvalidArgumentError("the team was destroyed, or is an earlier fabric's")
        return answer

    def _blocks(self, data: Any) -> Array:
        values = source(data)
        if values.shape[:1] != (self.size,):
            raise errors.InvalidArgumentError(
                f"the shape is {values.shape}, and must start with the team's size, {self.size}"
            )
        return values

    @property
    def rank(self) -> int:
        return self._ask(_native.team_rank)

    @property
    def size(self) -> int:
        return self._ask(_native.team_size)

    def translate(self, rank: int, to: "Team") -> int | None:
        """The rank in `to` of this team's `rank`, or None if it is no member."""
        attached()
        found = _native.team_translate(self._handle, integer(rank, "rank"), to._handle)
        return found if found >= 0 else None

    def split(self, color: int, key: int = 0) -> "Team":
        """Collective: ranks of one color form a team, ordered by key and then by rank."""
        chosen = integer(color, "color", 31, signed=False), integer(key, "key")
        return Team(self._collective(lambda team: _native.team_split(team, *chosen)))

    def shrink(self) -> "Team":
        """Collective on the ranks that are left: their new team. The caller leaves this one."""
        return Team(self._collective(_native.team_shrink))

    def destroy(self) -> None:
        """Leaves the team. To the other ranks it is as if this one had exited.

        It does not wait for an interrupted collective, and a second call does nothing.
        """
        if not self._destroyed:
            leave = keeping_attached(partial(_native.team_destroy, self._handle))
            self._turns.take_without_waiting(leave)
            self._destroyed = True

    def barrier(self) -> None:
        """A release, a wait for all ranks, and an acquire."""
        self._collective(_native.barrier)

    def broadcast(self, data: Any, root: int = 0, *, out: Any = None) -> Array:
        """The root's `data`. That of the others gives only the shape and dtype."""
        values = source(data)
        dst, src = _buffers(values, out, values.shape)
        rest = src.nbytes, integer(root, "root")
        self._collective(lambda team: _native.broadcast(team, address(dst), address(src), *rest))
        return dst

    def allgather(self, data: Any, *, out: Any = None) -> Array:
        """Row r of the result is rank r's `data`."""
        values = source(data)
        dst, src = _buffers(values, out, (self.size, *values.shape))
        each = src.nbytes
        self._collective(lambda team: _native.allgather(team, address(dst), address(src), each))
        return dst

    def alltoall(self, data: Any, *, out: Any = None) -> Array:
        """Row r of `data` goes to rank r, and row r of the result comes from it."""
        values = self._blocks(data)
        dst, src = _buffers(values, out, values.shape)
        each = src.nbytes // len(src)
        self._collective(lambda team: _native.alltoall(team, address(dst), address(src), each))
        return dst

    def alltoallv(self, parts: Sequence[Any]) -> list[Array]:
        """`parts[r]` goes to rank r, and item r comes from it. Only their lengths may differ."""
        arrays = [np.atleast_1d(source(part)) for part in parts]
        if len(arrays) != self.size:
            raise errors.InvalidArgumentError(f"{len(arrays)} parts are not one for each rank")
        dtype, row = arrays[0].dtype, arrays[0].shape[1:]
        for rank, part in enumerate(arrays):
            require_form(part, f"part {rank}", (len(part), *row), dtype)
        src = np.concatenate(arrays)
        sent = np.array([len(part) for part in arrays], np.uintp)
        row_bytes = np.uintp(np.empty(row, dtype).nbytes)

        def exchange(team: int) -> list[Array]:
            received = np.empty_like(sent)
            _native.alltoall(team, address(received), address(sent), sent.itemsize)
            dst = np.empty((int(received.sum()), *row), dtype)
            sizes = np.stack([received, sent]) * row_bytes
            offsets = sizes.cumsum(axis=1) - sizes
            into = address(dst), address(sizes[0]), address(offsets[0])
            _native.alltoallv(team, *into, address(src), address(sizes[1]), address(offsets[1]))
            return np.split(dst, received.cumsum()[:-1].tolist())

        return self._collective(exchange)

    def allreduce(self, data: Any, op: Op = "sum", *, out: Any = None) -> Array:
        """All ranks' `data`, combined element by element in the switch."""
        values = source(data)
        dst, src = _buffers(values, out, values.shape)
        rest = src.size, *_reduction(src, op)
        self._collective(lambda team: _native.allreduce(team, address(dst), address(src), *rest))
        return dst

    def reduce(self, data: Any, op: Op = "sum", root: int = 0, *, out: Any = None) -> Array | None:
        """The same for the root alone. The others get None."""
        values = source(data)
        dst, src = _buffers(values, out, values.shape)
        rest = src.size, *_reduction(src, op), integer(root, "root")
        self._collective(lambda team: _native.reduce(team, address(dst), address(src), *rest))
        return dst if self.rank == root else None

    def reduce_scatter(self, data: Any, op: Op = "sum", *, out: Any = None) -> Array:
        """Rank r gets all ranks' rows r, combined."""
        values = self._blocks(data)
        dst, src = _buffers(values, out, values.shape[1:])
        rest = dst.size, *_reduction(src, op)
        self._collective(
            lambda team: _native.reduce_scatter(team, address(dst), address(src), *rest)
        )
        return dst


world = Team(_WORLD)
"""All ranks of the job. A process that no launcher started is rank 0 of 1."""
