"""Confidence intervals of scores and their differences, by resampling the test photos."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000
Interval = tuple[float, float]


@dataclass(frozen=True)
class Measure:
    score: float
    by_photo: np.ndarray
    """[photos, ...]: what each photo adds to it."""
    of_means: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From means of `by_photo`, [resamples, ...], to scores."""

    def resampled(self) -> np.ndarray:
        """Every measure of as many photos gets the same draws, so differences are paired."""
        rng, photos = np.random.default_rng(0), len(self.by_photo)
        draws = (
            np.bincount(rng.integers(photos, size=photos), None, photos) for _ in range(RESAMPLES)
        )
        return self.of_means(np.stack([times @ self.by_photo / photos for times in draws]))


def intervals(systems: Mapping[str, Mapping[str, Measure]]) -> dict[str, dict[str, Interval]]:
    """95% intervals of each system's scores, and of each "later - earlier" difference.

    A score that any of the systems lacks is left out.
    """
    shared = set.intersection(*map(set, systems.values()))
    resampled = {
        system: {name: m.resampled() for name, m in measures.items() if name in shared}
        for system, measures in systems.items()
    }
    for earlier, later in combinations(systems, 2):
        resampled[f"{later} - {earlier}"] = {
            name: scores - resampled[earlier][name] for name, scores in resampled[later].items()
        }
    return {
        system: {name: _middle_95(values) for name, values in scores.items()}
        for system, scores in resampled.items()
    }


class Gain(NamedTuple):
    gain: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.gain:+z.3f} ({self.low:+z.3f} to {self.high:+z.3f})"


def gain_over(baseline: Sequence[Measure], system: Sequence[Measure]) -> Gain:
    """Each has a measure for every seed. The 95% interval redraws the photos, and the seeds."""
    pairs = list(zip(system, baseline, strict=True))
    by_seed = np.stack([ours.resampled() - theirs.resampled() for ours, theirs in pairs])
    drawn = np.random.default_rng(1).integers(len(pairs), size=by_seed.shape)
    gain = float(np.mean([ours.score - theirs.score for ours, theirs in pairs]))
    return Gain(gain, *_middle_95(np.take_along_axis(by_seed, drawn, 0).mean(0)))


def _middle_95(values: np.ndarray) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return low, high
