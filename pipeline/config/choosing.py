"""Choosing a new project's settings from the user's captions, or from an earlier model."""

import logging
import math
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kgcap.data.formats import read_captions
from kgcap.data.readers.reading import NamedColumns
from kgcap.data.seen import seen_by
from kgcap.errors import KgcapError
from kgcap.metrics.health import repeating_share
from kgcap.models.architectures import custom_class
from kgcap.runtime.model_names import without_revision
from kgcap.text.coverage import choose_epochs
from kgcap.text.identifying import identify, language_name
from kgcap.text.languages import units_of
from kgcap.text.vocabulary import Language, Unit, Vocabulary
from kgcap.vision.stored_settings import current_settings
from kgcap.vision.weights import recorded_weights

from .params import Features, Model
from .presets import PRESETS

log = logging.getLogger(__name__)
FOR_ANY_CAPTIONS = ("best", "fast", "detector")
_OFTEN = 0.25
_MODELS = {
    "best": "a pretrained vision-language model, tuned on your captions",
    "fast": "an LSTM on a SigLIP 2 grid, which needs thousands of photos",
    "detector": "the first paper's LSTM on a detector's regions, which can use --knowledge",
}


@dataclass(frozen=True)
class Collection:
    """What a captions file holds."""

    columns: NamedColumns
    photos: int
    captions: int
    words: int
    language: Language
    repeating: float
    """The share of the captions that repeat a pair of words."""

    @classmethod
    def read(cls, path: Path, columns: NamedColumns) -> Self:
        photos = read_captions(path, columns)
        texts = [text for photo in photos for text in photo.captions]
        name = language_name(language := identify(texts))
        log.info(f"Found {len(photos):,} photos, with {len(texts):,} captions in {name}.")
        is_spaced = "char" not in units_of(language)
        split = [text.lower().split() if is_spaced else text for text in texts]
        sizes = (len(photos), len(texts), sum(map(len, split)))
        return cls(columns, *sizes, language, repeating_share(split))

    def minutes(self, preset: str) -> int:
        """For `dvc repro` on two cores with bfloat16, roughly."""
        if preset == "best":
            epoch = 0.12 * self.photos + 0.003 * self.words
            seconds = 0.7 * self.photos + choose_epochs(int(0.8 * self.captions)) * epoch
        else:
            seconds = 0.1 * self.photos + 0.006 * self.words
        return 3 + math.ceil(seconds / 60)


def suited_settings(found: Collection, preset: str | None, has_knowledge: bool) -> dict[str, Any]:
    """The values of the preset that suits the captions. It says what it chose."""
    preset = preset or ("detector" if has_knowledge else "best")
    if preset == "best" and found.language == "zh":
        log.info("The pretrained model of `best` hardly knows Chinese, and the LSTM does better.")
        preset = "fast"
    if has_knowledge and found.language not in ("en", "zh"):
        raise KgcapError("Knowledge works only in English and Chinese. Leave out --knowledge.")
    log.info("The preset is `%s`: %s.", preset, _MODELS[preset])
    minutes = found.minutes(preset)
    log.info(
        "Expect about %d minutes on two recent CPU cores, or %d on older ones.",
        minutes,
        3 * minutes,
    )
    values = deepcopy(PRESETS[preset])
    _set_language(values, found.language, units_of(found.language)[0])
    if found.repeating > _OFTEN:  # Long descriptions do, and the model should write as they do.
        values["evaluate"]["repeat_penalty"] = 0.0
    return values


def continuing_settings(model: Path) -> dict[str, Any]:
    """The values of the nearest preset, with all that must be as it was in the earlier model."""
    from kgcap.models.folder import read_description

    description = read_description(model)
    seen_by(model)
    network, features = description["network"], current_settings(description["features"])
    if custom_class(network["architecture"]) or features["backend"] == "detectron2":
        raise KgcapError(
            f"{model} names files that can run code, so its settings are not copied. If it is "
            "yours, copy its project's params.yaml, and set data and model.start_from there."
        )
    preset = {"vlm": "best", "grid": "fast"}.get(features["backend"], "detector")
    values = deepcopy(PRESETS[preset])
    values["features"] = {key: features[key] for key in features.keys() & Features.model_fields}
    values["features"]["precision"] = "auto"
    for role, weights in recorded_weights(features).items():
        if weights["revision"]:
            values["features"][role] = f"{without_revision(features[role])}@{weights['revision']}"
    shared = network.keys() & Model.model_fields.keys() - {"max_length"}
    own = network.keys() - shared - {"max_length", "feature_width"}
    values["model"] |= {key: network[key] for key in shared}
    values["model"]["options"] = {key: network[key] for key in sorted(own)}
    vocabulary = Vocabulary.load(model / "vocabulary.json")
    _set_language(values, vocabulary.language, vocabulary.unit)
    log.info("Training will go on from %s, with the settings of the `%s` preset.", model, preset)
    return values


def _set_language(values: dict[str, Any], language: Language, unit: Unit) -> None:
    values["text"] |= {"language": language, "unit": unit}
    values.setdefault("evaluate", {})["unit"] = units_of(language)[0]
