"""A trained model as a folder of JSON and safetensors: loading one runs no pickled code."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch

from kgcap.errors import KgcapError
from kgcap.knowledge.prior import Knowledge
from kgcap.models.interface import CaptionModel, ModelConfig
from kgcap.models.registry import build_model
from kgcap.storage.arrays import read_arrays, write_arrays
from kgcap.storage.digests import arrays_digest, digest
from kgcap.storage.files import check_format, read_json, replacing, write_json
from kgcap.text.vocabulary import Vocabulary

FORMAT_VERSION = 2  # Format 1 has no digests, and no length penalty.
_FILES = ("model.json", "weights.safetensors", "vocabulary.json", "knowledge.json")


@dataclass(frozen=True)
class TrainedModel:
    network: CaptionModel
    vocabulary: Vocabulary
    knowledge: Knowledge
    features: dict[str, Any]
    """The settings of the detector and the encoder that it was trained on."""
    validation: dict[str, float]
    """The epoch that was kept, and its validation scores."""
    beam_size: int
    """That it was last scored with."""

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        description = {
            "format_version": FORMAT_VERSION,
            "network": asdict(self.network.config),
            "features": self.features,
            "validation": self.validation,
            "beam_size": self.beam_size,
            "digests": _digests(weights, self.vocabulary, self.knowledge),
        }
        with replacing(folder) as draft:
            write_json(draft / "model.json", description, indent=2)
            write_arrays(draft / "weights.safetensors", weights)
            self.vocabulary.save(draft / "vocabulary.json")
            self.knowledge.save(draft / "knowledge.json")

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> Self:
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise KgcapError(
                f"{folder} is not a whole kgcap model: it lacks {', '.join(missing)}. "
                "Name a project's results/model, which `dvc repro` writes, or a copy of it."
            )
        description = read_json(folder / "model.json")
        check_format(folder, "model", description.get("format_version"), FORMAT_VERSION)
        config = ModelConfig(**description["network"])
        weights = read_arrays(folder / "weights.safetensors")
        vocabulary = Vocabulary.load(folder / "vocabulary.json")
        knowledge = Knowledge.load(folder / "knowledge.json")
        found = _digests(weights, vocabulary, knowledge)
        foreign = [
            name for name, own in description.get("digests", {}).items() if own != found[name]
        ]
        if foreign or len(vocabulary) != config.vocabulary_size:
            raise KgcapError(
                f"In {folder}, model.json is from another run than "
                f"{' and '.join(foreign) or 'vocabulary.json'}. Copy the whole folder again."
            )
        network = build_model(config)
        network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
        return cls(
            network.to(device).eval(),
            vocabulary,
            knowledge,
            description["features"],
            description["validation"],
            description["beam_size"],
        )


def _digests(
    weights: dict[str, Any], vocabulary: Vocabulary, knowledge: Knowledge
) -> dict[str, str]:
    """Of what the files hold, which git's changing of line ends leaves alone."""
    return {
        "weights.safetensors": arrays_digest(weights),
        "vocabulary.json": vocabulary.origin["vocabulary"],
        "knowledge.json": digest(vars(knowledge)),
    }
