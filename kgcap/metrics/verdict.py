"""Saying in plain words whether a model is any good, and what to do if it is not."""

from dataclasses import dataclass

from kgcap.metrics.bootstrap import Gain

# The shares of captions that count against a model. People repeat pairs too, in long captions.
_MOST_EXTRA_REPEATING, _MOST_UNFINISHED = 0.1, 0.05
_NEAREST = "copying the caption of the most similar training photo"


@dataclass(frozen=True)
class Rival:
    cider: float
    lead: Gain
    """The model's, on the same photos and references."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    figures: list[tuple[str, str]]
    advice: list[str]

    def __str__(self) -> str:
        width = max(len(title) for title, _ in self.figures)
        figures = [f"  {title:<{width}}  {figure}" for title, figure in self.figures]
        return "\n".join([self.headline, *figures, *self.advice])


@dataclass(frozen=True)
class Evidence:
    photos: int
    cider: float
    nearest: Rival
    untuned: Rival | None
    """None if the model has no pretrained language model."""
    person: Rival | None
    """None without several references."""
    repeating: float
    references_repeating: float
    unfinished: float

    def verdict(self) -> Verdict:
        rivals = {
            "The nearest training photo's caption": self.nearest,
            "The base model, before tuning": self.untuned,
            "One person, against the other references": self.person,
        }
        figures = [(f"This model, on {self.photos:,} test photos", f"CIDEr {self.cider:.3f}")]
        figures += [
            (title, f"CIDEr {rival.cider:.3f}; the model's lead is {rival.lead}")
            for title, rival in rivals.items()
            if rival
        ]
        repeats = f"{self.repeating:.1%}, and {self.references_repeating:.1%} of the references"
        figures.append(("Captions that repeat a pair of words", repeats))
        figures.append(("Unfinished captions", f"{self.unfinished:.1%}"))
        headline, advice = self._standing()
        if faults := self._faults():
            headline += f" Many of its captions {' or '.join(faults)}: read them before you use it."
        return Verdict(headline, figures, advice + list(faults.values()))

    def _standing(self) -> tuple[str, list[str]]:
        rivals = {_NEAREST: self.nearest, "its base model before tuning": self.untuned}
        leads = {name: rival.lead for name, rival in rivals.items() if rival}
        advice = "Check that each caption belongs to its photo, and add captioned photos."
        if not self.untuned:
            advice += " For English, `kgcap init --preset best` needs far fewer photos."
        if unbeaten := [name for name, lead in leads.items() if lead.gain <= 0]:
            return f"This model is no better than {' or '.join(unbeaten)}.", [advice]
        if close := [name for name, lead in leads.items() if lead.low <= 0]:
            return f"This model is ahead of {' and '.join(close)}, but that could be chance.", [
                "Add captioned photos, which also makes the test larger."
            ]
        return f"This model is clearly better than {' and than '.join(leads)}.", []

    def _faults(self) -> dict[str, str]:
        faults = {}
        if self.repeating > self.references_repeating + _MOST_EXTRA_REPEATING:
            faults["repeat themselves"] = "For fewer repeats, raise evaluate.repeat_penalty."
        if self.unfinished > _MOST_UNFINISHED:
            faults["are unfinished"] = "For finished captions, raise the model's length limit."
        return faults
