"""A photo with its captions, as every reader returns it."""

from dataclasses import dataclass, field


@dataclass
class Photo:
    name: str
    """Its path below the folder of photos."""
    id: int | str
    """What results files call it: COCO's number where it has one, or else its name."""
    captions: list[str] = field(default_factory=list)
    split: str | None = None
    """Only Karpathy JSON, and a table with such a column, say."""


SPLIT_NAMES = {
    **dict.fromkeys(("train", "restval"), "train"),
    **dict.fromkeys(("val", "validation", "dev"), "val"),
    "test": "test",
}
