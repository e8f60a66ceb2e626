"""The starting points of `kgcap init`: what each changes of the defaults in params.py."""

from typing import Any

_CONCEPTNET = {"source": "data/conceptnet-assertions-5.7.0.csv.gz"}

# With the defaults, this is section 4.2 of the paper.
_PAPER = {
    "text": {"min_count": 1},
    "features": {
        "backend": "detectron2",
        "detector": "COCO-Detection/faster_rcnn_R_101_C4_3x",
        "encoder": None,
    },
    "knowledge": _CONCEPTNET,
    "xe": {"batch_size": 64, "monitor": "Bleu_4"},
}

PRESETS: dict[str, dict[str, Any]] = {
    "demo": {
        "demo": {},
        "data": {"captions": "data/demo/captions.json", "images": "data/demo/images"},
        "text": {"min_count": 1},
        "features": {"detector_size": 224},
        "knowledge": {"source": "data/demo/knowledge.csv"},
        "model": {"width": 128, "dropout": 0.2},
        "xe": {"epochs": 20, "batch_size": 8, "learning_rate": 2e-3},
        "scst": {"epochs": 3, "batch_size": 16},
    },
    "flickr8k": {
        "data": {
            "captions": "data/flickr8k/Flickr8k.token.txt",
            "images": "data/flickr8k/images",
            "splits": {
                "train": "data/flickr8k/Flickr_8k.trainImages.txt",
                "val": "data/flickr8k/Flickr_8k.devImages.txt",
                "test": "data/flickr8k/Flickr_8k.testImages.txt",
            },
        },
        "knowledge": _CONCEPTNET,
        "model": {"width": 384, "dropout": 0.4},
        "xe": {"epochs": 8, "learning_rate": 2e-3, "decay_every": 1, "patience": 3},
        "scst": {"epochs": 8, "learning_rate": 2e-4},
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
}
