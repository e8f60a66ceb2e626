"""Put the run's scores, curves, captions and explanations on one page, and write the model card."""

import logging
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.decoding.candidates import CandidateSearch
from kgcap.decoding.explanation import Explanation
from kgcap.features.store import RegionFile
from kgcap.metrics.health import health, knowledge_use
from kgcap.models.folder import TrainedModel
from kgcap.report.card import write_card
from kgcap.report.charts import chart
from kgcap.report.pages import write_page
from kgcap.storage.files import read_json
from kgcap.text.languages import tokenize

from ..config import paths
from ..config.params import Params
from .shared.curves import read_curve
from .shared.models import load_model

log = logging.getLogger(__name__)
_EXAMPLES_OF_EACH = 6
_CHARTS = {
    "Validation CIDEr": ("val_CIDEr", ("xe", "scst")),
    "Validation BLEU-4": ("val_Bleu_4", ("xe", "scst")),
    "Training loss": ("loss", ("xe",)),
    "Reward of the samples": ("sampled_reward", ("scst",)),
}


class _Example(NamedTuple):
    row: int
    photo: Photo
    path: Path
    caption: str
    cider: float


def run(params: Params) -> None:
    model = load_model(paths.BEST_MODEL, torch.device("cpu"), params)
    shipped, statistics = read_json(paths.METRICS)["model"], read_json(paths.STATISTICS)
    phases = [phase for phase in paths.PHASES if read_json(paths.test_scores(phase))]
    captions = {p: [e["caption"] for e in read_json(paths.test_captions(p))] for p in phases}
    translated = bool(params.translate.model)
    train, test = (read_captions(paths.captions(split, translated)) for split in ("train", "test"))
    scored = zip(test, captions[shipped], statistics["CIDEr_by_photo"], strict=True)
    images = paths.located(params.data.images)
    examples = _best_typical_and_worst(
        [_Example(row, p, images / p.name, *rest) for row, (p, *rest) in enumerate(scored)]
    )
    write_page(
        paths.REPORT,
        "report",
        model.vocabulary.language,
        model=model,
        shipped=shipped,
        verdict=statistics["verdict"],
        photos=len(test),
        scores={phase: read_json(paths.test_scores(phase)) for phase in phases},
        intervals=statistics["intervals"],
        charts=_charts(phases),
        examples=examples,
        explanations=_explained(model, [first for first, *_ in examples.values()]),
        **_health(model, captions, statistics, shipped, train, test),
    )
    write_card(paths.MODEL_CARD, model, len(train), read_json(paths.test_scores(shipped)))
    log.info("%s The report is in %s", statistics["verdict"]["headline"], paths.REPORT)


def _best_typical_and_worst(examples: list[_Example]) -> dict[str, list[_Example]]:
    ranked = sorted(examples, key=lambda example: -example.cider)
    count = max(1, min(_EXAMPLES_OF_EACH, len(ranked) // 3))
    middle = (len(ranked) - count) // 2
    return {
        "Best": ranked[:count],
        "Typical": ranked[middle:][:count],
        "Worst": ranked[::-1][:count],
    }


def _explained(
    model: TrainedModel, examples: list[_Example]
) -> list[tuple[_Example, Explanation | None]]:
    with RegionFile(paths.features("test")) as file:
        search = CandidateSearch(model, file.class_names, paths.located)
        regions = file.regions([example.row for example in examples])
    photos = [example.path for example in examples]
    decoded = search(photos, regions, model.decoding, 1, model.knowledge_weight, explain=True)
    return [(example, d.explanation) for example, d in zip(examples, decoded, strict=True)]


def _charts(phases: list[str]) -> dict[str, str]:
    kept = {p: read_json(paths.model(p) / "model.json")["validation"]["epoch"] for p in phases}
    return {
        title: chart(curves, kept)
        for title, (name, shown) in _CHARTS.items()
        if (curves := {phase: read_curve(phase, name) for phase in phases if phase in shown})
    }


def _health(
    model: TrainedModel,
    captions: dict[str, list[str]],
    statistics: dict[str, Any],
    shipped: str,
    train: list[Photo],
    test: list[Photo],
) -> dict[str, Any]:
    split = partial(tokenize, language=model.vocabulary.language, unit=model.vocabulary.unit)
    training = split(caption for photo in train for caption in photo.captions)
    written = {phase: split(texts) for phase, texts in captions.items()}
    references = [split(photo.captions) for photo in test]
    cut_off = statistics["cut_off"]
    judge = partial(health, training=training, language=model.vocabulary.language)
    figures = {phase: judge(own, cut_off=cut_off[phase]) for phase, own in written.items()}
    figures["First references"] = judge([texts[0] for texts in references])

    words = model.knowledge.words if model.knowledge_weight else {}
    called_up = [
        {entry.word for name in objects for entry in words.get(name, ())}
        for objects in read_json(paths.objects("test")).values()
    ]
    if model.tag_set:
        called_up = [set(chain(*split(names))) for names in statistics["tags"]]
    return {"health": figures, "knowledge": knowledge_use(written[shipped], references, called_up)}
