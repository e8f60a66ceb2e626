"""The least time that a CPU's matrix products allow: `python -m benchmarks.limits PHOTOS`."""

import math
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import torch
from torch.utils.flop_counter import FlopCounterMode

from kgcap.models.kernels import Linear
from kgcap.runtime.devices import uses_bfloat16

from . import ours
from .records import record
from .speed import PHOTOS
from .workload import Workload

_SIDE = 2048


@click.command()
@click.argument("photos", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(photos: Path) -> None:
    """Count each job's operations, and divide by the rate of one large matrix product."""
    training = torch.bfloat16 if uses_bfloat16("auto", torch.device("cpu")) else torch.float32
    types = {"xe": training, "scst": training, "beam": torch.float32, "features": training}
    rates = {dtype: _operations_a_second(dtype) for dtype in set(types.values())}
    for key, dtype in types.items():
        with TemporaryDirectory() as scratch:
            chosen = sorted(photos.glob("*.jpg"))[: PHOTOS["features"]]
            job = getattr(ours, key)(Workload("cpu", "auto", chosen, Path(), Path(scratch)))
            with FlopCounterMode(display=False, custom_mapping=_uncounted()) as counter:
                job()
        operations = counter.get_total_flops()
        limit = {"gflop": operations / 1e9, "gflops": rates[dtype] / 1e9}
        limit = {k: round(v) for k, v in limit.items()} | {
            "seconds": round(operations / rates[dtype], 3)
        }
        click.echo(f"{key}: {limit}")
        record("speed.json", "limits", key, value=limit)


@torch.no_grad()
def _operations_a_second(dtype: torch.dtype) -> float:
    layer, values = Linear(_SIDE, _SIDE).to(dtype), torch.randn(_SIDE, _SIDE, dtype=dtype)
    return 2 * _SIDE**3 / min(timeit.repeat(lambda: layer(values), number=1, repeat=30))


def _uncounted() -> dict:
    """The CPU's own kernels, which torch has no formula for. Each is given its inputs' shapes."""

    def linear(values: torch.Size, weight: torch.Size, *_: object, **__: object) -> int:
        return 2 * math.prod(values) * weight[0]

    def attention(query: torch.Size, key: torch.Size, *_: object, **__: object) -> int:
        return 4 * math.prod(query) * key[-2]

    return {
        torch.ops.mkldnn._linear_pointwise: linear,
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: attention,
    }


if __name__ == "__main__":
    main()
