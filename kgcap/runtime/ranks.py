"""Sharing work among the processes that torchrun starts. A lone process is rank 0 of 1."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from kgcap.runtime.devices import pick_device


@contextmanager
def joined() -> Iterator[None]:
    """Connect to the other ranks, if torchrun started this process."""
    if not dist.is_torchelastic_launched():
        yield
        return
    device, backend = pick_device(), "gloo"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl"
    dist.init_process_group(backend)
    yield
    # Not after an error: the others may be waiting, and torchrun stops them once this one exits.
    dist.barrier()
    dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def own_share[Item](items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: count()]


def mean(value: Tensor) -> Tensor:
    """Over the ranks, with no gradient."""
    if count() == 1:
        return value.detach()
    total = value.detach().clone()
    dist.all_reduce(total)
    return total / count()


def from_first[Result](work: Callable[[], Result]) -> Result:
    """Have the first rank alone do the work, and give every rank the result."""
    result: list[Any] = [None if rank() else work()]
    if count() > 1:
        dist.broadcast_object_list(result)
    return result[0]


def from_all[Item](value: Item) -> list[Item]:
    """Every rank's value, in order."""
    values = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def map_in_turns[Item, Result](
    work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
) -> Iterator[Result]:
    """Have each rank `work` on its share. The first yields all results in order, the rest none."""
    results = iter(work(own_share(items)))
    if count() == 1:
        yield from results
        return
    for start in range(0, len(items), count()):
        turn: list[Any] | None = None if rank() else [None] * count()
        dist.gather_object(next(results, None), turn, dst=0)
        yield from (turn or [])[: len(items) - start]
