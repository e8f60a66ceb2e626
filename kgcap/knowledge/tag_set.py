"""What a model keeps in order to tag photos: the concepts, their vectors, and usual photos'."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgcap.knowledge.concepts import Concept
from kgcap.knowledge.habits import Habit
from kgcap.vision.weights import Weights


class Entry(NamedTuple):
    """A concept, as this model's captions would name it."""

    concept: Concept
    forms: tuple[str, str]
    """Singular and plural, in the captions' language."""
    uses: int
    """In the training captions."""
    is_own: bool = False
    """Whether it is from the user's table."""


@dataclass(frozen=True)
class TagSettings:
    tagger: str
    """A SigLIP model."""
    files: Weights
    tags: int
    """The most built-in concepts that a photo is tagged with."""
    weighting: bool = True
    reasoning: bool = True
    doubt: float = 2.0
    """Taken off the log odds that a caption would name a concept."""


@dataclass(frozen=True)
class TagSet:
    """Its vectors are `packed`."""

    settings: TagSettings
    entries: list[Entry]
    meanings: np.ndarray
    """Of each entry's text. An idle tag set may have none."""
    background: np.ndarray
    """Of some training photos."""
    examples: dict[str, np.ndarray]
    """Of the example photos, by the concept's name."""
    habits: Sequence[Habit] = ()

    @property
    def is_idle(self) -> bool:
        return not (self.settings.tags or any(entry.is_own for entry in self.entries))

    def as_arrays(self) -> dict[str, np.ndarray]:
        """The user's paths are left out."""
        entries = [e._replace(concept=e.concept._replace(examples=())) for e in self.entries]
        described: dict[str, Any] = {"settings": asdict(self.settings), "entries": entries}
        described["habits"] = [(habit.words, habit.least_fit) for habit in self.habits]
        text = json.dumps(described | {"examples": list(self.examples)}, ensure_ascii=False)
        return {
            "description": np.frombuffer(text.encode(), np.uint8),
            "meanings": self.meanings,
            "background": self.background,
            **{f"examples {n}": vectors for n, vectors in enumerate(self.examples.values())},
            **{f"habit {n}": habit.directions for n, habit in enumerate(self.habits)},
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        stored = json.loads(arrays["description"].tobytes())
        entries = [
            Entry(Concept(*map(_frozen, concept)), *map(_frozen, rest))
            for concept, *rest in stored["entries"]
        ]
        examples = {name: arrays[f"examples {n}"] for n, name in enumerate(stored["examples"])}
        habits = [
            Habit(tuple(words), arrays[f"habit {n}"], least_fit)
            for n, (words, least_fit) in enumerate(stored.get("habits", []))
        ]
        settings = TagSettings(**stored["settings"])
        return cls(settings, entries, arrays["meanings"], arrays["background"], examples, habits)


def packed(vectors: Tensor) -> np.ndarray:
    """Their directions, in a byte a number."""
    return (127 * vectors / vectors.abs().amax(1, keepdim=True)).round().char().cpu().numpy()


def unpacked(vectors: np.ndarray) -> Tensor:
    return normalize(torch.tensor(vectors, dtype=torch.float32))


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
