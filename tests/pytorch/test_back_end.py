"""The back end on ranks that no torchrun started, and its benchmark."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from importlib import import_module

import pytest

import uma

LIMIT = 300
CHECKS = ["collective_checks", "message_checks", "memory_checks"]


def join(store, rank, size):
    import torch.distributed as dist

    import uma.torch  # noqa: F401

    dist.init_process_group("uma", init_method=f"file://{store}", rank=rank, world_size=size)
    return dist


def run_checks(dist, rank, size):
    count = 0
    for module in map(import_module, CHECKS):
        for name, check in vars(module).items():
            if name.startswith("check_"):
                print(name) if rank == 0 else None
                check(rank, size)
                dist.barrier()
                count += 1
    return count


def cross_the_switch(dist, rank, size):
    import torch

    tensor, far = torch.ones(1 << 20), (rank + 2) % size

    def exchange():
        work = dist.isend(tensor, far)
        dist.recv(tensor.clone(), far)
        work.wait()

    for call in (
        lambda: dist.all_reduce(tensor),
        lambda: dist.all_gather_single(tensor.repeat(size), tensor),
        lambda: dist.all_to_all_single(tensor.clone(), tensor),
        exchange,
    ):
        before = uma.counters()
        dist.barrier()
        call()
        dist.barrier()
        moved = uma.counters() - before
        assert min(moved.bytes_sent, moved.bytes_received) >= tensor.nbytes


def lose_a_node(dist, rank, node):
    """Ranks 0 and 1 have every kind of operation under way with the others, who never answer."""
    import torch

    shared = uma.torch.rendezvous(uma.torch.empty(1))
    if rank >= 2:
        unanswered = dist.irecv(torch.ones(1), 0, tag=1)
        with contextlib.suppress(uma.Error):  # rank 0 may leave it first, and kill this node
            uma.world.barrier()
        for call in (unanswered.wait, dist.barrier):
            with pytest.raises(dist.DistBackendError):
                call()
        dist.destroy_process_group()
        return
    one = torch.ones(1)
    works = [dist.all_reduce(one, async_op=True), dist.isend(one, 2), dist.irecv(one.clone())]
    future = works[0].get_future()
    uma.world.barrier()
    if rank == 0:
        os.kill(node, signal.SIGKILL)
    for call in (*(work.wait for work in works), dist.barrier, lambda: shared.wait_signal(3)):
        with pytest.raises(dist.DistBackendError) as caught:
            call()
        assert isinstance(caught.value.__cause__, uma.errors.NodeLostError)
    with pytest.raises(RuntimeError, match="all_reduce failed"):
        future.wait()
    dist.destroy_process_group()


@pytest.mark.uma_fabric(nodes=2, gpus_per_node=2, medium="tcp")
def test_four_ranks_pass_every_check_and_then_lose_a_node(uma_fabric, tmp_path):
    def run():
        rank, size = uma.world.rank, uma.world.size
        dist = join(tmp_path / "store", rank, size)
        count = run_checks(dist, rank, size)
        cross_the_switch(dist, rank, size)
        lose_a_node(dist, rank, node)
        return count

    node = uma_fabric.status()["nodes"][1]["pid"]
    results = uma_fabric.spawn(run, timeout=LIMIT, keep_going=True)
    for rank, result in enumerate(results):
        # A rank on the dead node cannot detach well.
        if isinstance(result, BaseException) and (rank < 2 or not isinstance(result, uma.Error)):
            raise result
    assert results[0] == results[1] > 15
    assert uma_fabric.status()["switches"][0]["bytes_forwarded"] > 16 << 20


UNLAUNCHED = """
import os, sys, uma
assert "torch" not in sys.modules
import torch, torch.distributed as dist, uma.torch
child = os.fork()
rank = int(child == 0)
store = dist.FileStore(sys.argv[1], 2)
for _ in range(2):  # the second time, the store has old keys
    dist.init_process_group("uma", store=store, rank=rank, world_size=2)
    dist.all_gather_object(gpus := [None, None], uma.device())
    assert gpus == [0, 1] and uma.world.size == 2, gpus
    dist.destroy_process_group()
dist.init_process_group("uma", store=store, rank=rank, world_size=2)
work = dist.all_reduce(total := torch.ones(1 << 18), async_op=True)
if rank == 0:  # the other exits, which finishes its part first
    assert work.wait() and (total == 2).all()
    assert os.waitpid(child, 0)[1] == 0
"""


def test_ranks_with_no_launcher_get_their_own_gpus(uma_fabric, tmp_path):
    command = [sys.executable, "-c", UNLAUNCHED, tmp_path / "store"]
    subprocess.run(command, env=uma_fabric.environment, check=True, timeout=LIMIT)


def test_the_benchmark_compares_with_gloo():
    command = "uma bench torch --nodes 2 --medium tcp --sizes 8,64KiB --rounds 1 --time 1ms --json"
    report = json.loads(subprocess.check_output(command.split(), timeout=LIMIT))
    assert report["skipped"] == []
    assert [row["size"] for row in report["torch"]] == [8, 65536]
    assert all(row["time_us"] > 0 and row["gloo_us"] > 0 for row in report["torch"])
    assert [target["what"] for target in report["targets"]] == ["torch all_reduce / gloo's, 8 B"]
