"""Tiny vision-language models of SmolVLM's and SigLIP's real architectures."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from kgcap.models.base_model import BaseModel
from kgcap.models.registry import build_model, find_architecture
from kgcap.text.vocabulary import Vocabulary
from kgcap.vision.extraction import Extractor, extract_regions
from tiny_hub import SIZES, seeded

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
_SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<global-img>"]
_SPECIAL += ["<fake_token_around_image>", "<image>", "<end_of_utterance>"]
_TEXT = "User: Assistant: Describe this photo briefly. A dog runs on the beach. a cat and a car"
_TEXT += " A private caption of the number"


def save_tokenizer(folder):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator([_TEXT], 400, 1, show_progress=False, special_tokens=_SPECIAL)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, bos_token="<|im_start|>", pad_token="<|im_end|>"
    )
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_siglip(folder):
    tokenizer, sizes = save_tokenizer(folder), SIZES | {"intermediate_size": 32}
    config = transformers.SiglipConfig(
        text_config=sizes | {"vocab_size": len(tokenizer), "max_position_embeddings": 16},
        vision_config=sizes | {"image_size": 32},
    )
    seeded(transformers.SiglipModel(config)).save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return str(folder)


def save_vlm(folder, kind="idefics3"):
    tokenizer = save_tokenizer(folder)
    text = SIZES | {"model_type": "llama", "num_attention_heads": 4, "num_key_value_heads": 2}
    text |= {"num_hidden_layers": 2, "intermediate_size": 32, "vocab_size": len(tokenizer)}
    config = transformers.AutoConfig.for_model(
        kind,
        text_config=text | {"pad_token_id": tokenizer.pad_token_id},
        vision_config=SIZES | {"intermediate_size": 32, "image_size": 64, "patch_size": 16},
        scale_factor=2,
        image_token_id=_SPECIAL.index("<image>"),
        pad_token_id=tokenizer.pad_token_id,
    )
    network = seeded(transformers.AutoModelForImageTextToText.from_config(config))
    for name, weight in network.named_parameters():
        weight.data += "norm.weight" in name
    network.lm_head.weight.data *= 5  # It is frozen, so it must allow a sure choice of token.
    network.save_pretrained(folder)
    transformers.Idefics3ImageProcessor(max_image_size={"longest_edge": 64}).save_pretrained(folder)
    return str(folder)


def extractor_for(name, precision="float32"):
    """With the settings that a features file would store."""
    settings = {"backend": "vlm", "detector": None, "encoder": name, "precision": precision}
    settings |= {"detector_size": 256, "encoder_size": 512, "regions": 64}
    extractor = Extractor.from_settings(settings, torch.device("cpu"))
    return extractor, settings | {"weights": extractor.weights}


def vlm_on(name, photos, max_length=12, precision="float32", words=()):
    """A model with new adapters, and the photos' image tokens."""
    extractor, stored = extractor_for(name, precision)
    (regions,) = extract_regions(photos, extractor, len(photos))
    features = torch.as_tensor(regions.features).float()
    sizes = {"feature_width": features.shape[-1], "max_length": max_length}
    torch.manual_seed(0)
    settings, base = sizes | {"width": 1, "dropout": 0.0}, BaseModel(stored)
    model = build_model(find_architecture("vlm"), Vocabulary(words), settings, base=base)
    return model.eval(), features
