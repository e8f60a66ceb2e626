"""How well texts describe a photo, by SigLIP."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgcap.data.pixels import Source
from kgcap.runtime.devices import can_run_bfloat16
from kgcap.runtime.model_names import Locate, as_given, without_revision
from kgcap.runtime.pretrained import load_processor
from kgcap.vision.model_files import TOKENIZER_FILES, Kind, ModelFiles
from kgcap.vision.siglip import TextTower, VisionTower
from kgcap.vision.squares import as_batch, load_squares
from kgcap.vision.weights import Weights, check_unchanged

_SIGLIP = Kind(
    "a SigLIP model with both towers, in transformers' format",
    "google/siglip2-base-patch16-224",
    lambda config: config.get("model_type") == "siglip",
    text_files=TOKENIZER_FILES,
)
_PHOTOS_AT_ONCE = 8
_TEXTS_AT_ONCE = {"cpu": 16, "cuda": 256}


class Matcher:
    """Each tower is loaded when it is first used."""

    def __init__(
        self,
        name: str,
        device: torch.device,
        recorded: Weights | None = None,
        locate: Locate = as_given,
        role: str = "reranker",
    ) -> None:
        self._files = files = ModelFiles.as_recorded(role, name, _SIGLIP, recorded, locate)
        self.weights, self._device = Weights(revision=files.revision, digest=files.digest()), device
        if recorded:
            check_unchanged(role, name, recorded, self.weights)

    @property
    def signature(self) -> str:
        version = self.weights["revision"] or self.weights["digest"]
        return f"{without_revision(self._files.name)}@{version[:7]}"

    @cached_property
    def _vision(self) -> VisionTower:
        return VisionTower(self._files, self._device, can_run_bfloat16(self._device))

    @cached_property
    def _text(self) -> TextTower:
        return TextTower(self._files, self._device, can_run_bfloat16(self._device))

    @torch.no_grad()
    def see(self, photos: Sequence[Source]) -> Tensor:
        """Unit vectors [photos, width]."""
        vectors, square = [], self._vision.square
        for start in range(0, len(photos), _PHOTOS_AT_ONCE):
            loaded = [load_squares(photo, [square]) for photo in photos[start:][:_PHOTOS_AT_ONCE]]
            vectors.append(self._vision(as_batch(loaded)[square]).whole)
        return normalize(torch.cat(vectors))

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width]. SigLIP knows lower case, padded to its full length."""
        lowered = [text.lower().rstrip(".") for text in texts]
        rows = {text: row for row, text in enumerate(dict.fromkeys(lowered))}
        tokenizer, length = self._tokenizer, self._text.length
        ids = tokenizer(list(rows), padding="max_length", truncation=True, max_length=length)
        batches = torch.tensor(ids.input_ids).split(_TEXTS_AT_ONCE[self._device.type])
        vectors = torch.cat(list(map(self._text, batches)))
        return normalize(vectors)[[rows[text] for text in lowered]]

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return load_processor(AutoTokenizer, self._files.name, self._files.folder)

    def cosines(
        self, photos: Sequence[Source], texts: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """Of each photo with each of its own texts."""
        read = self.read(list(chain(*texts))).split(list(map(len, texts)))
        return [(own @ seen).tolist() for own, seen in zip(read, self.see(photos), strict=True)]
