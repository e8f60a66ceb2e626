"""A tuned vision-language model as a plain transformers folder, for other engines to serve."""

from pathlib import Path

import torch
from transformers import AutoProcessor, GenerationConfig

from kgcap.errors import KgcapError
from kgcap.models.architectures.vlm import Vlm
from kgcap.models.base_model import BaseModel
from kgcap.models.folder import TrainedModel
from kgcap.runtime.model_names import without_revision
from kgcap.runtime.pretrained import load_processor
from kgcap.storage.files import replacing


def export_model(source: Path, folder: Path) -> str:
    """It returns the prompt that the model was tuned with."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise KgcapError(f"{folder} exists, and is not an empty folder. Name a new one.")
    model = TrainedModel.load(source, torch.device("cpu"))
    if not isinstance(tuned := model.network, Vlm):
        raise KgcapError(
            f"{source} is a {model.architecture}, which transformers cannot run. "
            "Only a model of the `best` preset can be exported."
        )
    # In bfloat16, the merge would round away much of what the adapters hold.
    base = BaseModel(model.features | {"precision": "float32"})
    whole = base.load().requires_grad_(False)
    for name, change in tuned.weight_changes().items():
        whole.model.text_model.get_submodule(name).weight.add_(change)
    whole.generation_config = GenerationConfig(
        max_new_tokens=tuned.max_length,
        eos_token_id=tuned.tokenizer.end,
        pad_token_id=tuned.tokenizer.pad,
        suppress_tokens=[
            token for token in tuned.tokenizer.special if token != tuned.tokenizer.end
        ],
        begin_suppress_tokens=[tuned.tokenizer.end],
        num_beams=model.decoding.beam_size,
        length_penalty=model.decoding.length_penalty if model.decoding.beam_size > 1 else None,
    )
    name, revision = base.files.name, base.files.revision
    place = without_revision(name) if revision else base.files.folder
    processor = load_processor(AutoProcessor, name, place, revision)
    pixels = processor.image_processor
    pixels.do_image_splitting = pixels.do_resize = False  # One tile, as in training.
    with replacing(folder) as draft:
        whole.save_pretrained(draft)
        processor.save_pretrained(draft)
    return tuned.config.prompt
