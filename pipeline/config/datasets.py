"""The public data that the presets name, and which of it a project still lacks."""

from dataclasses import replace
from pathlib import Path

from kgcap.storage.download import Download

from .params import Params

_FLICKR8K = "https://github.com/jbrownlee/Datasets/releases/download/Flickr8k"
_FLICKR8K_TERMS = (
    "Flickr8k, by Hodosh, Young and Hockenmaier, from a mirror. For non-commercial research and "
    "education; the photos belong to their Flickr owners."
)
_FLICKR8K_TEXTS = (
    "Flickr8k.token.txt",
    *(f"Flickr_8k.{split}Images.txt" for split in ("train", "dev", "test")),
)
_COCO_TERMS = "COCO's photos are under Flickr's terms of use. See cocodataset.org/#termsofuse."
_COCO_CAPTIONS = Path("data/coco/dataset_coco.json")

DOWNLOADS = [
    Download(
        f"{_FLICKR8K}/Flickr8k_text.zip",
        "md5:bf6c1abcb8e4a833b7f922104de18627",
        "2 MB",
        _FLICKR8K_TERMS,
        {name: Path("data/flickr8k", name) for name in _FLICKR8K_TEXTS},
    ),
    Download(
        f"{_FLICKR8K}/Flickr8k_Dataset.zip",
        "md5:f18a1e2920de5bd84dae7cf08ec78978",
        "1.1 GB",
        _FLICKR8K_TERMS,
        {"Flicker8k_Dataset": Path("data/flickr8k/images")},
    ),
    Download(
        "https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip",
        "sha256:4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817",
        "37 MB",
        "Karpathy's splits. COCO's captions are CC BY 4.0; Flickr30k's are for non-commercial use.",
        {
            "dataset_coco.json": _COCO_CAPTIONS,
            "dataset_flickr30k.json": Path("data/flickr30k/dataset_flickr30k.json"),
        },
    ),
    Download(
        "http://images.cocodataset.org/zips/train2014.zip",
        "md5:0da8c0bd3d6becc4dcb32757491aca88",
        "13 GB",
        _COCO_TERMS,
        {"train2014": Path("data/coco/train2014")},
    ),
    Download(
        "http://images.cocodataset.org/zips/val2014.zip",
        "md5:a3d79f5ed8d289b7a7554ce06a5782b3",
        "6 GB",
        _COCO_TERMS,
        {"val2014": Path("data/coco/val2014")},
    ),
    Download(
        "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz",
        "sha256:accd65fe94038584295574ddc26e1500c1919c8c4532bf771811cafd0948af7e",
        "498 MB",
        "ConceptNet 5.7 is CC BY-SA 4.0. See conceptnet.io.",
        {"": Path("data/conceptnet-assertions-5.7.0.csv.gz")},
    ),
]


def lacking(params: Params, project: Path = Path()) -> list[Download]:
    """The downloads, each cut down to the targets that the parameters name and that are absent."""
    data = params.data
    named = {data.captions, data.images, params.knowledge.source, *dict(data.splits or {}).values()}
    if data.captions == _COCO_CAPTIONS:  # Its photos are in two folders below data.images.
        named |= {data.images / "train2014", data.images / "val2014"}
    wanted = {path for path in named if path and not (project / path).exists()}
    return [
        replace(download, targets=targets)
        for download in DOWNLOADS
        if (
            targets := {k: project / path for k, path in download.targets.items() if path in wanted}
        )
    ]


def announcement(downloads: list[Download]) -> str:
    return "\n".join(["`dvc repro` downloads:", *(f"- {download}" for download in downloads)])
