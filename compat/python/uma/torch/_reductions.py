"""Reductions of every dtype by every operation, in the switch wherever it has the operation."""

from collections.abc import Callable
from typing import TypeAlias

import torch
import torch.distributed as dist

from uma import _native
from uma._teams import _OPS, _TYPES
from uma.torch import _movements
from uma.torch._meeting import Seat
from uma.torch._tensors import fill, overlap, plain, require_dense, require_like
from uma.torch._worker import Job

_Op: TypeAlias = dist.ReduceOp.RedOpType
_SWITCH_TYPES = {getattr(torch, name): number for name, number in _TYPES.items()}
_SWITCH_OPS = {
    _Op.SUM: _OPS["sum"],
    _Op.AVG: _OPS["sum"],
    _Op.PREMUL_SUM: _OPS["sum"],
    _Op.MIN: _OPS["min"],
    _Op.MAX: _OPS["max"],
    _Op.BAND: _OPS["and"],
    _Op.BOR: _OPS["or"],
    _Op.BXOR: _OPS["xor"],
}
# Each rank gets all operands of a product, this many elements of each at a time.
_PRODUCT_ELEMENTS = 1 << 18


def _carrier(dtype: torch.dtype, kind: _Op) -> torch.dtype:
    """The dtype in which the operands travel."""
    if dtype.is_complex:
        return torch.complex128 if dtype == torch.complex128 else torch.complex64
    computes_here = kind in (_Op.AVG, _Op.PREMUL_SUM, _Op.PRODUCT)
    if dtype.is_floating_point:
        # PyTorch has no arithmetic in fp8, and a sum may overflow float16 where its mean does not.
        is_narrow = dtype.itemsize == 1 or dtype == torch.float16
        return (
            torch.float32 if dtype not in _SWITCH_TYPES or (is_narrow and computes_here) else dtype
        )
    if computes_here and not dtype.is_signed and dtype.itemsize >= 4:
        return torch.int64  # nor in unsigned words
    return dtype if dtype in _SWITCH_TYPES else torch.int32


def _is_defined(dtype: torch.dtype, kind: _Op) -> bool:
    if kind in (_Op.BAND, _Op.BOR, _Op.BXOR):
        return not dtype.is_floating_point and not dtype.is_complex
    if kind in (_Op.MIN, _Op.MAX):
        return not dtype.is_complex
    if kind == _Op.PREMUL_SUM:
        return bool(dtype.is_floating_point or dtype.is_complex)
    if kind == _Op.AVG:
        return dtype not in (torch.bool, torch.uint64)
    return kind in (_Op.SUM, _Op.PRODUCT)


class _Method:
    """How one dtype is reduced by one kind of operation."""

    def __init__(self, dtype: torch.dtype, kind: _Op) -> None:
        if not _is_defined(dtype, kind):
            raise ValueError(f"uma: ReduceOp.{kind.name} is not defined for {dtype}")
        self.carrier = _carrier(dtype, kind)
        self.lanes = 2 if dtype.is_complex else 1
        self.switch_type = _SWITCH_TYPES[self.carrier.to_real()]
        self.switch_op = _SWITCH_OPS.get(kind)
        self.scales = kind == _Op.PREMUL_SUM
        self.averages = kind == _Op.AVG


_methods: dict[tuple[torch.dtype, _Op], _Method] = {}


def _multiply(seat: Seat, values: torch.Tensor) -> torch.Tensor:
    products = []
    for piece in values.detach().reshape(-1).split(_PRODUCT_ELEMENTS):
        operands = piece.new_empty((seat.size, len(piece)))
        _native.allgather(seat.team, operands.data_ptr(), piece.data_ptr(), piece.nbytes)
        products.append(operands.prod(0, dtype=values.dtype))
    return torch.cat(products)


def _reduction(
    seat: Seat,
    output: torch.Tensor | None,
    operand: torch.Tensor,
    op: dist.ReduceOp,
    call: Callable[..., None],
    *root: int,
) -> Job:
    """`call` is libuma's. A reduce-scatter's `output` is shorter, and a reduce has one root."""
    key = operand.dtype, getattr(op, "op", op)
    method = _methods.get(key) or _methods.setdefault(key, _Method(*key))
    factor = op.__getstate__()[1] if method.scales else None
    count = (operand if output is None else output).numel()

    def run() -> None:
        values = plain(operand)
        if values.dtype is not method.carrier:
            values = values.detach().to(method.carrier)
        if factor is not None:
            values = (values.detach() * factor).to(method.carrier)
        if method.switch_op is None:
            result = _multiply(seat, values)
            if count < len(result):
                result = result[seat.rank * count :][:count]
        else:
            result = values if output is None or output is operand else _room(output, values)
            how = count * method.lanes, method.switch_type, method.switch_op
            call(seat.team, result.data_ptr(), values.data_ptr(), *how, *root)
        if output is not None:
            if method.averages:
                _divide(result, seat.size)
            fill(output, result)

    return run


def _room(output: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Where the reduction of `values` can go on its way to `output`."""
    if output.dtype is values.dtype and plain(output) is output and not overlap(output, values):
        return output
    return values.new_empty(output.shape)


def _divide(sums: torch.Tensor, ranks: int) -> None:
    is_exact = sums.dtype.is_floating_point or sums.dtype.is_complex
    with torch.inference_mode():
        sums.data.div_(ranks, rounding_mode=None if is_exact else "trunc")


def _sum_sparse(seat: Seat, tensor: torch.Tensor, op: dist.ReduceOp) -> Job:
    if getattr(op, "op", op) != _Op.SUM or not tensor.is_cpu:
        raise ValueError("uma: a sparse tensor must be on the CPU, and can only be summed")

    def run() -> None:
        own = tensor.detach().coalesce()
        lengths = torch.empty(seat.size, dtype=torch.int64)
        _movements.all_gather_single(seat, lengths, torch.tensor(len(own.values())))()
        gathered = []
        for rows in (own.indices().T, own.values()):
            parts = [rows.new_empty((length, *rows.shape[1:])) for length in lengths.tolist()]
            _movements.all_to_all(seat, parts, [rows] * seat.size)()
            gathered.append(torch.cat(parts))
        total = torch.sparse_coo_tensor(
            gathered[0].T, gathered[1], own.shape, check_invariants=True
        )
        with torch.no_grad():
            tensor.copy_(total.coalesce())

    return run


def all_reduce(seat: Seat, tensor: torch.Tensor, op: dist.ReduceOp) -> Job:
    if tensor.is_sparse:
        return _sum_sparse(seat, tensor, op)
    require_dense((tensor,))
    return _reduction(seat, tensor, tensor, op, _native.allreduce)


def reduce(seat: Seat, tensor: torch.Tensor, op: dist.ReduceOp, root: int) -> Job:
    require_dense((tensor,))
    return _reduction(seat, tensor if seat.rank == root else None, tensor, op, _native.reduce, root)


def reduce_scatter_single(
    seat: Seat, output: torch.Tensor, operand: torch.Tensor, op: dist.ReduceOp
) -> Job:
    require_dense((output, operand))
    require_like(operand, "the input", output.dtype, seat.size * output.numel())
    return _reduction(seat, output, operand, op, _native.reduce_scatter)


def reduce_scatter(
    seat: Seat, output: torch.Tensor, parts: list[torch.Tensor], op: dist.ReduceOp
) -> Job:
    """The parts may differ in size."""
    _movements.require_parts(seat, parts, output)
    if any(part.numel() != output.numel() for part in parts):
        return in_turn(
            [
                _reduction(
                    seat, output if root == seat.rank else None, part, op, _native.reduce, root
                )
                for root, part in enumerate(parts)
            ]
        )
    joined = output.new_empty((seat.size, output.numel()))
    scatter = _reduction(seat, output, joined, op, _native.reduce_scatter)

    def run() -> None:
        for row, part in zip(joined, parts, strict=True):
            fill(row, part)
        scatter()

    return run


def in_turn(jobs: list[Job]) -> Job:
    def run() -> None:
        for job in jobs:
            job()

    return jobs[0] if len(jobs) == 1 else run
