"""A compiled model trains whatever the sizes of its batches."""

from functools import partial

import pytest
import torch
from torch._dynamo.utils import counters

from kgcap.decoding.settings import Decoding
from kgcap.models import kernels
from kgcap.training.loop import Training
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_phase
from kgcap.training.updates import Speedups
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_phase
from support import examples_for, tiny_model


@pytest.fixture(autouse=True)
def fresh_compiler(monkeypatch):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    torch.compiler.reset()
    counters.clear()
    yield
    torch.compiler.reset()


def history_of_both_phases(folder, speedups):
    """Four photos in batches of three leave a last batch of one."""
    folder.mkdir()
    model, history = tiny_model().float(), []
    examples = examples_for(model)
    scst = scst_phase(model, CiderReward.from_corpus(examples.references), 2)
    for phase in (xe_phase(model), scst):
        training = Training(model, phase, Schedule(2, 3, 1e-3), speedups, folder / phase.title)
        training.run(
            examples,
            partial(validation_scores, model, examples, Decoding(2)),
            lambda _, f: history.append(f),
        )
        for name in model.per_token:  # Each phase compiles a model of its own.
            vars(model).pop(name, None)
    return history


@pytest.mark.parametrize("limit", [8, 1], ids=["torch's limit", "past the limit"])
def test_a_last_batch_of_one_photo_trains_as_it_does_uncompiled(tmp_path, limit):
    eager = history_of_both_phases(tmp_path / "eager", Speedups())
    with torch._dynamo.config.patch(recompile_limit=limit):
        compiled = history_of_both_phases(tmp_path / "compiled", Speedups(compile=True))
    assert compiled == [pytest.approx(epoch, rel=1e-3, abs=1e-5) for epoch in eager]
    assert counters["stats"]["unique_graphs"] and not counters["graph_break"]


@torch.no_grad()
def test_compiled_decoding_has_no_onednn_call_for_inductor_to_fail_on(monkeypatch):
    monkeypatch.setattr(kernels, "_HAS_ONEDNN_AVX512", True)
    traced = []
    linear = torch.compile(kernels.Linear(2, 2), backend=lambda g, _: traced.append(g.code) or g)
    linear(torch.ones(3, 2))
    assert len(traced) == 1 and "mkldnn" not in traced[0]
