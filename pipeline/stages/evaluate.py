"""Score the XE and the SCST model on the test split, and ship the better one on validation."""

import logging
import shutil
from dataclasses import asdict, replace

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.decoding.beam import search_all
from kgcap.decoding.reranking import Reranker
from kgcap.decoding.settings import Decoding
from kgcap.errors import MixedRuns
from kgcap.metrics.bootstrap import intervals
from kgcap.metrics.predictions import write_predictions
from kgcap.metrics.scores import Scorer, format_scores
from kgcap.models.folder import TrainedModel, read_description
from kgcap.runtime.devices import pick_device
from kgcap.runtime.progress import progress_bar
from kgcap.storage.files import replacing, write_json
from kgcap.text.identifying import check_script

from ..config import paths
from ..config.params import Params
from .shared.judging import Written, gather_evidence
from .shared.models import load_model
from .shared.split_inputs import open_inputs

log = logging.getLogger(__name__)
_RERANKED_AT_ONCE = 8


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
    references = [photo.captions for photo in photos]
    with (
        Scorer(references, settings.tokenizer, language, settings.unit) as scorer,
        replacing(paths.TEST_RESULTS) as results,
    ):
        written = {p: _caption(model, photos, reranker, params) for p, model in models.items()}
        untuned = _caption_untuned(models[best], photos, params)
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
        statistics = {
            "verdict": asdict(verdict),
            "evidence": asdict(evidence),
            "intervals": intervals(measures),
            "cut_off": {phase: own.cut_off for phase, own in written.items()},
            "CIDEr_by_photo": measures[best]["CIDEr"].by_photo.tolist(),
        }
        write_json(results / paths.STATISTICS.name, statistics)

    replace(models[best], decoding=reranker.decoding).save(paths.BEST_MODEL)
    write_json(paths.METRICS, scores[best] | {"model": best}, indent=2)
    log.info("The %s model is the best on validation. It is in %s.", best.upper(), paths.BEST_MODEL)


def _caption(
    model: TrainedModel, photos: list[Photo], reranker: Reranker, params: Params
) -> Written:
    decoding, tokenizer = reranker.decoding, model.network.tokenizer
    with open_inputs("test", model) as inputs:
        if inputs.regions.names != [photo.name for photo in photos]:
            raise MixedRuns("The test features and captions are of different photos")
        found = search_all(model.with_knowledge(), inputs, decoding, decoding.candidates)
    files, chosen = [paths.located(params.data.images) / photo.name for photo in photos], []
    with progress_bar("choosing", len(photos), "photo") as progress:
        for start in range(0, len(photos), _RERANKED_AT_ONCE):
            block = slice(start, start + _RERANKED_AT_ONCE)
            chosen += [own[0].ids for own in reranker(files[block], found[block], tokenizer)]
            progress.update(len(files[block]))
    cut_off = [row for row, ids in enumerate(chosen) if ids[-1] != tokenizer.end]
    return Written(list(map(tokenizer.text, chosen)), cut_off)


def _caption_untuned(model: TrainedModel, photos: list[Photo], params: Params) -> Written | None:
    """As it comes: greedily, and with no knowledge or reranking."""
    with model.network.untuned() as is_pretrained:
        if not is_pretrained:
            return None
        greedy = Reranker(Decoding(1), pick_device())
        return _caption(replace(model, knowledge_weight=0), photos, greedy, params)
