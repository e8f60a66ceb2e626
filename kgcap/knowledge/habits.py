"""What the training captions name so often that a model says it of any photo.

Trained on people and dogs, it puts a man or a dog beside a sandwich. Such words get a p_k below 0
for a photo that shows less of them than the training photos that they described.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# People are not among the concepts. These lists are model-labelled.
KINDS_OF_PEOPLE = ("a person", "a man", "a woman", "a child", "people", "a boy", "a girl")
_PEOPLE = """
    adult adults baby biker boy boys child children climber couple crowd cyclist family girl girls
    guy guys kid kids ladies lady man men people person player players rider skateboarder skier
    snowboarder someone surfer toddler woman women
    人 人们 人群 男人 女人 男子 女子 男士 女士 男女 一男一女 孩子 小孩 儿童 小朋友 男孩 女孩 小男孩
    小女孩 婴儿 老人 少年 运动员
"""
WORDS_FOR_PEOPLE = tuple(_PEOPLE.split())
_LEAST_PHOTOS = 20
_FAINTEST = 0.01  # The quantile of those photos' fits below which the thing is not there.
_RAMP = 0.01  # How much lower a fit earns a p_k of -1.


class Habit(NamedTuple):
    words: tuple[str, ...]
    directions: np.ndarray
    """[texts, width]. A photo's fit is its highest product with them."""
    least_fit: float

    def fits(self, photos: Tensor) -> Tensor:
        return (photos @ torch.tensor(self.directions).T).amax(1)


def find_habits(
    things: Iterable[tuple[Sequence[str], Tensor]],
    photos: Tensor,
    captions: Sequence[Sequence[Sequence[str]]],
) -> Iterator[Habit]:
    """Each thing is its words and directions. `captions` has each photo's, as words."""
    said = [list(map(set, own)) for own in captions]
    vocabulary = {word for own in said for caption in own for word in caption}
    for words, directions in things:
        if vocabulary.isdisjoint(words):
            continue
        votes = [sum(not caption.isdisjoint(words) for caption in own) / len(own) for own in said]
        if (shows := torch.tensor(votes) >= 1 / 3).sum() >= _LEAST_PHOTOS:
            habit = Habit(tuple(words), directions.numpy(), 0.0)
            yield habit._replace(least_fit=habit.fits(photos[shows]).quantile(_FAINTEST).item())


def absence(habit: Habit, photos: Tensor) -> Tensor:
    """From 0 to 1 for each photo."""
    return ((habit.least_fit - habit.fits(photos)) / _RAMP).clamp(0, 1)
