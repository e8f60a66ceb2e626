"""A synthetic project of COCO's size, or a share of it."""

import gzip
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from kgcap.pipeline.config.params import Params
from kgcap.pipeline.config.project import create_project, starting_params
from kgcap.storage.files import write_json

from . import workload as w

PHOTOS = {"train": 113_287, "val": 5000, "test": 5000}
EDGES = 34_000_000
_WORDS, _CONCEPTS, _EDGES_AT_ONCE = 28_000, 1_200_000, 100_000
_RELATIONS = ("RelatedTo", "IsA", "UsedFor", "AtLocation", "Synonym", "FormOf", "Antonym")
_SOURCES = [{"contributor": "/s/resource/synthetic/words", "process": "/s/process/synthetic/1"}]


def make_project(folder: Path, share: float) -> None:
    """The coco preset with one epoch of each phase, and a detector that takes almost no time."""
    rng, classes = np.random.default_rng(0), _write_small_detector(folder / "detector")
    words = [name for name in classes if name.isalpha()]
    words = [*map(_spell, range(200)), *words, *map(_spell, range(200, _CONCEPTS))]
    _write_photos_and_captions(folder, share, words[:_WORDS], rng)
    _write_dump(folder / "assertions.csv.gz", round(share * EDGES), words, rng)
    files = (folder / "captions.json", folder / "images", folder / "assertions.csv.gz")
    values = starting_params(folder, "coco", *files).model_dump(by_alias=True)
    values["features"].update(backend="detr", detector="detector", detector_size=32, batch_size=64)
    values["knowledge"]["min_score"] = 0.0
    values["xe"]["epochs"] = values["scst"]["epochs"] = 1
    create_project(folder, Params.model_validate(values))


def _spell(number: int) -> str:
    syllable = "bdfgklmnprstvz"[number % 14] + "aeiou"[number // 14 % 5]
    return syllable + _spell(number // 70) if number >= 70 else syllable


def _zipf(words: list[str], rng: np.random.Generator, power: float) -> Iterator[str]:
    cumulative = (np.arange(1, len(words) + 1) ** -power).cumsum()
    while True:
        drawn = cumulative.searchsorted(cumulative[-1] * rng.random(100_000))
        yield from map(words.__getitem__, drawn.tolist())


def _write_small_detector(folder: Path) -> list[str]:
    """Untrained and tiny, but with DETR's classes and 2048-d features."""
    names = transformers.AutoConfig.from_pretrained(w.DETECTOR).id2label
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 8, 8, w.FEATURE_WIDTH], depths=[1] * 4
    )
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = transformers.DetrConfig(
        backbone_config=backbone, id2label=names, d_model=32, num_queries=w.REGIONS, **sizes
    )
    torch.manual_seed(0)
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
    transformers.AutoImageProcessor.from_pretrained(w.DETECTOR).save_pretrained(folder)
    return list(names.values())


def _write_photos_and_captions(
    folder: Path, share: float, words: list[str], rng: np.random.Generator
) -> None:
    (folder / "images").mkdir()
    stream, records = _zipf(words, rng, 1.1), []
    for split, count in PHOTOS.items():
        for number in range(round(share * count)):
            name = f"{split}-{number:06}.jpg"
            # Each is new noise, since a copy of a test photo would be left out.
            pixels = rng.integers(256, size=(32, 32, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / "images" / name)
            lengths = rng.normal(10.5, 2.4, w.CAPTIONS).round().clip(6).astype(int)
            sentences = [{"raw": " ".join(islice(stream, n)).capitalize() + "."} for n in lengths]
            records.append({"filename": name, "split": split, "sentences": sentences})
    write_json(folder / "captions.json", {"images": records})


def _write_dump(path: Path, edges: int, words: list[str], rng: np.random.Generator) -> None:
    """As in the real dump, lines are some 250 bytes, and a tenth join two English concepts."""
    stream = _zipf(words, rng, 0.8)
    notes = {"dataset": "/d/synthetic", "license": "cc:by/4.0", "sources": _SOURCES, "weight": 1.0}
    last_column = json.dumps(notes)

    def block(language: str, suffix: str) -> bytes:
        lines = []
        for number in range(_EDGES_AT_ONCE):
            relation = f"/r/{_RELATIONS[number % len(_RELATIONS)]}"
            start, end = f"/c/{language}/{next(stream)}{suffix}/n", f"/c/en/{next(stream)}"
            lines.append(f"/a/[{relation}/,{start}/,{end}/]\t{relation}\t{start}\t{end}\t")
        return gzip.compress("".join(f"{line}{last_column}\n" for line in lines).encode(), 4)

    foreign = block("ja", "語")  # A gzip file may be many members, so this one is repeated.
    with path.open("wb") as file:
        for number in range(edges // _EDGES_AT_ONCE):
            file.write(foreign if number % 10 else block("en", ""))
