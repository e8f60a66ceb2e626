"""What a model knows of each detector class, and which of a photo's detections count."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from kgcap.storage.files import check_format, read_json, write_json

FORMAT_VERSION = 1
OWN_NAME = "Self"
"""The relation of a word to the object that it names."""


class RelatedWord(NamedTuple):
    word: str
    relation: str
    p: float


@dataclass(frozen=True)
class Knowledge:
    words: dict[str, list[RelatedWord]]
    """For every class of the detector, its words in the vocabulary."""
    objects: int
    min_score: float

    def top_objects(self, classes: list[str], scores: list[float]) -> list[str]:
        """A photo's best distinct classes; fewer than `objects` if too few reach `min_score`."""
        ranked = sorted(zip(classes, scores, strict=True), key=lambda pair: -pair[1])
        distinct = dict.fromkeys(name for name, score in ranked if score >= self.min_score)
        return list(distinct)[: self.objects]

    def source_of(self, word: str, objects: list[str]) -> tuple[str, RelatedWord] | None:
        """The object and the edge that give a word its p, if any does."""
        found = ((name, e) for name in objects for e in self.words[name] if e.word == word)
        return max(found, key=lambda pair: pair[1].p, default=None)

    def save(self, path: Path) -> None:
        write_json(path, {"format_version": FORMAT_VERSION, **vars(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, "knowledge file", stored.get("format_version"), FORMAT_VERSION)
        words = {name: [RelatedWord(*e) for e in rows] for name, rows in stored["words"].items()}
        return cls(words, stored["objects"], stored["min_score"])
