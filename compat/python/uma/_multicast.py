"""Multicast arrays: one array that stands for a copy on the GPU of each rank of a team."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from uma import _native, errors
from uma._arrays import Mode, Shape, _Layout, alloc_all
from uma._attachment import Attachment, attached
from uma._buffers import Array, Tensor, address, copy_pair, require_array, require_form, target
from uma._teams import Op, Team, _reduction, world

_HANDLE_BYTES = 64
_SENTENCE_BYTES = 512


class _Object:
    """A reference to a multicast object, and to all its copies, which binding does not keep."""

    def __init__(self, attachment: Attachment, copies: list[Array]) -> None:
        self._attachment = attachment
        self._copies = copies
        self.number: int | None = None
        self.__array_interface__: dict[str, Any] = {}

    # The defaults outlive this module's globals.
    def __del__(
        self,
        release: Callable[[int], None] = _native.multicast_release,
        failure: type[Exception] = errors.Error,
    ) -> None:
        try:
            if self.number is not None and self._attachment.session.is_ours():
                release(self.number)
        except failure:
            return  # the object went with the fabric


def _together(team: Team, step: Callable[[], None]) -> None:
    """Takes the step at every rank, and fails at all if it does at one."""
    outcome = np.zeros((), [("status", "i4"), ("sentence", f"S{_SENTENCE_BYTES}")])
    try:
        step()
    except errors.Error as error:
        outcome[()] = error.status, str(error).encode()
    for status, sentence in team.allgather(outcome).tolist():
        if status != 0:
            raise errors._from_status(status, sentence)


def alloc_multicast(
    shape: Shape, dtype: DTypeLike = float, *, team: Team = world, mode: Mode = "direct"
) -> tuple[Array, Array]:
    """Collective, for ranks on different GPUs: this rank's copy, and the array for all copies.

    A store to the second goes to every copy, and a load reads this rank's.
    """
    layout = _Layout(shape, dtype, mode, False)
    copies = alloc_all(shape, dtype, team=team, mode=mode)
    own, reference = copies[team.rank], _Object(attached(), copies)
    key = np.zeros(_HANDLE_BYTES, np.uint8)

    def create() -> None:
        if team.rank == 0:
            reference.number = _native.multicast_create(team.size, layout.size)
            _native.multicast_export(reference.number, address(key))

    def join() -> None:
        if reference.number is None:
            reference.number = _native.multicast_import(address(key))
        _native.multicast_add_device(reference.number, _native.device())

    def bind() -> None:
        assert reference.number is not None
        _native.multicast_bind(reference.number, 0, address(own), layout.size)
        reference.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (layout.size,),
            "data": (_native.multicast_map(reference.number), False),
        }

    _together(team, create)
    team.broadcast(key, out=key)
    _together(team, join)
    _together(team, bind)
    return own, np.ndarray(layout.shape, layout.dtype, np.asarray(reference))


def multimem_store(multicast: Tensor, data: Any) -> None:
    """A release, then a store to every copy of a multicast array or of a slice of one."""
    attached()
    to, values = copy_pair(multicast, data)
    _native.multimem_store(address(to), address(values), to.nbytes)


def multimem_reduce(multicast: Tensor, data: Any, op: Op = "sum") -> None:
    """A release, then combines `data` into every copy, atomically element by element."""
    attached()
    to, values = copy_pair(multicast, data)
    _native.multimem_reduce(address(to), address(values), to.size, *_reduction(to, op))


def multimem_load_reduce(multicast: Tensor, op: Op = "sum", *, out: Any = None) -> Array:
    """A release, then all copies, combined in the switch."""
    attached()
    copies = require_array(multicast)
    if not copies.flags.c_contiguous:
        raise errors.InvalidArgumentError("the multicast array is not contiguous")
    result = np.empty(copies.shape, copies.dtype) if out is None else target(out, "out")
    require_form(result, "out", copies.shape, copies.dtype)
    how = _reduction(copies, op)
    _native.multimem_load_reduce(address(result), address(copies), copies.size, *how)
    return result
