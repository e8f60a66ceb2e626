"""The starting points of `kgcap init`: what each changes of the defaults in params.py."""

from typing import Any

_CONCEPTNET = {"source": "data/conceptnet-assertions-5.7.0.csv.gz"}

_OWN_FILTER = {"resize": "own"}
_LIMITS_FROM_THE_DATA = {"max_length": "auto", "max_characters": "auto"}
_YOUR_PHOTOS: dict[str, Any] = {
    "data": {"captions": "data/captions.csv", "images": "data/images"},
    "text": {"min_count": "auto"},
    "features": _OWN_FILTER,
    "model": _LIMITS_FROM_THE_DATA,
}
SIGLIP = "google/siglip2-base-patch16-224"
_FOR_TAGS = 6.0

# With the defaults, this is section 4.2 of the paper.
_PAPER = {
    "text": {"min_count": 1},
    "features": {
        **_OWN_FILTER,
        "backend": "detectron2",
        "detector": "COCO-Detection/faster_rcnn_R_101_C4_3x",
        "encoder": None,
    },
    "knowledge": _CONCEPTNET,
    "xe": {"batch_size": 64, "monitor": "Bleu_4"},
}

_FLICKR8K = {
    "features": _OWN_FILTER,
    "knowledge": _CONCEPTNET,
    "model": {"width": 384, "dropout": 0.4},
    "xe": {"epochs": 8, "learning_rate": 2e-3, "decay_every": 1, "patience": 3},
    "scst": {"epochs": 8, "learning_rate": 2e-4},
}

# The second paper's sections 3 and 4. Twenty photos with five captions each are its 100 pairs.
_SECOND_PAPER = {
    "lambda": 0.0,
    "features": {
        **_OWN_FILTER,
        "backend": "classifier",
        "detector": "timm/vgg16.tv_in1k",
        "detector_size": 224,
        "encoder": None,
        "regions": 1,
        "batch_size": 32,
    },
    "model": {
        "architecture": "rnn",
        "width": 256,
        "dropout": 0.2,
        "max_length": 20,
        "max_characters": 20,
    },
    "xe": {
        "optimizer": "rmsprop",
        "batch_size": 20,
        "learning_rate": 1e-3,
        "monitor": "Bleu_4",
        "patience": 10,
    },
    "scst": {"epochs": 0},
    "validation": {"beam_size": 7},
    "evaluate": {"beam_size": 7},
}


def _flickr30k_cn(collection: str) -> str:
    return f"data/flickr30k-cn/{collection}/TextData/seg.{collection}.caption.txt"


PRESETS: dict[str, dict[str, Any]] = {
    "demo": {
        "demo": {},
        "data": {"captions": "data/demo/captions.json", "images": "data/demo/images"},
        "text": {"min_count": 1},
        "features": {**_OWN_FILTER, "detector_size": 224},
        "knowledge": {"source": "data/demo/knowledge.csv"},
        "model": {"width": 128, "dropout": 0.2},
        "xe": {"epochs": 20, "batch_size": 8, "learning_rate": 2e-3},
        "scst": {"epochs": 3, "batch_size": 16},
    },
    # These two were chosen on Flickr8k's validation split.
    "best": {
        **_YOUR_PHOTOS,
        "lambda": _FOR_TAGS,
        "knowledge": {"tagger": SIGLIP, "tags": 0},
        "text": {"min_count": 1},
        "features": {
            **_OWN_FILTER,
            "backend": "vlm",
            "detector": None,
            "encoder": "HuggingFaceTB/SmolVLM-256M-Instruct",
            "encoder_size": 512,
            "regions": 64,
        },
        "model": {**_LIMITS_FROM_THE_DATA, "architecture": "vlm", "dropout": 0.0},
        "validation": {"length_penalty": 1.0},
        "evaluate": {
            "beam_size": 10,
            "length_penalty": 0.7,
            "repeat_penalty": 4.0,
            "reranker": SIGLIP,
        },
        "xe": {
            "epochs": "auto",
            "batch_size": 4,
            "learning_rate": 4e-4,
            "schedule": "linear",
            "max_gradient_norm": 1.0,
        },
        "scst": {
            "epochs": 0,
            "batch_size": 8,
            "learning_rate": 1e-4,
            "max_gradient_norm": 1.0,
            "baseline": "others",
        },
    },
    "fast": {
        **_YOUR_PHOTOS,
        "lambda": _FOR_TAGS,
        "knowledge": {"tagger": SIGLIP},
        "features": {
            **_OWN_FILTER,
            "backend": "grid",
            "detector": None,
            "encoder": SIGLIP,
        },
        "model": {**_LIMITS_FROM_THE_DATA, "width": 384, "dropout": 0.4},
        "validation": {"length_penalty": 0.7},
        "evaluate": {"length_penalty": 0.7},
        "xe": {
            "epochs": 20,
            "learning_rate": 2e-3,
            "decay": 0.85,
            "decay_every": 1,
            "patience": 3,
            "averaging": 0.5,
        },
        "scst": {"epochs": 16, "learning_rate": 3e-4, "baseline": "others", "averaging": 0.5},
    },
    "detector": _YOUR_PHOTOS,
    "flickr8k": {
        **_FLICKR8K,
        "data": {
            "captions": "data/flickr8k/Flickr8k.token.txt",
            "images": "data/flickr8k/images",
            "splits": {
                "train": "data/flickr8k/Flickr_8k.trainImages.txt",
                "val": "data/flickr8k/Flickr_8k.devImages.txt",
                "test": "data/flickr8k/Flickr_8k.testImages.txt",
            },
        },
    },
    "flickr30k": {
        **_PAPER,
        "data": {
            "captions": "data/flickr30k/dataset_flickr30k.json",
            "images": "data/flickr30k/flickr30k-images",
        },
    },
    "coco": {
        **_PAPER,
        "data": {"captions": "data/coco/dataset_coco.json", "images": "data/coco"},
    },
    "flickr8k-zh": {
        **_FLICKR8K,
        "text": {"language": "zh"},
        "data": {
            "captions": "data/flickr8k-cn/flickr8kzhc.caption.txt",
            "images": "data/flickr8k/images",
            "splits": {s: f"data/flickr8k-cn/flickr8k{s}.txt" for s in ("train", "val", "test")},
        },
    },
    "flickr30k-zh": {
        **_SECOND_PAPER,
        "text": {"language": "zh"},
        "data": {
            "captions": _flickr30k_cn("flickr30kzhbbosontrain"),
            "val_captions": _flickr30k_cn("flickr30kzhbbosonval"),
            "test_captions": _flickr30k_cn("flickr30kzhmbosontest"),
            "images": "data/flickr30k/flickr30k-images",
        },
    },
}
