"""The process group: PyTorch's interface, in the names of its C++ and its Python callers."""

from datetime import timedelta
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from uma import _native, errors
from uma._buffers import integer
from uma.torch import _movements, _reductions
from uma.torch._messages import ANY_RANK
from uma.torch._reductions import in_turn
from uma.torch._session import Session
from uma.torch._tensors import require_dense
from uma.torch._work import Batch, Work, backend_error
from uma.torch._worker import Job


def _one(tensors: Any) -> Any:
    """PyTorch passes lists of one, left from when a rank could have several devices."""
    if isinstance(tensors, Tensor):
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"uma: this call takes one tensor for each rank, not {len(tensors)}")
    return tensors[0]


def _parts(lists: list[Any]) -> list[Tensor]:
    """The list in a list of one, which may itself be given. It is a copy, for a later job."""
    return list(lists if not lists or isinstance(lists[0], Tensor) else _one(lists))


# In place of its options, a method may be given just the operation or the root.
def _op(opts: Any) -> dist.ReduceOp:
    return dist.ReduceOp.SUM if opts is None else getattr(opts, "reduceOp", opts)


class ProcessGroup(dist.ProcessGroup):
    """What `init_process_group("uma")` and `new_group` make."""

    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._register_backend(torch.device("cpu"), self.BackendType.CUSTOM, None)
        self._store, self._name, self._description = store, "", ""
        self._seconds = timeout.total_seconds()
        self._batch: list[Work] | None = None
        try:
            self._session = Session(store, rank, size, timeout)
        except errors.Error as error:
            raise backend_error("making the process group", error) from error
        self._seat = self._session.seat

    def getBackendName(self) -> str:
        return "uma"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> dist.Store:
        return self._store

    def set_timeout(self, timeout: timedelta) -> None:
        self._seconds = timeout.total_seconds()

    def abort(self) -> None:
        self._session.abort("the process group was aborted")
        self.shutdown()

    def shutdown(self) -> None:
        self._session.close()

    def find_failure(self, peer: int) -> BaseException | str | None:
        """Why this rank or that one has left the group, if either has."""
        return self._session.worker.refusal or self._session.messages.find_absence(peer)

    def _submit(self, name: str, results: list[Tensor], job: Job, opts: Any) -> Work:
        own = opts.timeout.total_seconds() if hasattr(opts, "timeout") else 0
        work = Work(name, list(results), self._session.callbacks)
        self._session.worker.submit(work, job, own if own > 0 else self._seconds)
        # A callback may wait for its future, as PowerSGD's does, and holds the thread that would
        # complete that. The future of finished work needs no thread.
        if self._session.callbacks.is_caller():
            work.join()
        return self._started(work)

    def _member(self, role: str, rank: int) -> int:
        if not 0 <= rank < (size := self._seat.size):
            raise ValueError(f"uma: the {role} is {rank}, and the group has {size} ranks")
        return rank

    def _root(self, opts: Any) -> int:
        return self._member("root", 0 if opts is None else getattr(opts, "rootRank", opts))

    def barrier(self, opts: Any = None) -> Work:
        return self._submit("barrier", [], partial(_native.barrier, self._seat.team), opts)

    def broadcast(self, tensors: Any, opts: Any = None) -> Work:
        job = _movements.broadcast(self._seat, tensor := _one(tensors), self._root(opts))
        return self._submit("broadcast", [tensor], job, opts)

    def allreduce(self, tensors: Any, opts: Any = None) -> Work:
        job = _reductions.all_reduce(self._seat, tensor := _one(tensors), _op(opts))
        return self._submit("all_reduce", [tensor], job, opts)

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any = None) -> Work:
        jobs = [_reductions.all_reduce(self._seat, tensor, _op(opts)) for tensor in tensors]
        return self._submit("all_reduce", tensors, in_turn(jobs), opts)

    def reduce(self, tensors: Any, opts: Any = None, op: Any = None) -> Work:
        how = _op(op if isinstance(opts, int) else opts)
        job = _reductions.reduce(self._seat, tensor := _one(tensors), how, self._root(opts))
        return self._submit("reduce", [tensor], job, opts)

    def allgather(self, outputs: list[Any], inputs: Any, opts: Any = None) -> Work:
        job = _movements.all_gather(self._seat, _parts(outputs), _one(inputs))
        return self._submit("all_gather", _parts(outputs), job, opts)

    def allgather_coalesced(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        """Item r of the outputs has rank r's inputs."""
        columns = zip(zip(*outputs, strict=True), inputs, strict=True)
        jobs = [_movements.all_gather(self._seat, list(parts), own) for parts, own in columns]
        results = [tensor for row in outputs for tensor in row]
        return self._submit("all_gather", results, in_turn(jobs), opts)

    def all_gather_single(self, output: Tensor, own: Tensor, opts: Any = None) -> Work:
        return self.all_gather_single_coalesced([output], [own], opts)

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        pairs = zip(outputs, inputs, strict=True)
        jobs = [_movements.all_gather_single(self._seat, *pair) for pair in pairs]
        return self._submit("all_gather", outputs, in_turn(jobs), opts)

    def reduce_scatter(self, outputs: Any, inputs: list[Any], opts: Any = None) -> Work:
        output = _one(outputs)
        job = _reductions.reduce_scatter(self._seat, output, _parts(inputs), _op(opts))
        return self._submit("reduce_scatter", [output], job, opts)

    def reduce_scatter_single(self, output: Tensor, operand: Tensor, opts: Any = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [operand], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        pairs = zip(outputs, inputs, strict=True)
        jobs = [_reductions.reduce_scatter_single(self._seat, *pair, _op(opts)) for pair in pairs]
        return self._submit("reduce_scatter", outputs, in_turn(jobs), opts)

    def gather(self, outputs: list[Any], inputs: Any, opts: Any = None) -> Work:
        job = _movements.gather(self._seat, _parts(outputs), _one(inputs), self._root(opts))
        return self._submit("gather", _parts(outputs), job, opts)

    def scatter(self, outputs: Any, inputs: list[Any], opts: Any = None) -> Work:
        output = _one(outputs)
        job = _movements.scatter(self._seat, output, _parts(inputs), self._root(opts))
        return self._submit("scatter", [output], job, opts)

    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None) -> Work:
        job = _movements.all_to_all(self._seat, list(outputs), list(inputs))
        return self._submit("all_to_all", outputs, job, opts)

    def all_to_all_single(
        self, output: Tensor, own: Tensor, rows_in: list[int], rows_out: list[int], opts: Any = None
    ) -> Work:
        job = _movements.all_to_all_single(self._seat, output, own, rows_in, rows_out)
        return self._submit("all_to_all", [output], job, opts)

    # Their names before PyTorch 2.13.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    def _start_coalescing(self, device: object) -> None:
        self._batch = []

    def _end_coalescing(self, device: object) -> Batch:
        works, self._batch = self._batch or [], None
        return Batch(works)

    def _started(self, work: Work) -> Work:
        if self._batch is not None:
            self._batch.append(work)
        return work

    def _transfer(self, name: str, tensors: Any, peer: int, tag: int, is_send: bool) -> Work:
        require_dense([tensor := _one(tensors)])
        tag = integer(tag, "the tag", 64)
        session = self._session
        work = Work(name, [tensor], session.callbacks)
        why = f"{name} timed out after {self._seconds:g} s, which ended the process group"
        work.patience, work.give_up = self._seconds, partial(session.abort, why)
        session.messages.start(work, tensor, peer, tag, is_send)
        return self._started(work)

    def send(self, tensors: Any, rank: int, tag: int = 0) -> Work:
        peer = self._member("peer", rank)
        return self._transfer(f"the send to rank {peer}", tensors, peer, tag, True)

    def recv(self, tensors: Any, rank: int, tag: int = 0) -> Work:
        peer = self._member("peer", rank)
        return self._transfer(f"the recv from rank {peer}", tensors, peer, tag, False)

    def recv_anysource(self, tensors: Any, tag: int = 0) -> Work:
        return self._transfer("the recv from any rank", tensors, ANY_RANK, tag, False)
