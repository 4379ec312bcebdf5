"""Trains a small transformer on the fabric, with DDP or FSDP.

    uma run --nodes 4 -- torchrun --standalone --nproc-per-node 4 train_transformer.py --compare

The model learns to continue arithmetic sequences. Every step has the same batch whatever the number
of ranks, so a run that elastic torchrun restarts with fewer goes on along the same curve.
"""

import argparse
import math
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

import uma
import uma.torch

TOKENS, LENGTH, WIDTH, BATCH = 16, 12, 32, 24
# The back ends add gradients in different orders, so the last bits differ.
TOLERANCE = 1e-4


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(TOKENS, WIDTH)
        self.positions = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True)
            for _ in range(2)
        )
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(LENGTH)
        states = self.tokens(tokens) + self.positions
        for layer in self.layers:
            states = layer(states, src_mask=mask, is_causal=True)
        return self.head(states).log_softmax(-1)


def own_share_of_batch(step: int) -> torch.Tensor:
    start, stride = torch.randint(TOKENS, (2, BATCH, 1), generator=torch.manual_seed(step))
    sequences = (start + stride % 4 * torch.arange(LENGTH + 1)) % TOKENS
    return sequences[dist.get_rank() :: dist.get_world_size()]


def parallelize(model: Transformer, how: str, group: dist.ProcessGroup) -> nn.Module:
    if how == "ddp":
        return nn.parallel.DistributedDataParallel(model, process_group=group)
    from torch.distributed.fsdp import fully_shard

    mesh = dist.DeviceMesh.from_group(group, "cpu")
    for module in (*model.layers, model):
        fully_shard(module, mesh=mesh)
    return model


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def train(how: str, group: dist.ProcessGroup, steps: int, checkpoint: Path | None) -> list[float]:
    torch.manual_seed(0)
    model = parallelize(Transformer(), how, group)
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    first = 0
    if checkpoint is not None and checkpoint.exists():
        first, weights, moments = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        say(f"resuming at step {first}")
    losses = []
    for step in range(first, steps):
        batch = own_share_of_batch(step)
        predicted = model(batch[:, :-1]).flatten(0, 1)
        loss = nn.functional.nll_loss(predicted, batch[:, 1:].flatten(), reduction="sum")
        loss = loss / (BATCH * LENGTH)
        optimizer.zero_grad()
        (loss * group.size()).backward()  # the ranks' gradients are averaged
        optimizer.step()
        total = loss.detach()
        dist.all_reduce(total, group=group)
        losses.append(float(total))
        say(f"{how} on {dist.get_backend(group)}, step {step}: loss {losses[-1]:.4f}")
        if checkpoint is not None and group.rank() == 0:
            draft = checkpoint.with_suffix(".draft")
            torch.save((step + 1, model.state_dict(), optimizer.state_dict()), draft)
            draft.replace(checkpoint)
    return losses


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Trains a small transformer on the fabric.")
    parser.add_argument("--parallel", choices=["ddp", "fsdp", "both"], default="both")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--compare", action="store_true", help="train on gloo too, and compare")
    parser.add_argument("--checkpoint", type=Path, help="save each step here, and resume from it")
    arguments = parser.parse_args()
    if arguments.checkpoint and (arguments.compare or arguments.parallel != "ddp"):
        parser.error("--checkpoint needs --parallel ddp, and no --compare")
    return arguments


def main() -> int:
    arguments = read_arguments()
    dist.init_process_group("uma")
    if dist.get_world_size() > BATCH:
        sys.exit(f"a batch has {BATCH} sequences, which is too few for these ranks")
    gpus = [None] * dist.get_world_size()
    dist.all_gather_object(gpus, uma.device())
    say(f"the ranks are on GPUs {gpus}")
    gloo = dist.new_group(backend="gloo") if arguments.compare else None
    matches = True
    for how in ["ddp", "fsdp"] if arguments.parallel == "both" else [arguments.parallel]:
        before = uma.counters()
        losses = train(how, dist.group.WORLD, arguments.steps, arguments.checkpoint)
        say(f"{how}: rank 0's node sent {(uma.counters() - before).bytes_sent} bytes")
        if gloo is not None:
            pairs = zip(losses, train(how, gloo, arguments.steps, None), strict=True)
            same = all(math.isclose(*pair, rel_tol=TOLERANCE) for pair in pairs)
            say(f"{how}: the losses {'match' if same else 'differ from'} gloo's")
            matches &= same
    dist.destroy_process_group()
    return 0 if matches else 1


if __name__ == "__main__":
    sys.exit(main())
