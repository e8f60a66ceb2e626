"""Score the XE and the SCST model on the test split, and ship the better one on validation."""

import logging
import shutil
from dataclasses import asdict, replace
from typing import Any

from kgcap.data.formats import read_captions
from kgcap.decoding.reranking import Reranker
from kgcap.decoding.settings import Decoding
from kgcap.metrics.bootstrap import Measure, intervals
from kgcap.metrics.overlap import cider
from kgcap.metrics.predictions import write_predictions
from kgcap.metrics.scores import Scorer, format_scores
from kgcap.models.folder import TrainedModel, read_description
from kgcap.runtime.devices import pick_device
from kgcap.storage.digests import digest
from kgcap.storage.files import replacing, write_json
from kgcap.text.identifying import check_script
from kgcap.text.languages import tokenize

from ..config import paths
from ..config.params import Params
from .shared.captioning import Written, caption_split
from .shared.judging import gather_evidence
from .shared.models import load_model
from .shared.tags import tag_set_for

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    settings, source = params.evaluate, paths.captions("test", bool(params.translate.model))
    kept = {phase: read_description(paths.model(phase))["validation"] for phase in paths.PHASES}
    phases = [phase for phase in paths.PHASES if kept[phase]["epoch"]]
    best = max(phases, key=lambda phase: kept[phase]["CIDEr"])
    models = {phase: load_model(paths.model(phase), pick_device(), params) for phase in phases}
    photos, language = read_captions(source), models[best].vocabulary.language
    check_script(photos, language, str(source), "text.language")

    decoding = Decoding(**settings.model_dump(exclude={"tokenizer", "unit"}))
    reranker = Reranker(decoding, pick_device(), paths.located)
    changes: dict[str, Any] = {"decoding": reranker.decoding}
    if params.tagger:
        tag_set = tag_set_for(models[best], params.tagger, params)
        changes |= {"tag_set": tag_set, "knowledge_weight": params.knowledge_weight}
    models = {phase: replace(model, **changes) for phase, model in models.items()}
    references = [photo.captions for photo in photos]
    with (
        Scorer(references, settings.tokenizer, language, settings.unit) as scorer,
        replacing(paths.TEST_RESULTS) as results,
    ):
        written = {phase: caption_split(model, "test", params) for phase, model in models.items()}
        untuned = _caption_untuned(models[best], params)
        evidence = gather_evidence(written[best], untuned, photos, scorer, language, params)
        print(verdict := evidence.verdict(), end="\n\n")

        scores, measures = {}, {p: scorer.measure(own.captions) for p, own in written.items()}
        for phase in phases:
            scores[phase] = scorer.signed(measures[phase])
            scores[phase]["signature"] = f"{decoding.signature}|{scores[phase]['signature']}"
            captions = written[phase].captions
            write_predictions(results / paths.test_captions(phase).name, photos, captions)
            write_json(results / paths.test_scores(phase).name, scores[phase], indent=2)
            print(f"{phase.upper()} model\n{format_scores(scores[phase])}\n")
        if "scst" not in phases:  # DVC needs every declared file.
            write_json(results / paths.test_captions("scst").name, [])
            write_json(results / paths.test_scores("scst").name, {})
        shutil.copy(results / paths.test_captions(best).name, results / paths.COCO_RESULTS.name)
        validation = _validation_cider(models[best], params)
        statistics = {
            "verdict": asdict(verdict),
            "evidence": asdict(evidence),
            "intervals": intervals(measures),
            "cut_off": {phase: own.cut_off for phase, own in written.items()},
            "tags": written[best].tags,
            "CIDEr_by_photo": measures[best]["CIDEr"].by_photo.tolist(),
            "val_CIDEr_by_photo": validation.by_photo.tolist(),
            "references": {split: _references_digest(split, params) for split in ("val", "test")},
        }
        write_json(results / paths.STATISTICS.name, statistics)

    models[best].save(paths.BEST_MODEL)
    chosen = {"val_CIDEr": validation.score, "model": best}
    write_json(paths.METRICS, scores[best] | chosen, indent=2)
    log.info("The %s model is the best on validation. It is in %s.", best.upper(), paths.BEST_MODEL)


def _caption_untuned(model: TrainedModel, params: Params) -> Written | None:
    """As it comes: greedily, and with no knowledge or reranking."""
    with model.network.untuned() as is_pretrained:
        plain = replace(model, knowledge_weight=0, decoding=Decoding(1))
        return caption_split(plain, "test", params) if is_pretrained else None


def _validation_cider(model: TrainedModel, params: Params) -> Measure:
    """Decoded and counted as the test is, so that those settings can be chosen by it."""
    photos = read_captions(paths.captions("val", bool(params.translate.model)))

    def split(texts: list[str]) -> list[str]:
        return list(map(" ".join, tokenize(texts, model.vocabulary.language, params.evaluate.unit)))

    def score(model: TrainedModel) -> Measure:
        return cider(split(caption_split(model, "val", params).captions), references)

    references = [split(photo.captions) for photo in photos]
    own = score(model)
    if model.tag_set and not model.tag_set.is_idle:
        untagged = score(replace(model, knowledge_weight=0))
        log.info(
            "On validation, CIDEr is %.3f with tags, and %.3f without.", own.score, untagged.score
        )
    return own


def _references_digest(split: str, params: Params) -> str:
    """By it, `kgcap compare` knows whether two runs' scores can be paired."""
    photos = read_captions(paths.captions(split, bool(params.translate.model)))
    return digest([[photo.name, photo.captions] for photo in photos])
