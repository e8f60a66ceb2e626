"""Score the XE and the SCST model on the test split, and ship the better one on validation."""

import logging
import shutil
from dataclasses import replace

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.decoding.beam import caption_all
from kgcap.decoding.settings import Decoding
from kgcap.errors import MixedRuns
from kgcap.metrics.bootstrap import intervals
from kgcap.metrics.predictions import write_predictions
from kgcap.metrics.scores import Scorer, format_scores
from kgcap.models.folder import TrainedModel
from kgcap.runtime.devices import pick_device
from kgcap.storage.files import replacing, write_json
from kgcap.text.languages import check_language

from ..config import paths
from ..config.params import Params
from .shared.models import load_model
from .shared.split_inputs import open_inputs

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    settings, source = params.evaluate, paths.captions("test", bool(params.translate.model))
    models = {
        phase: load_model(paths.model(phase), pick_device(), params) for phase in paths.PHASES
    }
    if not models["scst"].validation["epoch"]:
        del models["scst"]
    photos, language = read_captions(source), models["xe"].vocabulary.language
    check_language(photos, language, str(source), "text.language")
    best = max(models, key=lambda phase: models[phase].validation["CIDEr"])
    decoding, scores, measures = Decoding(settings.beam_size, settings.length_penalty), {}, {}
    with (
        Scorer([p.captions for p in photos], settings.tokenizer, language, settings.unit) as scorer,
        replacing(paths.TEST_RESULTS) as results,
    ):
        for phase, model in models.items():
            captions = _caption_test_photos(model, photos, decoding)
            measures[phase] = scorer.measure(captions)
            scores[phase] = scorer.signed(measures[phase])
            scores[phase]["signature"] = f"beam:{settings.beam_size}|{scores[phase]['signature']}"
            write_predictions(results / paths.test_captions(phase).name, photos, captions)
            write_json(results / paths.test_scores(phase).name, scores[phase], indent=2)
            print(f"{phase.upper()} model\n{format_scores(scores[phase])}\n")
        if "scst" not in models:  # DVC needs every declared file.
            write_json(results / paths.test_captions("scst").name, [])
            write_json(results / paths.test_scores("scst").name, {})
        shutil.copy(results / paths.test_captions(best).name, results / paths.COCO_RESULTS.name)
        by_photo = measures[best]["CIDEr"].by_photo.tolist()
        statistics = {"intervals": intervals(measures), "CIDEr_by_photo": by_photo}
        write_json(results / paths.STATISTICS.name, statistics)

    replace(models[best], decoding=decoding).save(paths.BEST_MODEL)
    write_json(paths.METRICS, scores[best] | {"model": best}, indent=2)
    log.info("The %s model is the best on validation. It is in %s.", best.upper(), paths.BEST_MODEL)


def _caption_test_photos(model: TrainedModel, photos: list[Photo], decoding: Decoding) -> list[str]:
    with open_inputs("test", model) as inputs:
        if inputs.regions.names != [photo.name for photo in photos]:
            raise MixedRuns("The test features and captions are of different photos")
        captions = caption_all(model.with_knowledge(), inputs, decoding)
    return list(map(model.network.tokenizer.text, captions))
