"""Every reported score, with a signature of the settings behind it."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from itertools import chain, islice
from typing import Literal, Self

from kgcap.errors import KgcapError
from kgcap.metrics.bootstrap import Measure
from kgcap.metrics.java import Meteor, has_java, ptb_tokenize
from kgcap.metrics.meteor_limits import too_costly
from kgcap.metrics.overlap import bleu, cider, rouge
from kgcap.text.identifying import language_name
from kgcap.text.languages import tokenize, units_of
from kgcap.text.vocabulary import Language, Unit

Scores = dict[str, float | str]
TokenizerName = Literal["spacy", "ptb", "none"]

log = logging.getLogger(__name__)
_NO_JAVA = "METEOR is missing because it needs Java, and no `java` on the PATH runs."
_NOT_ENGLISH = "METEOR is missing because its stems, synonyms and weights are English."


class Scorer:
    """Prepares the references once, to score any number of systems. Use it in a `with` block."""

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        tokenizer: TokenizerName = "spacy",
        language: Language = "en",
        unit: Unit | None = None,
    ) -> None:
        if len(references) < 2:
            raise KgcapError(
                "CIDEr weighs words by how many photos have them, so on one photo it is always 0. "
                "Score two photos or more."
            )
        units = ("word",) if tokenizer == "none" else units_of(language)
        if (unit := unit or units[0]) not in units:
            what = "Tokenised text" if tokenizer == "none" else f"Text in {language_name(language)}"
            raise KgcapError(f"{what} is not scored by the unit {unit}. Give {units[0]}.")
        if language != "en" and tokenizer == "ptb":
            raise KgcapError("The tokenizer ptb is for English. Leave it out.")
        self._tokenizer, self.language, self._unit = tokenizer, language, unit
        self._note = _NOT_ENGLISH if language != "en" else None if has_java() else _NO_JAVA
        self._meteor = None if self._note else Meteor()
        if self._note == _NO_JAVA:
            log.warning(_NO_JAVA)
        tokenised = iter(self.tokenize(list(chain.from_iterable(references))))
        self.references = [list(islice(tokenised, len(texts))) for texts in references]

    def score(self, captions: Sequence[str]) -> Scores:
        """Score one caption for each photo, in the order of the references."""
        return self.signed(self.measure(captions))

    def measure(self, captions: Sequence[str]) -> dict[str, Measure]:
        """The same, with what resampling needs. That must be done within the `with` block."""
        candidates, references = self.tokenize(captions), self.references
        measures = {f"Bleu_{n}": m for n, m in enumerate(bleu(candidates, references), 1)}
        others = {"ROUGE_L": rouge(candidates, references), "CIDEr": cider(candidates, references)}
        if not self._note and (fault := too_costly(candidates, references)):
            # For later systems too: they are compared with this one.
            self._note = f"METEOR is missing because {fault}. Shorten them to get it."
            log.warning(self._note)
        if self._meteor and not self._note:  # Last, so that Java has had the time to load.
            measures["METEOR"] = self._meteor.score(candidates, references)
        return measures | others

    def signed(self, measures: dict[str, Measure]) -> Scores:
        scores: Scores = {name: measure.score for name, measure in measures.items()}
        scores["signature"] = self._signature()
        return scores | {"note": self._note} if self._note and "METEOR" not in scores else scores

    def tokenize(self, captions: Sequence[str]) -> list[str]:
        if self._tokenizer == "spacy":
            tokenised = tokenize(captions, self.language, self._unit)
        elif self._tokenizer == "ptb":
            tokenised = ptb_tokenize(captions)
        else:
            tokenised = [caption.split() for caption in captions]
        return [" ".join(tokens) for tokens in tokenised]

    def _signature(self) -> str:
        counts = sorted({len(texts) for texts in self.references})
        tokenizer: str = self._tokenizer
        if tokenizer == "spacy" and self.language != "en":
            by_words = "jieba" if self.language == "zh" else "unicode"
            tokenizer = by_words if self._unit == "word" else "char"
        settings = {
            "lang": self.language,
            "unit": self._unit,
            "tok": tokenizer,
            "photos": len(self.references),
            "refs": counts[0] if len(counts) == 1 else f"{counts[0]}-{counts[-1]}",
            "pycocoevalcap": version("pycocoevalcap"),
            "kgcap": version("kgcap"),
        }
        return "|".join(f"{key}:{value}" for key, value in settings.items())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._meteor:
            self._meteor.close()


def format_scores(scores: Scores) -> str:
    return "\n".join(
        f"{name:<10} {format(value, 'z.4f') if isinstance(value, float) else value}"
        for name, value in scores.items()
    )
