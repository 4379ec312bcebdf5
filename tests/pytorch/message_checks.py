"""Sends and receives. Each check runs on four ranks."""

import random

import pytest
import torch
import torch.distributed as dist
from support import everyones, same, scattered

from uma.torch._mailbox import BAY_BYTES, BAYS


def check_a_ring_of_every_size_and_layout(rank, size):
    for length in (0, 1, BAY_BYTES, BAY_BYTES + 1, (BAYS + 2) * BAY_BYTES - 3):
        rows = everyones(length, dtype=torch.uint8)
        lay_out = scattered if length % 2 else torch.clone
        received, own = lay_out(torch.full_like(rows[0], 9)), torch.empty_like(rows[0])
        steps = [
            dist.P2POp(dist.isend, lay_out(rows[rank]), (rank + 1) % size),
            dist.P2POp(dist.irecv, received, (rank - 1) % size),
            dist.P2POp(dist.irecv, own, rank),
            dist.P2POp(dist.isend, rows[rank], rank),
        ]
        assert all(work.wait() for work in dist.batch_isend_irecv(steps))
        assert torch.equal(received, rows[rank - 1]) and torch.equal(own, rows[rank])


def check_tags_match_in_any_order_and_one_tag_keeps_its_own(rank, size):
    # More than a ring of notices holds, and offered before the receiver looks.
    tags, partner = [number % 7 for number in range(80)], rank ^ 2
    if rank < 2:
        works = [dist.isend(torch.tensor(n), partner, tag=tag) for n, tag in enumerate(tags)]
    dist.barrier()
    if rank >= 2:
        random.Random(rank).shuffle(shuffled := tags.copy())
        received = torch.empty(len(tags), dtype=torch.int64)
        works = [dist.irecv(received[n], partner, tag=tag) for n, tag in enumerate(shuffled)]
    assert all(work.wait() for work in works)
    for tag in set(tags) if rank >= 2 else ():
        assert received[torch.tensor(shuffled) == tag].tolist() == list(range(tag, len(tags), 7))


def check_a_receive_from_any_rank_names_its_source(rank, size):
    if rank != 0:
        dist.send(torch.full((300_000,), rank, dtype=torch.bfloat16), 0, tag=5)
        return
    tensor, sources = torch.empty(300_000, dtype=torch.bfloat16), []
    for _ in range(1, size):
        sources.append(dist.recv(tensor, tag=5))
        assert (tensor == sources[-1]).all()
    assert sorted(sources) == list(range(1, size))


def check_a_message_that_does_not_fit_fails_at_both_ends(rank, size):
    if rank < 2:
        with pytest.raises(dist.DistBackendError, match="it has 12 bytes"):
            dist.send(torch.ones(3), rank + 2)
        dist.send(torch.ones(1), rank + 2)
        dist.send_object_list(["well"], rank + 2)
    else:
        with pytest.raises(dist.DistBackendError, match="sends 12 bytes, and the tensor has 8"):
            dist.recv(tensor := torch.zeros(2), rank - 2)
        dist.recv(tensor, rank - 2)
        same(tensor, torch.tensor([1.0, 0.0]))
        dist.recv_object_list(objects := [None], rank - 2)
        assert objects == ["well"]


def check_a_tensor_that_cannot_be_written_fails_only_its_receive(rank, size):
    if rank < 2:
        for _ in range(2):
            dist.send(torch.ones(4), rank + 2)
    else:
        with pytest.raises(dist.DistBackendError, match="single memory location"):
            dist.recv(torch.zeros(1).expand(4), rank - 2)
        dist.recv(tensor := torch.zeros(4), rank - 2)
        same(tensor, torch.ones(4))


def check_only_those_who_need_a_rank_miss_it(rank, size):
    group = dist.new_group()
    if rank == 3:
        dist.send(torch.tensor(3), 0, group)
    if rank == 0:
        later = dist.irecv(word := torch.tensor(0), 2, group)
        last = torch.tensor(0)
        assert dist.recv(last, 3, group) == last
        for call in (dist.recv, dist.send):
            with pytest.raises(dist.DistBackendError, match="rank 3 has exited, died or left"):
                call(last, 3, group)
        dist.send(last, 2, group)
        assert later.wait() and word == 4
        with pytest.raises(dist.DistBackendError, match="has exited, died or left"):
            dist.recv(last, group=group)
    if rank == 2:
        dist.recv(last := torch.tensor(0), 0, group)
        dist.send(last + 1, 0, group)
    dist.destroy_process_group(group)
