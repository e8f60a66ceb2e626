"""A trained model as a folder of JSON and safetensors. Loading one runs no code unless trusted."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from kgcap.data.seen import SEEN
from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError
from kgcap.knowledge.prior import Knowledge
from kgcap.knowledge.tag_set import TagSet
from kgcap.models.architectures import custom_class
from kgcap.models.base_model import BaseModel
from kgcap.models.interface import CaptionModel, Trainable
from kgcap.models.registry import build_model, find_architecture
from kgcap.models.with_knowledge import with_knowledge
from kgcap.runtime.model_names import Locate, as_given
from kgcap.storage.arrays import read_arrays, write_arrays
from kgcap.storage.digests import arrays_digest, digest
from kgcap.storage.files import check_format, read_json, replacing, write_json
from kgcap.text.vocabulary import Vocabulary
from kgcap.vision.stored_settings import current_settings

FORMAT_VERSION = 4
FILES = ("model.json", "weights.safetensors", "vocabulary.json", "knowledge.json")
TAGS = "tags: "
"""How the names of the tag set's arrays start, in the weights file."""


@dataclass(frozen=True)
class TrainedModel:
    architecture: str
    network: CaptionModel
    vocabulary: Vocabulary
    knowledge: Knowledge
    knowledge_weight: float
    """The lambda that it was trained with, or that of its tags."""
    features: dict[str, Any]
    """The settings of the detector and the encoder that it was trained on."""
    validation: dict[str, float]
    """The epoch that was kept, and its validation scores."""
    decoding: Decoding
    """What it was last scored with."""
    seen: np.ndarray | None = None
    """Hashes of the photos that it and its forerunners trained on. Formats 1 and 2 have none."""
    tag_set: TagSet | None = None
    """With one, knowledge comes from tags, and only in decoding."""

    @property
    def uses_knowledge(self) -> bool:
        has_words = not self.tag_set.is_idle if self.tag_set else any(self.knowledge.words.values())
        return bool(self.knowledge_weight) and has_words

    def with_knowledge(self) -> Trainable:
        return with_knowledge(self.network, self.knowledge_weight)

    def save(self, folder: Path) -> None:
        weights = {
            name: part.cpu().numpy() for name, part in self.network.trainable_state().items()
        }
        if self.seen is not None:
            weights[SEEN] = self.seen
        if self.tag_set:
            weights |= {TAGS + name: array for name, array in self.tag_set.as_arrays().items()}
        description = {
            "format_version": FORMAT_VERSION,
            "network": {"architecture": self.architecture, **asdict(self.network.config)},
            "knowledge_weight": self.knowledge_weight,
            "features": self.features,
            "validation": self.validation,
            "decoding": asdict(self.decoding),
            "digests": _digests(weights, self.vocabulary, self.knowledge),
        }
        with replacing(folder) as draft:
            write_json(draft / "model.json", description, indent=2)
            write_arrays(draft / "weights.safetensors", weights)
            self.vocabulary.save(draft / "vocabulary.json")
            self.knowledge.save(draft / "knowledge.json")

    @classmethod
    def load(
        cls, folder: Path, device: torch.device, trust_code: bool = False, locate: Locate = as_given
    ) -> Self:
        description = read_description(folder)
        architecture = description["network"]["architecture"]
        if custom_class(architecture) and not trust_code:
            raise KgcapError(
                f"{folder} needs the class {architecture}, and importing that file runs its code. "
                "If you trust it, give --trust-code, or trust_code=True."
            )
        weights = read_arrays(folder / "weights.safetensors")
        vocabulary = Vocabulary.load(folder / "vocabulary.json")
        knowledge = Knowledge.load(folder / "knowledge.json")
        found, seen = _digests(weights, vocabulary, knowledge), weights.pop(SEEN, None)
        tags = {k.removeprefix(TAGS): weights.pop(k) for k in list(weights) if k.startswith(TAGS)}
        if foreign := [name for name, own in description["digests"].items() if own != found[name]]:
            raise KgcapError(
                f"In {folder}, model.json is from another run than {' and '.join(foreign)}. "
                "Copy the whole folder again."
            )
        features = current_settings(description["features"])
        network = build_model(
            find_architecture(architecture, locate),
            vocabulary,
            description["network"],
            base=BaseModel(features, locate),
        )
        try:
            network.load_trainable_state({k: torch.from_numpy(v) for k, v in weights.items()})
        except RuntimeError as error:
            raise KgcapError(
                f"The weights in {folder} do not fit {architecture} and its vocabulary. Copy the "
                f"whole folder again, with the code that it was trained with.\n{error}"
            ) from error
        return cls(
            architecture,
            network.to(device).eval(),
            vocabulary,
            knowledge,
            description["knowledge_weight"],
            features,
            description["validation"],
            Decoding(**description["decoding"]),
            seen,
            TagSet.from_arrays(tags) if tags else None,
        )


def read_description(folder: Path) -> dict[str, Any]:
    """model.json, in today's format."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise KgcapError(
            f"{folder} is not a complete kgcap model: it lacks {', '.join(missing)}. "
            "Name a project's results/model, which `dvc repro` writes, or a copy of it."
        )
    description = read_json(folder / "model.json")
    check_format(folder, "model", description.get("format_version"), FORMAT_VERSION)
    if description["format_version"] < 3:
        # Lambda and the length penalty were the network's. Format 1 had no penalty or digests.
        network, beam_size = description["network"], description["beam_size"]
        decoding = {"beam_size": beam_size, "length_penalty": network.get("length_penalty", 0.0)}
        moved = {"knowledge_weight": network["knowledge_weight"], "decoding": decoding}
        return {"digests": {}} | description | moved
    return description


def _digests(
    weights: dict[str, Any], vocabulary: Vocabulary, knowledge: Knowledge
) -> dict[str, str]:
    """Of what the files hold, which git's changing of line ends leaves alone."""
    return {
        "weights.safetensors": arrays_digest(weights),
        "vocabulary.json": vocabulary.origin["vocabulary"],
        "knowledge.json": digest(vars(knowledge)),
    }
