"""Tensors in fabric memory, and as arguments of UMA's calls. Each check runs on four ranks."""

import pytest
import torch
import torch.distributed as dist
from support import everyones, same

import uma
import uma.torch
from uma import errors

NARROW = [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2]


def check_a_peers_memory_is_a_tensor(rank, size):
    far = (rank + 2) % size
    for mode in ("cached", "managed", "direct"):
        own = uma.torch.empty(8, 8, dtype=torch.float32, mode=mode)
        shared = uma.torch.rendezvous(own)
        assert (shared.rank, shared.world_size, shared.buffer_size) == (rank, size, 256)
        theirs = shared.get_buffer(far, own.shape, own.dtype)
        assert theirs.data_ptr() == shared.buffer_ptrs[far] and not theirs.any()
        theirs += everyones(8, 8)[rank]
        shared.barrier()
        same(own, everyones(8, 8)[far])
        same(theirs @ own, everyones(8, 8)[rank] @ everyones(8, 8)[far])
        shared.barrier()
    with pytest.raises(errors.OutOfBoundsError):
        shared.get_buffer(far, (64,), own.dtype, 1)


def check_one_ranks_wrong_tensor_fails_a_rendezvous_at_all(rank, size):
    right = uma.torch.empty(2, 2)
    for wrong, text in ((torch.ones(2), "not from uma_alloc"), (right.T, "not contiguous")):
        with pytest.raises(uma.Error, match=text):
            uma.torch.rendezvous(wrong if rank == 1 else right)


def check_signals_carry_writes(rank, size):
    own = uma.torch.empty((2, 50_000), dtype=torch.bfloat16)
    shared, far = uma.torch.rendezvous(own), (rank + 2) % size
    with pytest.raises(dist.DistBackendError, match="timed out after 1 ms"):
        shared.wait_signal(far, channel=1, timeout_ms=1)
    for turn in range(2):
        shared.get_buffer(far, (50_000,), own.dtype, turn * 50_000).fill_(rank + turn)
        uma.torch.rendezvous(own).put_signal(far)
        shared.wait_signal(far)
        assert (own[turn] == far + turn).all()
    if rank < 2:
        with pytest.raises(dist.DistBackendError, match=f"rank {far} has exited, died or left"):
            shared.wait_signal(far)


def check_an_abort_ends_the_waits_for_signals(rank, size):
    group = dist.new_group()
    shared = uma.torch.rendezvous(uma.torch.empty(1), group)
    dist.barrier()
    if rank == 0:
        group.abort()
    with pytest.raises(dist.DistBackendError, match="aborted" if rank == 0 else "left the group"):
        shared.wait_signal(0)
    dist.barrier()
    dist.destroy_process_group(group)


def check_collectives_and_threads_take_fabric_memory(rank, size):
    torch.set_num_threads(2)
    for device in (rank, (rank + 2) % size):
        tensor = uma.torch.empty(200_000, device=device).add_(rank)
        assert uma.locate(tensor).device == device
        dist.all_reduce(tensor)
        assert tensor.sum() == 6 * 200_000
    torch.set_num_threads(1)


def check_umas_calls_take_tensors(rank, size):
    for dtype in NARROW:
        rows = everyones(5, dtype=dtype)
        uma.world.allreduce(rows[rank], out=(total := torch.empty(5, dtype=dtype)))
        same(total, rows.float().sum(0).to(dtype))
        same(uma.torch.as_tensor(uma.world.allgather(rows[rank, ::2])), rows[:, ::2])
        same(uma.torch.as_tensor(uma.array(rows.T, device=(rank + 2) % size)), rows.T)
    uma.copy(parameter := torch.zeros(2, requires_grad=True), [1, 2])
    assert parameter.tolist() == [1, 2]
    words = uma.torch.empty(3, dtype=torch.int64, device=(rank + 2) % size, mode="direct")
    assert (uma.fetch_add(words, 1, 5), uma.wait(words, 1, "==", 5)) == (0, 5)
    with pytest.raises(errors.InvalidArgumentError, match="cannot be used as an array"):
        uma.world.allreduce(torch.ones(1).to_sparse())
