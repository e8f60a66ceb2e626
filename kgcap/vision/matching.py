"""How well texts describe a photo, by SigLIP."""

from collections.abc import Sequence
from itertools import chain

import torch
from PIL.Image import Resampling
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from kgcap.data.pixels import Source
from kgcap.runtime.devices import can_run_bfloat16
from kgcap.runtime.model_names import Locate, as_given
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
_TEXTS_AT_ONCE = 16


class Matcher:
    def __init__(
        self,
        name: str,
        device: torch.device,
        recorded: Weights | None = None,
        locate: Locate = as_given,
    ) -> None:
        files = ModelFiles.as_recorded("reranker", name, _SIGLIP, recorded, locate)
        self.weights = Weights(revision=files.revision, digest=files.digest())
        if recorded:
            check_unchanged("reranker", name, recorded, self.weights)
        bfloat16 = can_run_bfloat16(device)
        dtype = torch.bfloat16 if bfloat16 else torch.float32
        towers = load_network(AutoModel, name, files.folder, dtype=dtype)
        pixels = files.pixel_settings()
        self._see = PixelModel(
            towers.vision_model, pixels["image_mean"], pixels["image_std"], device
        )
        if bfloat16:
            self._see.use_bfloat16()
        self._square = Square(
            towers.config.vision_config.image_size, Resampling(pixels["resample"])
        )
        self._read = towers.text_model.to(device)
        self._tokenizer = load_processor(AutoTokenizer, name, files.folder)

    @torch.no_grad()
    def cosines(
        self, photos: Sequence[Source], texts: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """Of each photo with each of its own texts."""
        pixels = as_batch([load_squares(photo, [self._square]) for photo in photos])[self._square]
        seen = normalize(self._see(pixels).pooler_output.float())
        # It was trained on lower-case text, always padded to its full length.
        lowered = [[text.lower().rstrip(".") for text in own] for own in texts]
        distinct = list(dict.fromkeys(chain(*lowered)))
        length = self._read.config.max_position_embeddings
        ids = self._tokenizer(distinct, padding="max_length", truncation=True, max_length=length)
        batches = torch.tensor(ids.input_ids, device=seen.device).split(_TEXTS_AT_ONCE)
        read = normalize(torch.cat([self._read(batch).pooler_output for batch in batches]).float())
        rows = (dict(zip(distinct, row, strict=True)) for row in (seen @ read.T).tolist())
        return [[row[text] for text in own] for row, own in zip(rows, lowered, strict=True)]
