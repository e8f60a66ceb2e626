"""Synthetic scenes: two emoji on a plain landscape, with captions from templates."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL import Image, ImageDraw, ImageOps

from kgcap.demo.words import CHINESE, MEASURES

_SIDE = 224
_PICTURES = Path(__file__).parent / "assets"
_GROUNDS = {"grass": (90, 160, 70), "sand": (230, 205, 140), "snow": (244, 246, 250)}
_SKY = (170, 210, 240)

# Things whose emoji a detector trained on COCO's photos mostly names rightly, and what each does.
ACTORS = {
    "bicycle": "parked",
    "bus": "driving",
    "car": "driving",
    "cow": "grazing",
    "giraffe": "walking",
    "horse": "running",
    "motorcycle": "parked",
    "truck": "driving",
}
COMPANIONS = {"airplane": "under", "clock": "beside", "kite": "under", "umbrella": "beside"}


@dataclass(frozen=True)
class _Figure:
    name: str
    left: int
    top: int
    side: int
    mirrored: bool

    @classmethod
    def at_random(cls, rng: random.Random, name: str, left: int, top: int) -> Self:
        left, top = left + rng.randint(0, 10), top + rng.randint(0, 12)
        return cls(name, left, top, rng.randint(88, 104), rng.random() < 0.5)


@dataclass(frozen=True)
class Scene:
    actor: _Figure
    companion: _Figure
    ground: str
    horizon: int

    @classmethod
    def at_random(cls, rng: random.Random) -> Self:
        actor, companion = rng.choice(list(ACTORS)), rng.choice(list(COMPANIONS))
        actor_left, companion_left = rng.sample([0, _SIDE // 2], 2)
        companion_top = 0 if COMPANIONS[companion] == "under" else 100
        return cls(
            _Figure.at_random(rng, actor, actor_left, 100),
            _Figure.at_random(rng, companion, companion_left, companion_top),
            rng.choice(list(_GROUNDS)),
            rng.randint(115, 145),
        )

    def draw(self) -> Image.Image:
        image = Image.new("RGB", (_SIDE, _SIDE), _SKY)
        ImageDraw.Draw(image).rectangle((0, self.horizon, _SIDE, _SIDE), _GROUNDS[self.ground])
        for figure in (self.companion, self.actor):
            with Image.open(_PICTURES / f"{figure.name}.png") as stored:
                picture = ImageOps.contain(stored, (figure.side, figure.side))
            picture = ImageOps.mirror(picture) if figure.mirrored else picture
            image.paste(picture, (figure.left, figure.top), picture)
        return image

    def chinese_captions(self) -> list[str]:
        actor, other = (MEASURES[f.name] + CHINESE[f.name] for f in (self.actor, self.companion))
        doing, ground = CHINESE[ACTORS[self.actor.name]], f"{CHINESE[self.ground]}上"
        where = other + CHINESE[COMPANIONS[self.companion.name]]
        sentences = (
            f"{actor}在{where}的{ground}{doing}",
            f"{actor}正在{where}的{ground}{doing}",
            f"{ground}\uff0c{actor}在{where}{doing}",
            f"{ground}有{actor}和{other}",
            f"{where}的{ground}有{actor}",
        )
        return [f"{sentence}。" for sentence in sentences]

    def captions(self) -> list[str]:
        actor, doing = _with_article(self.actor.name), ACTORS[self.actor.name]
        other, where = _with_article(self.companion.name), COMPANIONS[self.companion.name]
        sentences = (
            f"{actor} is {doing} on the {self.ground} {where} {other}",
            f"{actor} {doing} on the {self.ground} {where} {other}",
            f"{actor} {doing} {where} {other} on the {self.ground}",
            f"{actor} and {other} on the {self.ground}",
            f"there is {actor} on the {self.ground} {where} {other}",
        )
        return [f"{sentence.capitalize()}." for sentence in sentences]


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
