"""The papers' comparisons."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from kgcap.data.formats import read_captions
from kgcap.data.locations import with_file_names
from kgcap.errors import KgcapError
from kgcap.metrics.bootstrap import gain_over
from kgcap.metrics.objects import object_scores
from kgcap.metrics.overlap import cider
from kgcap.metrics.scores import Scorer
from kgcap.report.charts import gains_chart
from kgcap.storage.files import replacing, write_json

from ..config import paths
from ..config.declarations import require_current_stages
from ..config.loading import load_params
from ..config.params import Knowledge, Params
from ..config.presets import PRESETS
from ..config.section import flattened
from .experiments import caption_with, prepare_captions, run_experiment
from .ownership import guarding_outputs

log = logging.getLogger(__name__)
Row = dict[str, Any]
Changes = dict[str, Any]
"""Values for keys of params.yaml, such as model.width."""

_PAPERS_LAMBDA = 0.2
_LAMBDAS = [tenths / 10 for tenths in range(10)]
_TAGS_LAMBDA = PRESETS["fast"]["lambda"]
_TAGS_LAMBDAS = [2.0, 4.0, 6.0, 8.0, 10.0, 12.0]
_WITHOUT_KNOWLEDGE = {"lambda": 0.0, "knowledge.concepts": None}
_PRESET_OF = {"lstm": "flickr8k-zh", "rnn": "flickr30k-zh"}
_MODEL_KEYS = ("lambda", "features", "model", "xe", "scst", "validation", "evaluate")


class OtherData(NamedTuple):
    """Photos unlike the project's own, with their captions."""

    captions: Path
    images: Path


def run_study(
    name: str, seeds: int, lambdas: Sequence[float], other: OtherData | None = None
) -> list[Row]:
    params = load_params(paths.PARAMS)
    require_current_stages()
    with guarding_outputs() as ownership:
        ownership.refuse_foreign([paths.study(name), paths.study(name).with_suffix(".svg")])
        if name == "units":
            rows = _compare_units(params)
        else:
            variants = _ablation(params) if name == "ablation" else _lambda_curve(lambdas, params)
            rows = _compare(name, variants, seeds, params, other)
        write_json(paths.study(name), as_stored(rows), indent=2)
    return rows


def as_stored(rows: list[Row]) -> list[Row]:
    return [{k: v._asdict() if k.endswith("gain") else v for k, v in row.items()} for row in rows]


def _ablation(params: Params) -> dict[str, Changes]:
    """The first paper's table 2, and its equations 1 to 3 as they are written."""
    if params.knowledge.tagger:
        return _parts_of_tags(params.knowledge_weight or _TAGS_LAMBDA, params.knowledge.tags)
    if params.model.architecture != "lstm":
        raise KgcapError(f"This study needs model.architecture to be lstm in {paths.PARAMS}.")
    weight = params.knowledge_weight or _PAPERS_LAMBDA
    parts = {
        "neither": ("none", 0.0),
        "word attention": ("prefix", 0.0),
        "knowledge": ("none", weight),
        "both": ("prefix", weight),
        "both, whole sentence": ("sentence", weight),
    }
    return {name: {"model.word_attention": a, "lambda": w} for name, (a, w) in parts.items()}


def _parts_of_tags(weight: float, tags: int) -> dict[str, Changes]:
    """They act only in decoding, so all the rows share one training."""
    common = {"lambda": weight, "knowledge.tags": tags or Knowledge().tags}
    parts = {
        "tags": (False, False),
        "and weighting": (True, False),
        "and ConceptNet": (True, True),
    }
    return {"no knowledge": _WITHOUT_KNOWLEDGE} | {
        name: common | {"knowledge.weighting": weighting, "knowledge.reasoning": reasoning}
        for name, (weighting, reasoning) in parts.items()
    }


def _lambda_curve(values: Sequence[float], params: Params) -> dict[str, Changes]:
    """The first paper's figure 4."""
    values = values or (_TAGS_LAMBDAS if params.knowledge.tagger else _LAMBDAS)
    return {"0": _WITHOUT_KNOWLEDGE} | {f"{v:g}": {"lambda": v} for v in sorted(values) if v}


def _compare(
    study: str, variants: Mapping[str, Changes], seeds: int, params: Params, other: OtherData | None
) -> list[Row]:
    """Each variant's mean scores over the seeds, and its gain in CIDEr over the first variant."""
    if not (params.knowledge.tagger or (params.knowledge.source and params.features.detector)):
        raise KgcapError(
            f"This study needs knowledge. In {paths.PARAMS}, set knowledge.tagger, or else name a "
            "ConceptNet file as knowledge.source and a detector as features.detector."
        )
    others = with_file_names(read_captions(other.captions), other.images) if other else []
    references = _references(params)
    outcomes = {
        label: [
            run_experiment(_slug(f"{study} {label} seed {seed}"), changes | {"seed": seed})
            for seed in range(params.seed, params.seed + seeds)
        ]
        for label, changes in variants.items()
    }
    settings = (params.evaluate.tokenizer, params.text.language, params.evaluate.unit)
    rows: list[Row] = []
    with Scorer(references, *settings) as scorer:
        measured = {k: [scorer.measure(o.test_captions) for o in v] for k, v in outcomes.items()}
        baseline = [run["CIDEr"] for run in next(iter(measured.values()))]
        for label, runs in measured.items():
            row: Row = {study: label, "seeds": seeds}
            row["val_CIDEr"] = fmean(outcome.validation_cider for outcome in outcomes[label])
            row |= scorer.signed(runs[0])
            row |= {name: fmean(run[name].score for run in runs) for name in runs[0]}
            rows.append(row | {"gain": gain_over(baseline, [run["CIDEr"] for run in runs])})
    if other:
        files = [other.images / photo.name for photo in others]
        written = [[caption_with(o.experiment, files) for o in own] for own in outcomes.values()]
        with Scorer([photo.captions for photo in others], *settings) as scorer:
            rows = [a | b for a, b in zip(rows, _on_other_data(written, scorer), strict=True)]
    with replacing(plot := paths.study(study).with_suffix(".svg")) as draft:
        draft.write_bytes(gains_chart({row[study]: row["gain"] for row in rows}, study == "lambda"))
    log.info("The plot is in %s", plot)
    return rows


def _on_other_data(written: Sequence[Sequence[list[str]]], scorer: Scorer) -> Iterator[Row]:
    """`written` has the captions of each variant's runs."""
    tokenised = [list(map(scorer.tokenize, runs)) for runs in written]
    ciders = [[cider(run, scorer.references) for run in runs] for runs in tokenised]
    for runs, own in zip(tokenised, ciders, strict=True):
        objects = [object_scores(run, scorer.references) for run in runs]
        yield {
            "other_CIDEr": fmean(run.score for run in own),
            "other_gain": gain_over(ciders[0], own),
            "other_absent": fmean(run.absent for run in objects),
            "other_named": fmean(run.named for run in objects),
        }


def _compare_units(params: Params) -> list[Row]:
    """The second paper's figure 9, but with every model scored in both units."""
    if params.text.language != "zh":
        raise KgcapError(
            f"This study needs Chinese captions. Set text.language to zh in {paths.PARAMS}."
        )
    if params.model.options:
        raise KgcapError("This study runs the lstm and the rnn. Set model.options to {}.")
    references = _references(params)
    outcomes = {
        (model, unit): run_experiment(
            f"units-{model}-{unit}", _settings_of(model, params) | {"text.unit": unit}
        )
        for model in _PRESET_OF
        for unit in ("word", "char")
    }
    rows: list[Row] = []
    for scored_on in ("word", "char"):
        with Scorer(references, language="zh", unit=scored_on) as scorer:
            for (model, unit), outcome in outcomes.items():
                labels = {"model": model, "trained_on": unit, "kept": outcome.phase}
                rows.append(
                    labels | {"scored_on": scored_on, **scorer.score(outcome.test_captions)}
                )
    return rows


def _settings_of(architecture: str, params: Params) -> dict[str, Any]:
    """The project's own model keeps its settings, and the other takes its preset's."""
    values = params.model_dump(mode="json", by_alias=True)
    if architecture != params.model.architecture:
        preset = Params.model_validate(PRESETS[_PRESET_OF[architecture]])
        values = preset.model_dump(mode="json", by_alias=True)
        if not params.knowledge.source:
            values["lambda"] = 0.0
    changes = dict(flattened({key: values[key] for key in _MODEL_KEYS}))
    return changes | {"knowledge.tagger": values["knowledge"]["tagger"]}


def _references(params: Params) -> list[list[str]]:
    prepare_captions()
    photos = read_captions(paths.captions("test", bool(params.translate.model)))
    return [photo.captions for photo in photos]


def _slug(text: str) -> str:
    return "-".join(text.replace(",", "").split())
