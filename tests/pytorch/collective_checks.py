"""Every collective against PyTorch's own arithmetic. Each check runs on four ranks."""

import functools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from support import everyones, same, scattered
from torch.distributed import ReduceOp

import uma

INTEGERS = [getattr(torch, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
FP8 = [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz]
DTYPES = [torch.bool, *INTEGERS, *FLOATS, *FP8, torch.complex64, torch.complex128]
LAYOUTS = [torch.clone, scattered]


def operations(dtype):
    """Each with its meaning on exact numbers."""
    yield ReduceOp.SUM, lambda rows: rows.sum(0)
    if not dtype.is_complex:
        yield ReduceOp.PRODUCT, lambda rows: rows.prod(0)
        yield ReduceOp.MIN, lambda rows: rows.amin(0)
        yield ReduceOp.MAX, lambda rows: rows.amax(0)
    if dtype not in (torch.bool, torch.uint64):
        yield ReduceOp.AVG, lambda rows: rows.sum(0) / len(rows)
    if dtype.is_floating_point:
        yield dist._make_nccl_premul_sum(0.5), lambda rows: rows.sum(0) / 2
    elif not dtype.is_complex:
        yield ReduceOp.BAND, functools.partial(functools.reduce, torch.bitwise_and)
        yield ReduceOp.BOR, functools.partial(functools.reduce, torch.bitwise_or)
        yield ReduceOp.BXOR, functools.partial(functools.reduce, torch.bitwise_xor)


def check_every_reduction_of_every_dtype(rank, size):
    turn = 0
    for dtype in DTYPES:
        rows = everyones(size, 5, dtype=dtype)
        exact = rows if dtype.is_complex else rows.long()
        for op, meaning in operations(dtype):
            expected, lay_out = meaning(exact).to(dtype), LAYOUTS[(turn := turn + 1) % 2]
            dist.all_reduce(tensor := lay_out(rows[rank]), op)
            same(tensor, expected)
            dist.reduce(tensor := lay_out(rows[rank]), 1, op)
            same(tensor, expected if rank == 1 else rows[rank])
            dist.reduce_scatter_single(
                part := lay_out(rows[0, 0]), tensor := rows[rank].clone(), op
            )
            same(part, expected[rank])
            same(tensor, rows[rank])


def check_the_edges_of_arithmetic(rank, size):
    dist.all_reduce(large := torch.full((2,), 60_000.0, dtype=torch.float16), ReduceOp.AVG)
    assert large.tolist() == [60_000.0] * 2
    dist.all_reduce(wrapping := torch.tensor([100, -100], dtype=torch.int8))
    assert wrapping.tolist() == [400 - 512, 512 - 400]
    dist.all_reduce(negative := torch.tensor([rank - 2], dtype=torch.int16), ReduceOp.MIN)
    assert negative.item() == -2
    dist.all_reduce(long := torch.full((300_000,), rank + 1.0), ReduceOp.PRODUCT)
    assert (long == 24).all()
    dist.all_reduce(parameter := torch.ones(3, 2).T.requires_grad_(), ReduceOp.AVG)
    assert parameter.tolist() == [[1.0] * 3] * 2
    with torch.inference_mode():
        dist.all_reduce(inferred := torch.ones(3, 2).T)
    assert inferred.tolist() == [[4.0] * 3] * 2
    dist.all_reduce(torch.empty(0))
    dense = everyones(6, 2) * everyones(6, 1, dtype=torch.bool)
    dist.all_reduce(sparse := dense[rank].to_sparse(1))
    same(sparse.to_dense(), dense.sum(0))


def check_moving_every_dtype(rank, size):
    for turn, dtype in enumerate(DTYPES):
        rows, lay_out = everyones(size, 3, dtype=dtype), LAYOUTS[turn % 2]
        own = lay_out(rows[rank])

        def blank(lay_out=lay_out, rows=rows):
            return lay_out(torch.zeros_like(rows))

        dist.broadcast(tensor := lay_out(rows[rank]), 2)
        same(tensor, rows[2])
        dist.all_gather(list(gathered := blank()), own)
        same(gathered, rows)
        dist.all_gather_single(gathered := blank(), own)
        same(gathered, rows)
        dist.gather(own, list(gathered := blank()) if rank == 3 else None, 3)
        assert rank != 3 or gathered.tolist() == rows.tolist()
        dist.scatter(tensor := blank()[0], list(rows) if rank == 1 else None, 1)
        same(tensor, rows[rank])
        dist.all_to_all(list(tensor := blank()[0]), list(own))
        same(tensor, rows[:, rank])
        dist.all_to_all_single(own, own)
        same(own, rows[:, rank])


def check_uneven_and_overlapping_tensors(rank, size):
    parts = [torch.empty(peer, 2) for peer in range(size)]
    dist.all_gather(parts, torch.full((rank, 2), float(rank)))
    assert [part.tolist() for part in parts] == [[[peer] * 2] * peer for peer in range(size)]
    for lengths in (range(size), [3] * size):
        dist.reduce_scatter(own := torch.empty(lengths[rank]), [torch.ones(n) for n in lengths])
        assert own.tolist() == [size] * lengths[rank]
    rows = [rank * peer for peer in range(size)]
    received = torch.empty(sum(rows), 2)
    dist.all_to_all_single(received, torch.full_like(received, rank), rows, rows)
    assert received[:, 0].tolist() == [peer for peer in range(size) for _ in range(rows[peer])]
    numbers = everyones(size, 20_000)
    for block in (rank, 0):
        dist.reduce_scatter_single((whole := numbers[rank].clone())[block], whole)
        same(whole[block], numbers.sum(0)[rank])
        dist.all_gather_single(whole, whole[block])
        same(whole, numbers.sum(0))
    dist.group.WORLD.broadcast(conjugate := torch.tensor([rank * 1j]).conj(), 1).wait()
    assert conjugate.item() == -1j


def check_coalesced_functional_and_object_forms(rank, size):
    pair = [torch.ones(2), torch.ones(3)]
    with dist._coalescing_manager(device=torch.device("cpu")):
        for tensor in pair:
            dist.all_reduce(tensor)
    assert torch.cat(pair).tolist() == [size] * 5
    wholes = [torch.empty(size * len(tensor)) for tensor in pair]
    with dist._coalescing_manager():
        for whole, tensor in zip(wholes, pair, strict=True):
            dist.all_gather_single(whole, tensor + rank)
    with dist._coalescing_manager(async_ops=True) as batch:
        for whole, tensor in zip(wholes, pair, strict=True):
            dist.reduce_scatter_single(tensor, whole, ReduceOp.MAX)
    batch.wait()
    assert torch.cat(pair).tolist() == [size + rank] * 5
    rows = [[torch.empty(2), torch.empty(3)] for _ in range(size)]
    dist.group.WORLD.allgather_coalesced(rows, pair).wait()
    assert [torch.cat(row).tolist() for row in rows] == [[size + r] * 5 for r in range(size)]
    # These reach the group through C++. Their Python wrappers would import the whole compiler.
    functional, world = torch.ops._c10d_functional, dist.group.WORLD.group_name
    own, ones = torch.full((size,), float(rank)), [1] * size
    for result, expected in (
        (functional.all_reduce(own, "max", world), [size - 1] * size),
        (functional.all_gather_into_tensor(own[:1], size, world), list(range(size))),
        (functional.reduce_scatter_tensor(own, "sum", size, world), [6]),
        (functional.all_to_all_single(own, ones, ones, world), list(range(size))),
        (functional.broadcast(own, 2, world), [2] * size),
    ):
        assert functional.wait_tensor(result).tolist() == expected
    dist.all_gather_object(objects := [None] * size, "x" * rank)
    assert objects == ["x" * peer for peer in range(size)]
    dist.broadcast_object_list(objects := [{"from": rank}], 2)
    assert objects == [{"from": 2}]


def check_work_runs_in_order_and_behind_the_caller(rank, size):
    tensor = torch.ones(2)
    if rank != 0:
        dist.recv(torch.empty(0), 0)
    works = [dist.all_reduce(tensor, async_op=True) for _ in range(3)]
    future = works[-1].get_future().then(lambda done: done.value()[0] + 1)
    if rank == 0:
        with pytest.raises(dist.DistBackendError, match="timed out"):
            works[0].wait(timedelta(milliseconds=1))
        assert not works[0].is_completed() and not future.done()
        for peer in range(1, size):
            dist.send(torch.empty(0), peer)
    assert future.wait().tolist() == [size**3 + 1] * 2
    assert all(work.is_completed() and work.wait() for work in works)
    assert works[0].get_future().wait()[0] is tensor


def check_an_interrupted_collective_goes_on(rank, size):
    def interrupt(*_):
        raise KeyboardInterrupt

    if rank != 0:
        dist.recv(torch.empty(0), 0)
    work = dist.all_reduce(total := torch.ones(1), async_op=True)
    if rank == 0:
        signal.signal(signal.SIGALRM, interrupt)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            work.wait()
        for peer in range(1, size):
            dist.send(torch.empty(0), peer)
    assert work.wait() and total == size


def check_a_destroyed_group_leaves_nothing(rank, size):
    before, group = uma.usage(uma.device()).used, dist.new_group()
    work = dist.isend(torch.ones(1), rank ^ 2, group)
    dist.recv(torch.ones(1), rank ^ 2, group)
    assert work.wait() and uma.usage(uma.device()).used > before
    dist.destroy_process_group(group)
    deadline = time.monotonic() + 60
    while uma.usage(uma.device()).used > before:  # until the other rank has let go too
        assert time.monotonic() < deadline
        time.sleep(0.01)


def check_a_callback_may_wait_for_another_collective(rank, size):
    def again(done):
        return dist.all_reduce(done.value()[0], async_op=True).get_future().wait()[0]

    work = dist.all_reduce(torch.ones(100_000), async_op=True)
    assert work.get_future().then(again).wait()[0] == size**2


def check_many_callbacks_start_collectives_in_order(rank, size):
    def again(done):
        works[-1].wait()
        return dist.all_reduce(done.value()[0], async_op=True).get_future().wait()[0]

    # None of the works can end before all have their callbacks.
    gate = dist.new_group()
    held = rank == 0
    if not held:
        dist.barrier(gate)
    works = [dist.all_reduce(torch.tensor(n), async_op=True) for n in range(150 if held else 0)]
    futures = [work.get_future().then(again) for work in works]
    if held:
        dist.barrier(gate)
        assert [future.wait() for future in futures] == [n * size**2 for n in range(150)]
    else:
        tensors = [torch.tensor(n) for n in range(150)]
        for tensor in tensors * 2:
            dist.all_reduce(tensor)
    dist.destroy_process_group(gate)


def check_a_list_may_change_after_the_call(rank, size):
    if rank != 0:
        dist.recv(torch.empty(0), 0)
    dist.barrier(async_op=True)  # so rank 0's next job has to wait
    work = dist.reduce_scatter(
        own := torch.empty(1), parts := [torch.ones(1)] * size, async_op=True
    )
    parts.clear()
    for peer in range(1, size) if rank == 0 else ():
        dist.send(torch.empty(0), peer)
    assert work.wait() and own == size


def check_a_failure_at_one_rank_never_mixes_two_collectives(rank, size):
    group = dist.new_group()
    # The copy that rank 1 needs fits no address space.
    first = torch.ones(1).expand(1 << 58) if rank == 1 else torch.ones(1)
    works = [dist.all_reduce(each, group=group, async_op=True) for each in (first, torch.ones(1))]
    for work in works:
        with pytest.raises(dist.DistBackendError):
            work.wait()
    dist.barrier()
    dist.destroy_process_group(group)


def check_a_group_may_be_aborted_and_destroyed_at_once(rank, size):
    group = dist.new_group()
    if rank == 0:
        work = dist.barrier(group, async_op=True)
        with ThreadPoolExecutor() as threads:
            aborted = threads.submit(group.abort)
            with pytest.raises(dist.DistBackendError, match="was aborted"):
                work.wait()
            group.shutdown()
            aborted.result()
    dist.barrier()
    dist.destroy_process_group(group)
    with pytest.raises(dist.DistBackendError, match="the process group was"):
        group.barrier().wait()


def check_subgroups(rank, size):
    before = threading.active_count()
    odd, lone = dist.new_group([3, 1]), dist.new_group([2])
    if rank % 2:
        dist.all_reduce(total := torch.tensor(rank), group=odd)
        dist.broadcast(last := torch.tensor(rank), 3, group=odd)
        assert (total, last, dist.get_backend(odd)) == (4, 3, "uma")
        if rank == 1:
            dist.send(torch.tensor(7), 3, odd)
        else:
            assert dist.recv(total, group=odd) == 1 and total == 7
    if rank == 2:
        dist.all_reduce(total := torch.ones(1), group=lone)
        dist.all_to_all_single(copy := torch.empty(1), total, group=lone)
        assert copy == 1
    dist.barrier()
    dist.destroy_process_group(odd)
    dist.destroy_process_group(lone)
    assert threading.active_count() == before
    mesh = dist.init_device_mesh("cpu", (2, 2))
    dist.all_reduce(total := torch.tensor(rank), group=mesh.get_group(0))
    assert total == [2, 4][rank % 2]


def check_mistakes_leave_the_group_usable(rank, size):
    one = torch.ones(1)
    for text, call in {
        "BAND is not defined for torch.float32": lambda: dist.all_reduce(one, ReduceOp.BAND),
        "on meta": lambda: dist.all_reduce(one.to("meta")),
        "must have 4 of torch.float32": lambda: dist.all_gather_single(torch.empty(3), one),
        "the list has 1 tensors": lambda: dist.all_gather([one], one),
        "1 rows are not": lambda: dist.all_to_all_single(one, one),
        "the root is 7": lambda: dist.broadcast(one, group_src=7),
        "the peer is 4": lambda: dist.group.WORLD.send([one], size, 0),
    }.items():
        with pytest.raises(ValueError, match=text):
            call()
    with pytest.raises(dist.DistBackendError) as caught:
        dist.all_reduce(torch.ones(1 + rank))
    assert isinstance(caught.value.__cause__, uma.errors.MismatchError)
    dist.all_reduce(one)
    assert one == size


def check_an_overdue_operation_ends_its_group_at_every_rank(rank, size):
    for stall in (
        lambda group: dist.all_reduce(torch.ones(1), group=group, async_op=True)
        .get_future()
        .wait(),
        lambda group: dist.recv(torch.ones(1), 1, group),
    ):
        group = dist.new_group()
        dist.barrier(group)
        if rank == 0:
            group.set_timeout(timedelta(milliseconds=50))
            with pytest.raises(RuntimeError, match=r"timed out after 0\.05 s"):
                stall(group)
        dist.barrier()
        with pytest.raises(dist.DistBackendError):
            dist.all_reduce(torch.ones(2), group=group)
        with pytest.raises(dist.DistBackendError):
            dist.irecv(torch.ones(1), 0, group).wait()
        dist.destroy_process_group(group)
