"""What scores hide: whether captions are short, alike, copied, unfinished or misled."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

from kgcap.text.repeats import repeated_pairs
from kgcap.text.vocabulary import Language

Tokens = Sequence[str]

# Model-labelled: words that no finished caption ends in. Particles, as in "looks on", may.
_DANGLING = frozenset(
    """
    a an the and or but of with to at from into while as is are his their its
    一 一个 一只 两个 个 只 在 和 与 正在 穿着 戴着 拿着 把 被
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Health:
    """Shares are of the captions."""

    mean_length: float
    words_used: int
    distinct: float
    copied: float
    """Word for word from the training captions."""
    repeating: float
    unfinished: float


def health(
    captions: Sequence[Tokens],
    training: Sequence[Tokens],
    cut_off: Collection[int] = (),
    language: Language = "en",
) -> Health:
    seen = set(map(tuple, training))
    return Health(
        mean_length=fmean(map(len, captions)),
        words_used=len(set(chain.from_iterable(captions))),
        distinct=len(set(map(tuple, captions))) / len(captions),
        copied=fmean(tuple(caption) in seen for caption in captions),
        repeating=repeating_share(captions),
        unfinished=unfinished_share(captions, cut_off, language),
    )


def repeating_share(captions: Sequence[Tokens]) -> float:
    """Of the captions, those that hold the same pair of words twice."""
    return fmean(repeated_pairs(caption) > 0 for caption in captions)


def unfinished_share(
    captions: Sequence[Tokens], cut_off: Collection[int], language: Language
) -> float:
    """Those that end in a word such as "a" or "with", and the rows that were `cut_off`."""
    known = _DANGLING if language in ("en", "zh") else ()
    dangling = {row for row, words in enumerate(captions) if not words or words[-1] in known}
    return len(dangling.union(cut_off)) / len(captions)


@dataclass(frozen=True)
class KnowledgeUse:
    boosted: int
    """Words of the captions that their photo's objects call up."""
    unsupported: Counter[str]
    """Those of them that no reference of that photo has."""


def knowledge_use(
    captions: Sequence[Tokens],
    references: Sequence[Sequence[Tokens]],
    called_up: Sequence[set[str]],
) -> KnowledgeUse:
    boosted, unsupported = 0, Counter[str]()
    for caption, texts, related in zip(captions, references, called_up, strict=True):
        words, known = [word for word in caption if word in related], set(chain(*texts))
        boosted += len(words)
        unsupported.update(word for word in words if word not in known)
    return KnowledgeUse(boosted, unsupported)
