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
    """If its file gives one."""


SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval", "训练", "训练集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "验证", "验证集"), "val"),
    **dict.fromkeys(("test", "testing", "测试", "测试集"), "test"),
}
