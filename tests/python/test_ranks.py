"""Spawning ranks, and what they do together."""

import atexit
import linecache
import os
import sys
import threading

import numpy as np
import pytest

import uma
from uma import errors, world

LIMIT = 120


def check_collectives(team):
    rank, size = team.rank, team.size
    for seed, (dtype, length) in enumerate([("i4", 0), ("u8", 1), ("f2", 7), ("f8", 30_000)]):
        everyone = np.random.default_rng(seed).integers(0, 9, (size, size, length)).astype(dtype)
        own = uma.array(everyone[rank], device=(uma.device() + 1) % len(uma.devices()))
        same = np.testing.assert_array_equal
        same(team.allgather(own.T), everyone.transpose(0, 2, 1))
        same(team.broadcast(own, root=1), everyone[1])
        same(team.alltoall(own), everyone[:, rank])
        same(team.allreduce(own, "max"), everyone.max(axis=0))
        same(team.reduce_scatter(own), everyone.sum(axis=0)[rank])
        same(team.reduce(own, "min", root=1), everyone.min(axis=0) if rank == 1 else None)
        assert team.allreduce(own, out=own) is own
        same(own, everyone.sum(axis=0))
    received = team.alltoallv([np.full((rank * to, 2), rank) for to in range(size)])
    assert [part.tolist() for part in received] == [[[r, r]] * (r * rank) for r in range(size)]


@pytest.mark.uma_fabric(nodes=2, gpus_per_node=2, medium="tcp")
def test_collectives_match_numpy(uma_fabric):
    def run():
        check_collectives(world)
        with pytest.raises(errors.MismatchError):
            world.allreduce(np.zeros(1 + world.rank))
        with world.split(world.rank % 2, -world.rank) as team:
            check_collectives(team)
            parts = uma.alloc_all(1, int, team=team, private=True)
            parts[1 - team.rank][0] = world.rank
            team.barrier()
            found = team.rank, team.translate(0, world), parts[team.rank][0]
        with pytest.raises(errors.InvalidArgumentError, match="team"):
            team.barrier()
        return found

    assert uma_fabric.spawn(run, timeout=LIMIT) == [(1, 2, 2), (1, 3, 3), (0, 2, 0), (0, 3, 1)]
    assert all(node["allocations"] == 0 for node in uma_fabric.status()["nodes"])


def test_managed_arrays_need_no_fences(uma_fabric):
    def run():
        shared = uma.alloc_all(100_000, int, mode="managed")[0]
        shared[world.rank * 50_000 :][:50_000] = world.rank + 1
        return world.allreduce(0) + shared.sum()

    assert uma_fabric.spawn(run, timeout=LIMIT) == [150_000, 150_000]


def test_arrays_outlive_their_rank(uma_fabric):
    def run():
        parts = uma.alloc_all(3)
        parts[world.rank][:] = 7
        world.barrier()
        if world.rank == 1:
            os._exit(3)
        with pytest.raises(errors.RankLostError):
            world.barrier()
        return world.shrink().size, parts[1]

    (size, part), death = uma_fabric.spawn(run, keep_going=True, timeout=LIMIT)
    assert (size, part.tolist()) == (1, [7, 7, 7])
    assert isinstance(death, errors.RankLostError)
    assert "rank 1" in str(death)


def test_ranks_share_the_callers_array_and_print_here(uma_fabric, capsys):
    counter = uma.alloc(1, int)

    def run(handle):
        print(f"héllo from {world.rank}")
        return uma.fetch_add(uma.import_(handle), 0, 1)

    assert sorted(uma_fabric.spawn(run, uma.export(counter), timeout=LIMIT)) == [0, 1]
    assert counter[0] == 2
    assert sorted(capsys.readouterr().out.splitlines()) == ["héllo from 0", "héllo from 1"]


def test_waits_release_the_gil(uma_fabric):
    def run():
        flags = uma.alloc_all(2, int)[0]
        if world.rank == 1:
            uma.wait(flags, 0, "==", 1)
            return world.barrier()
        # If the barrier held the GIL, this would never let rank 1 join it.
        threading.Timer(0.1, uma.store_release, (flags, 0, 1)).start()
        return world.barrier()

    assert uma_fabric.spawn(run, timeout=LIMIT) == [None, None]


def test_the_first_exception_is_raised_and_not_its_effects(uma_fabric):
    def run():
        assert [world.rank] == [0]
        world.barrier()

    with pytest.raises(AssertionError, match=r"assert \[1\] == \[0\]") as caught:
        uma_fabric.spawn(run, timeout=LIMIT)
    assert caught.value.__notes__ == ["Raised on rank 1 of 2."]
    assert "assert [world.rank] == [0]" in str(caught.value.__cause__)


def test_a_notebooks_function_shows_its_lines_and_raises_its_own_class(uma_fabric, monkeypatch):
    lines = ["class Odd(Exception): pass\n", "def run(text): raise Odd(text)\n"]
    monkeypatch.setitem(linecache.cache, "<cell 1>", (0, None, lines, "<cell 1>"))
    exec(compile("".join(lines), "<cell 1>", "exec"), cell := {"__name__": "__main__"})
    with pytest.raises(cell["Odd"], match="argument") as caught:
        uma_fabric.spawn(cell["run"], "argument", ranks=1, timeout=LIMIT)
    assert lines[1] in str(caught.value.__cause__)


def test_what_cannot_be_pickled_is_explained(uma_fabric):
    def run():
        if world.rank == 0:
            raise KeyError("with a lock", threading.Lock())
        return threading.Lock()

    raised, returned = uma_fabric.spawn(run, keep_going=True, timeout=LIMIT)
    assert "KeyError: ('with a lock'" in str(raised)
    assert "cannot pickle" in str(returned)
    with pytest.raises(TypeError, match="spawn copies"):
        uma_fabric.spawn(print, threading.Lock())


def test_a_failed_access_is_explained(uma_fabric):
    def overrun():
        remote = uma.alloc(512, device=0, mode="direct")
        if world.rank == 1:
            return np.lib.stride_tricks.as_strided(remote, (600,))[599]
        world.barrier()

    with pytest.raises(errors.RankLostError, match="rank 1 ended") as caught:
        uma_fabric.spawn(overrun, timeout=LIMIT)
    assert "uma: rank 1 (device 1): cannot" in str(caught.value)
    assert "in overrun" in str(caught.value)


def test_a_rank_that_raises_does_not_wait_for_its_threads(uma_fabric, capsys):
    def run():
        threading.Thread(target=threading.Event().wait).start()
        raise KeyError("with a thread")

    with pytest.raises(KeyError):
        uma_fabric.spawn(run, ranks=1, timeout=LIMIT)
    assert "deadline" not in capsys.readouterr().err


def test_a_ranks_exit_does_not_end_the_caller(uma_fabric):
    with pytest.raises(errors.RankLostError, match=r"sys\.exit\(0\)"):
        uma_fabric.spawn(sys.exit, 0, ranks=1, timeout=LIMIT)


def test_a_failure_after_the_results_is_raised(uma_fabric):
    def run():
        atexit.register(os._exit, 2)

    with pytest.raises(uma.Error, match="all ranks returned, but the job's status is 2"):
        uma_fabric.spawn(run, ranks=1, timeout=LIMIT)


def test_a_refused_option_is_no_ranks_death(uma_fabric):
    for option, text in [({"timeout": 0}, "--deadline"), ({"colour": 1}, "--colour")]:
        with pytest.raises(errors.InvalidArgumentError, match=text):
            uma_fabric.spawn(print, keep_going=True, **option)


def test_a_timeout_ends_the_ranks(uma_fabric):
    with pytest.raises(TimeoutError, match="deadline of 0.5 s"):
        uma_fabric.spawn(lambda: threading.Event().wait(), ranks=1, timeout=0.5)


@pytest.mark.uma_fabric(isolate_gpus=True)
def test_ranks_can_be_checked(uma_fabric):
    def run(ordered):
        shared = uma.alloc_all(1, int)[0]
        if world.rank == 1:
            uma.put(shared, [5])
        if ordered:
            world.barrier()
        return uma.load_acquire(shared, 0) if ordered else uma.put(shared, [6])

    assert uma_fabric.spawn(run, True, check=True, shake=1, timeout=LIMIT) == [5, 5]
    with pytest.raises(uma.Error, match=r"(?s)all ranks returned.*race"):
        uma_fabric.spawn(run, False, check=True, timeout=LIMIT)


def test_arrays_are_shared_under_strict_addresses(uma_fabric):
    def run(handle):
        parts = uma.alloc_all(3, int)
        parts[1 - world.rank][:] = uma.import_(handle) + world.rank
        world.barrier()
        return parts[world.rank].tolist(), uma.locate(parts[0]).private

    values = uma.array(range(5), device=1)
    found = uma_fabric.spawn(run, uma.export(values[2:]), strict=True, timeout=LIMIT)
    assert found == [([3, 4, 5], True), ([2, 3, 4], True)]
