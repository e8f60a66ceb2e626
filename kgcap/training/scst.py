"""Self-critical sequence training (SCST): equations 17 and 18."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.decoding.sampling import roll_out
from kgcap.models.interface import Trainable
from kgcap.models.packing import computed
from kgcap.models.tokenizer import WordTokenizer
from kgcap.runtime import ranks
from kgcap.text.vocabulary import PAD
from kgcap.training.examples import TrainingBatch
from kgcap.training.graphs import Graphed
from kgcap.training.loop import Phase
from kgcap.training.reward import CiderReward

Baseline = Literal["greedy", "others"]


def scst_objective(
    model: Trainable,
    reward: CiderReward,
    samples: int,
    batch: TrainingBatch,
    baseline: Baseline = "greedy",
    draw: Callable[..., Tensor] | None = None,
) -> dict[str, Tensor]:
    """Raise the samples that beat their baseline, and lower the rest."""
    memory, references, pad = model.encode(batch.photos), batch.references, model.tokenizer.pad
    greedy = int(baseline == "greedy")  # How many of a photo's first captions are greedy.
    rows = torch.arange(len(references) * (greedy + samples), device=references.device)
    photos, is_greedy = rows // (greedy + samples), rows % (greedy + samples) < greedy
    draw = draw or partial(roll_out, model)
    captions = draw(memory, photos, is_greedy).unflatten(0, (-1, greedy + samples))
    torch.clear_autocast_cache()  # Some torches would reuse its weights, which have no gradient.
    rewards = reward(model.tokenizer.word_ids(captions), references)
    earned = rewards[:, greedy:]
    rivals = rewards[:, :1] if greedy else (earned.sum(1, keepdim=True) - earned) / (samples - 1)
    advantages = (earned - rivals).reshape(-1, 1)

    # Only tokens that were really drawn get a gradient: no end token is added to a cut-off sample.
    # A sample with no advantage has no gradient, so it is not worth computing.
    sampled = captions[:, greedy:].flatten(0, 1).masked_fill(advantages == 0, pad)
    logits = model(memory, rows[: len(sampled)] // samples, sampled)
    drawn = computed(sampled, sampled, pad)
    surprise = F.cross_entropy(logits, drawn, ignore_index=pad, reduction="none")
    weights = computed(advantages.expand_as(sampled), sampled, pad)
    totals = {
        "loss": (weights * surprise).sum() / samples,
        "sampled_reward": earned.sum() / samples,
        **({"greedy_reward": rivals.sum()} if greedy else {}),
    }
    photo_count = ranks.mean((references[:, 0, 0] != PAD).sum().to(rewards.dtype))
    return {name: total / photo_count for name, total in totals.items()}


def scst_phase(
    model: Trainable,
    reward: CiderReward,
    samples: int,
    baseline: Baseline = "greedy",
    cuda_graphs: bool = False,
) -> Phase:
    # Other tokens become words on the CPU, so a graph can hold only the drawing.
    fits_a_graph = isinstance(model.tokenizer, WordTokenizer)
    draw = Graphed(partial(roll_out, model)) if cuda_graphs and not fits_a_graph else None
    objective = partial(scst_objective, model, reward, samples, baseline=baseline, draw=draw)
    # With dropout, the gradient would be of another policy than drew the samples.
    return Phase("SCST", objective, has_dropout=False, fits_a_graph=fits_a_graph)
