"""Narrow floats, other libraries' tensors, multicast and streams."""

import gc
import threading
import weakref

import numpy as np
import pytest

import uma
from uma import errors, world

LIMIT = 120
REMOTE = 1
NARROW = [uma.bfloat16, uma.float8_e4m3fn, uma.float8_e5m2]


class Tensor:
    """Another framework's, which offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


class OldTensor:
    """The same from before DLPack 1.0."""

    def __init__(self, array):
        self.__dlpack__ = lambda: array.__dlpack__()


@pytest.mark.parametrize("wrap", [Tensor, OldTensor])
def test_every_call_takes_a_dlpack_tensor(uma_fabric, wrap):
    words = uma.alloc((2, 6), "u8", device=REMOTE, mode="managed")
    odd = wrap(words[:, 1::2])
    uma.copy(wrap(words[0]), wrap(np.arange(6, dtype="u8")))
    assert (uma.fetch_add(odd, (0, 1), 4), uma.compare_swap(odd, (0, 1), 7, 8)) == (3, 7)
    uma.put_signal(wrap(words[1, :1]), [9], odd, (1, 2), 1)
    assert (uma.wait(odd, (1, 2), "==", 1), uma.load_acquire(odd, (0, 1))) == (1, 8)
    uma.prefetch(odd, REMOTE)
    uma.set_name(odd, "words")
    assert uma.residence(odd).device == REMOTE and uma.locate(odd).mode == "managed"
    assert uma.import_(uma.export(odd)).tolist() == [[1, 8, 5], [0, 0, 1]]
    assert uma.array(odd, "f4").tolist() == [[1, 8, 5], [0, 0, 1]]
    assert world.allgather(wrap(np.empty((0, 2), bool))).shape == (1, 0, 2)


def test_a_tensor_stays_read_only_and_is_not_leaked(uma_fabric):
    values = np.arange(3)
    values.flags.writeable = False
    with pytest.raises(errors.AccessDeniedError):
        uma.copy(Tensor(values), [4, 5, 6])
    assert world.allreduce(Tensor(values)).tolist() == [0, 1, 2]
    gone = weakref.ref(values)
    del values
    assert gone() is None
    with pytest.raises(errors.InvalidArgumentError, match="cannot be used as an array"):
        uma.locate(Tensor(np.zeros(1, "M8[s]")))


def check_multicast(dtype):
    rank, size = world.rank, world.size
    own, everywhere = uma.alloc_multicast((size, 4), dtype)
    uma.multimem_store(everywhere[rank], [rank] * 4)
    world.barrier()
    assert own.tolist() == [[peer] * 4 for peer in range(size)]
    world.barrier()
    uma.multimem_reduce(everywhere[0], [1] * 4)
    everywhere[1, rank] = 2
    world.barrier()
    assert everywhere[:2].tolist() == [[size] * 4, [2] * 4]
    own[3] = rank
    world.barrier()
    assert uma.multimem_load_reduce(everywhere[3]).tolist() == [6] * 4
    assert uma.multimem_load_reduce(everywhere[3], "max", out=np.empty(4, dtype))[0] == 3
    world.barrier()
    return everywhere


@pytest.mark.uma_fabric(nodes=2, gpus_per_node=2, set={"multicast_groups": 2})
def test_narrow_floats_and_multicast_go_through_the_switch(uma_fabric):
    def run():
        for dtype in NARROW:
            total = world.allreduce(uma.array([world.rank, 0.5], dtype))
            assert (total.dtype, total.tolist()) == (dtype, [6, 2])
        kept = [check_multicast(dtype) for dtype in (np.int32, uma.bfloat16)]
        with pytest.raises(errors.LimitError):
            uma.alloc_multicast(1)
        # The others' copies outlast their arrays.
        survivor = kept.pop() if world.rank == 0 else None
        kept.clear()
        world.barrier()
        if survivor is not None:
            assert uma.multimem_load_reduce(survivor[3]).tolist() == [6] * 4
        del survivor
        world.barrier()
        return len(check_multicast(np.float32))

    assert uma_fabric.spawn(run, timeout=LIMIT) == [4] * 4
    with pytest.raises(errors.Error, match="already"):
        uma_fabric.spawn(uma.alloc_multicast, 1, ranks=2, env={"UMA_DEVICE": "0"}, timeout=LIMIT)


def test_streams_keep_their_order_and_their_arrays(uma_fabric):
    first, second, gate = uma.Stream(), uma.Stream(), threading.Event()
    remote, result = uma.alloc(4, "i4", device=REMOTE), np.zeros(4, "i4")
    values = np.arange(4, dtype="i4")
    gone = weakref.ref(values)
    start = first.record()
    first.launch(lambda _: gate.wait(LIMIT))
    first.copy(remote, values)
    del values
    first.launch(lambda block, step: uma.fetch_add(remote, block, step), 10, blocks=4)
    first.memset(remote[3:], 255)
    second.wait(done := first.record())
    assert not (first.query() or second.query() or done.query()) and gone() is not None
    with second:
        second.copy(Tensor(result), remote)
        gate.set()
    assert result.tolist() == [10, 11, 12, -1]
    first.synchronize()
    assert done.seconds_since(start) > 0 and gone() is None
    with pytest.raises(errors.InvalidArgumentError, match="not contiguous"):
        first.copy(result[:2], remote[::2])


def test_a_failure_skips_the_rest_of_a_stream_once(uma_fabric):
    stream, ran = uma.Stream(), []
    stream.launch(lambda block: 1 / block)
    stream.launch(ran.append)
    for waited in (stream.record(), stream):
        with pytest.raises(ZeroDivisionError):
            waited.synchronize()
    with stream:
        stream.launch(ran.append)
    assert ran == [0]
    remote = uma.alloc(1, device=REMOTE, mode="direct")
    uma_fabric.command("chaos", "kill", "node-1")
    with pytest.raises(errors.NodeLostError), stream:
        stream.copy(np.empty(1), remote)


def test_a_stream_may_be_dropped_in_its_own_kernel(uma_fabric):
    holder, gate, ended = [uma.Stream()], threading.Event(), threading.Event()
    holder[0].launch(lambda _: (gate.wait(LIMIT), holder.clear(), gc.collect()))
    holder[0].launch(lambda _: ended.set())
    gate.set()
    assert ended.wait(LIMIT)
    for thread in threading.enumerate():
        if thread.name == "uma-stream":
            thread.join()
