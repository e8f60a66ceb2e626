"""How well texts describe a photo, by SigLIP."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from weakref import WeakValueDictionary

import torch
from PIL.Image import Resampling
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from kgcap.data.pixels import Source
from kgcap.runtime.devices import can_run_bfloat16
from kgcap.runtime.model_names import Locate, as_given, without_revision
from kgcap.runtime.pretrained import load_network, load_processor
from kgcap.vision.model_files import TOKENIZER_FILES, Kind, ModelFiles
from kgcap.vision.pixel_model import PixelModel
from kgcap.vision.squares import Square, as_batch, load_squares
from kgcap.vision.weights import Weights, check_unchanged

_SIGLIP = Kind(
    "a SigLIP model with both towers, in transformers' format",
    "google/siglip2-base-patch16-224",
    lambda config: config.get("model_type") == "siglip",
    text_files=TOKENIZER_FILES,
)
_PHOTOS_AT_ONCE, _TEXTS_AT_ONCE = 8, 16


class Matcher:
    """The network is loaded when it is first used."""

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
    def _towers(self) -> "_Towers":
        key = (self.weights["digest"], self._device)
        _IN_USE[key] = towers = _IN_USE.get(key) or _Towers(self._files, self._device)
        return towers

    @torch.no_grad()
    def see(self, photos: Sequence[Source]) -> Tensor:
        """Unit vectors [photos, width]."""
        vectors, square = [], self._towers.square
        for start in range(0, len(photos), _PHOTOS_AT_ONCE):
            loaded = [load_squares(photo, [square]) for photo in photos[start:][:_PHOTOS_AT_ONCE]]
            vectors.append(self._towers.see(as_batch(loaded)[square]).pooler_output.float())
        return normalize(torch.cat(vectors))

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width]. SigLIP knows lower case, padded to its full length."""
        lowered = [text.lower().rstrip(".") for text in texts]
        rows = {text: row for row, text in enumerate(dict.fromkeys(lowered))}
        read, tokenizer = self._towers.read, self._towers.tokenizer
        length = read.config.max_position_embeddings
        ids = tokenizer(list(rows), padding="max_length", truncation=True, max_length=length)
        batches = torch.tensor(ids.input_ids, device=self._device).split(_TEXTS_AT_ONCE)
        vectors = torch.cat([read(batch).pooler_output for batch in batches])
        return normalize(vectors.float())[[rows[text] for text in lowered]]

    def cosines(
        self, photos: Sequence[Source], texts: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """Of each photo with each of its own texts."""
        read = self.read(list(chain(*texts))).split(list(map(len, texts)))
        return [(own @ seen).tolist() for own, seen in zip(read, self.see(photos), strict=True)]


class _Towers:
    def __init__(self, files: ModelFiles, device: torch.device) -> None:
        bfloat16, pixels = can_run_bfloat16(device), files.pixel_settings()
        dtype = torch.bfloat16 if bfloat16 else torch.float32
        both = load_network(AutoModel, files.name, files.folder, dtype=dtype)
        self.see = PixelModel(both.vision_model, pixels["image_mean"], pixels["image_std"], device)
        if bfloat16:
            self.see.use_bfloat16()
        self.square = Square(both.config.vision_config.image_size, Resampling(pixels["resample"]))
        self.read = both.text_model.to(device)
        self.tokenizer = load_processor(AutoTokenizer, files.name, files.folder)


# The reranker and the tagger are usually one model, of nearly a gigabyte.
_IN_USE = WeakValueDictionary[tuple[str, torch.device], _Towers]()
