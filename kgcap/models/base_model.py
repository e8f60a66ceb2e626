"""The pretrained model whose image tokens are the features, for an architecture to build on."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch

from kgcap.runtime.devices import can_run_bfloat16, pick_device
from kgcap.runtime.model_names import Locate, as_given
from kgcap.runtime.pretrained import load_network, load_processor
from kgcap.vision.stored_settings import Settings
from kgcap.vision.weights import Weights, check_unchanged, recorded_weights

if TYPE_CHECKING:
    from kgcap.vision.model_files import ModelFiles


@dataclass(frozen=True)
class BaseModel:
    """It is loaded only on request, at the revision and the precision of the features."""

    features: Settings
    locate: Locate = as_given

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return load_processor(AutoTokenizer, self.files.name, self.files.folder)

    def load(self) -> Any:
        from transformers import AutoModelForImageTextToText

        files, is_short = self.files, self.features["precision"] == "bfloat16"
        dtype = torch.bfloat16 if is_short and can_run_bfloat16(pick_device()) else torch.float32
        return load_network(AutoModelForImageTextToText, files.name, files.folder, dtype=dtype)

    @cached_property
    def files(self) -> "ModelFiles":
        from kgcap.vision.image_tokens import VLM
        from kgcap.vision.model_files import ModelFiles

        name, recorded = self.features["encoder"], recorded_weights(self.features)["encoder"]
        files = ModelFiles.as_recorded("encoder", name, VLM, recorded, self.locate)
        found = Weights(revision=files.revision, digest=files.digest())
        check_unchanged("encoder", name, recorded, found)
        return files
