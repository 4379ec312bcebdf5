"""Arrays, their lifetime and explicit access, from a process that is on its own fabric."""

import ast
import operator
import os
import pickle
import random
import socket
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import uma
from uma import _native, errors

pytestmark = pytest.mark.usefixtures("uma_fabric")
MODES = ["direct", "posted", "cached", "managed"]
REMOTE = 1


def allocations(fabric):
    return sum(node["allocations"] for node in fabric.status()["nodes"])


class Tensor:
    """Another framework's: it offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("mode", MODES)
def test_numpy_computes_the_same_on_remote_memory(mode):
    local = np.random.default_rng(1).integers(0, 100, (6, 10))
    remote = uma.array(local, device=REMOTE, mode=mode)
    for values in (local, remote):
        values[::2] += values[1::2] * 3
        values.sort(axis=0)
    assert remote.tolist() == local.tolist()
    assert (remote @ remote.T == local @ local.T).all()
    assert uma.locate(remote).mode == mode


def test_whole_array_operations_are_bulk_by_default():
    remote = uma.array(np.arange(1 << 20), device=REMOTE)
    uma.acquire()
    before = uma.counters()
    assert remote.sum() == sum(range(1 << 20))
    used = uma.counters() - before
    assert used.bytes_received >= remote.nbytes
    assert used.traps == 0


@pytest.mark.parametrize("mode", MODES)
def test_files_and_sockets_take_remote_arrays(mode, tmp_path):
    data = np.random.default_rng(2).bytes(100_000)
    remote, other = (uma.alloc(len(data), "u1", device=REMOTE, mode=mode) for _ in "ab")
    (tmp_path / "in").write_bytes(data)
    with open(tmp_path / "in", "rb", buffering=0) as file:
        assert file.readinto(remote) == len(data)
    remote.tofile(tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == data
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.sendall(remote[:5000])
        receiver.recv_into(other, 5000, socket.MSG_WAITALL)
    assert other[:5000].tobytes() == data[:5000]


def test_memcpy_is_one_copy_without_a_preload():
    assert "libuma" not in os.environ.get("LD_PRELOAD", "")
    remote = uma.alloc(1 << 17, device=REMOTE, mode="direct")
    before = uma.counters()
    remote[:] = np.arange(1 << 17, dtype=float)
    assert remote.copy()[-1] == (1 << 17) - 1
    assert (uma.counters() - before).traps == 0


@pytest.mark.parametrize(
    "hold", [lambda a: a[3:], memoryview, np.from_dlpack, lambda a: uma.import_(uma.export(a))]
)
def test_memory_lasts_as_long_as_any_holder(uma_fabric, hold):
    holder = hold(uma.array(range(8), device=REMOTE))
    assert allocations(uma_fabric) == 1
    assert holder[-1] == 7
    del holder
    assert allocations(uma_fabric) == 0


def test_an_array_keeps_its_fabric_up(uma_fabric):
    folder = Path(uma_fabric.environment["UMA_DIR"])
    remote = uma.array([1, 2], device=REMOTE, mode="direct")
    uma.finalize()
    uma_fabric.close()
    assert remote.tolist() == [1, 2]
    with uma.Fabric(nodes=3):
        with pytest.raises(errors.InvalidArgumentError, match="earlier fabric") as kept:
            uma.alloc(1)
        del remote
        assert kept.tb is not None
        assert not folder.exists()
        assert [device.node for device in uma.devices()] == [0, 1, 2]


def test_running_a_notebooks_cell_again_moves_to_the_new_fabric():
    for nodes in (1, 3):
        fabric = uma.Fabric(nodes=nodes)
        assert len(uma.devices()) == nodes
    fabric.close()


def test_threads_may_detach_under_each_other():
    failures, done = [], threading.Event()

    def use():
        while not done.is_set():
            try:
                uma.usage(REMOTE)
                assert uma.array([7], device=REMOTE, mode="direct")[0] == 7
            except errors.NotInitializedError:
                pass
            except Exception as error:
                return failures.append(error)

    (user := threading.Thread(target=use)).start()
    try:
        for _ in range(50):
            uma.init()
            uma.finalize()
    finally:
        done.set()
        user.join()
    assert not failures
    assert uma.array([7], device=REMOTE)[0] == 7


def test_a_dropped_arrays_cached_writes_fail_no_release():
    uma.alloc(100_000, device=REMOTE)[:] = 1
    uma.release()
    shared = uma.alloc(4, device=REMOTE)
    uma.import_(uma.export(shared))[:] = 2
    uma.release()
    assert uma.fetch_add(shared, 3, 0.0) == 2


def test_a_forked_child_leaves_the_fabric_alone(uma_fabric):
    arrays = [uma.array([5], device=REMOTE, mode="direct")]
    if (child := os.fork()) == 0:
        arrays.clear()
        uma_fabric.close()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert arrays[0][0] == 5


def test_handles_name_views_and_reduce_rights():
    whole = uma.array(np.arange(24).reshape(4, 6), device=REMOTE, private=True)
    handle = pickle.loads(pickle.dumps(uma.export(whole[::-1, 1::2])))
    view = uma.import_(handle, read_only=True)
    assert view.tolist() == whole[::-1, 1::2].tolist()
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True
    with pytest.raises(PermissionError):
        uma.fetch_add(view, (0, 0), 1)
    assert uma.import_(uma.export(whole[3]).key).view(int).tolist() == list(range(18, 24))
    with pytest.raises(errors.OutOfBoundsError):
        uma.import_(replace(handle, shape=(40, 3)))
    del whole, view
    with pytest.raises(errors.StaleHandleError):
        uma.import_(handle)


@pytest.mark.uma_fabric(pool=["64MiB", "64MiB"], host_memory="32MiB")
def test_host_memory_and_pools_hold_arrays():
    assert uma.locate(uma.alloc(1, device=uma.host_device())).native
    host = uma.array(range(1000), device=uma.host_device(1))
    assert (uma.locate(host).node, host.sum()) == (1, 499_500)
    assert uma.usage(uma.host_device(1)).capacity == 32 << 20
    striped = uma.alloc_interleaved((4, 1 << 16), "u1", stripe_bytes=1 << 16)
    striped[:] = np.arange(4)[:, None]
    assert [uma.locate(row).device for row in striped] == uma.pools() * 2
    assert all(uma.usage(pool).used >= 2 << 16 for pool in uma.pools())
    rows = uma.import_(uma.export(striped[1:]))
    del striped
    assert rows.sum(axis=1).tolist() == [1 << 16, 2 << 16, 3 << 16]


@pytest.mark.uma_fabric(pool="64MiB")
def test_managed_arrays_can_be_steered():
    blocks = uma.alloc((4, 1 << 16), "u1", mode="managed")
    (pool,) = uma.pools()
    assert uma.residence(blocks).tier == "none"
    uma.advise(blocks[3], "preferred_location", REMOTE)
    blocks[:, 0] = range(4)
    uma.prefetch(blocks[2:0:-1], pool)
    assert [uma.residence(block).device for block in blocks] == [0, pool, pool, REMOTE]
    uma.drain_pool(pool)
    assert "pool" not in [uma.residence(block).tier for block in blocks]
    uma.resume_pool(pool)
    assert blocks[:, 0].tolist() == [0, 1, 2, 3]


def test_copies_take_tensors_buffers_and_numbers():
    remote = uma.alloc(4, "u1", device=REMOTE)
    uma.copy(remote, Tensor(np.arange(4, dtype="u1")))
    uma.put(remote[1:3], b"xy")
    flag = uma.alloc(1, "u8", device=REMOTE)
    uma.put_signal(remote[3:], [9], flag, 0, 5, "add")
    assert uma.wait(flag, 0, ">", 0, timeout=60) == 5
    uma.copy(result := bytearray(4), remote)
    assert result == b"\0xy\x09"


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_atomics_match_a_model(dtype, seed=3):
    limits, dice = np.iinfo(dtype), random.Random(seed)
    words, model = uma.alloc((2, 3), dtype, device=REMOTE)[:, ::-1], np.zeros((2, 3), object)
    updates = {
        uma.fetch_add: lambda a, b: (a + b - limits.min) % (1 << limits.bits) + limits.min,
        uma.fetch_and: operator.and_,
        uma.fetch_or: operator.or_,
        uma.fetch_xor: operator.xor,
        uma.fetch_min: min,
        uma.fetch_max: max,
        uma.swap: lambda a, b: b,
    }
    for call, update in dice.choices(list(updates.items()), k=60):
        at, value = (dice.randrange(2), dice.randrange(-3, 3)), dice.randint(limits.min, limits.max)
        assert call(words, at, value) == model[at]
        model[at] = update(model[at], value)
    assert uma.compare_swap(words, at, model[at], 1) == model[at]
    assert uma.compare_swap(words, at, 0, 2) == uma.load_acquire(words, at) == 1
    uma.store_release(words, at, model[at])
    uma.acquire()
    assert words.tolist() == model.tolist()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_add_atomically(dtype):
    total = uma.alloc((), dtype, device=REMOTE)
    assert [uma.fetch_add(total, (), 0.25) for _ in range(3)] == [0, 0.25, 0.5]


def test_bad_arguments_are_named():
    words = uma.alloc(4, "u2", device=REMOTE)
    for kind, text, call in [
        (errors.UnknownDeviceError, "9", lambda: uma.alloc(1, device=9)),
        (MemoryError, "bytes", lambda: uma.alloc(1 << 38, "u1")),
        (MemoryError, "bytes", lambda: uma.alloc((1 << 40, 1 << 40))),
        (ValueError, "negative", lambda: uma.alloc((-1, -1))),
        (ValueError, "'cached'", lambda: uma.alloc(1, mode="fast")),
        (ValueError, "Python objects", lambda: uma.alloc(1, [("a", object)])),
        (errors.NotMappedError, "not fabric memory", lambda: uma.locate(np.zeros(1))),
        (errors.InvalidHandleError, "damaged", lambda: uma.import_(bytes(64))),
        (errors.InvalidHandleError, "64 bytes", lambda: uma.import_(b"short")),
        (ValueError, r"shape \(4,\)", lambda: uma.copy(words, words[:3])),
        (ValueError, "contiguous", lambda: uma.copy(words[::2], words[:2])),
        (ValueError, "127", lambda: uma.set_name(words, "é" * 64)),
        (ValueError, "not an array", lambda: uma.copy([0], [1])),
        (ValueError, "not a list", lambda: uma.swap([0], 0, 0)),
        (ValueError, "not a uint16", lambda: uma.fetch_add(words[0], (), 1)),
        (ValueError, "not a list", lambda: uma.export([0])),
        (ValueError, "not a list", lambda: uma.prefetch([0])),
        (ValueError, "give it to spawn", lambda: uma.Fabric(ranks=2)),
        (ValueError, "give it to spawn", lambda: uma.Fabric(check=True)),
        (IndexError, "no element", lambda: uma.swap(words, 4, 0)),
        (ValueError, "uint16", lambda: uma.swap(words, 0, -1)),
        (errors.MisalignedError, "aligned", lambda: uma.swap(words[1:3].view("u4"), 0, 0)),
        (TimeoutError, "is 0, and not == 1", lambda: uma.wait(words, 0, "==", 1, timeout=0.06)),
        (ValueError, "dtype is 'uint16'", lambda: uma.world.allreduce(words)),
        (ValueError, "team's size", lambda: uma.world.alltoall(words)),
        (errors.NoFabricError, "--nodes", lambda: uma.Fabric(nodes="many")),
    ]:
        with pytest.raises(kind, match=text) as caught:
            call()
        assert isinstance(caught.value, uma.Error)


def test_a_lost_node_is_an_exception(uma_fabric):
    remote = uma.alloc(4, device=REMOTE, mode="direct")
    uma_fabric.command("chaos", "kill", "node-1")
    with pytest.raises((errors.NodeLostError, errors.NotMappedError), match="node 1"):
        uma.copy(np.empty(4), remote)


def test_every_status_has_its_class():
    kinds = {kind.status: kind.__name__ for kind in uma.Error.__subclasses__()}
    for status in range(1, 100):
        name = _native.status_name(status)
        if name.startswith("UMA_ERROR_"):
            wanted = name.removeprefix("UMA_ERROR_").title().replace("_", "") + "Error"
            assert kinds.pop(status).endswith(wanted)
    assert not kinds


def test_the_stub_names_what_the_native_module_has():
    def names(body):
        functions = {node.name for node in body if isinstance(node, ast.FunctionDef)}
        return functions | {node.target.id for node in body if isinstance(node, ast.AnnAssign)}

    stub = ast.parse(Path(uma.__file__).with_name("_native.pyi").read_text()).body
    word = next(node.body for node in stub if isinstance(node, ast.ClassDef))
    for body, module in ((stub, _native), (word, _native.u64)):
        assert names(body) == {name for name in dir(module) if not name.startswith("_")}
