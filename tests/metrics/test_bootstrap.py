import random

import numpy as np
import pytest

from kgcap.metrics.bootstrap import Measure, gain_over, intervals
from kgcap.metrics.scores import Scorer


def test_a_resample_gets_the_score_of_those_photos_repeated():
    rng, words = random.Random(0), ["a", "dog", "dogs", "runs", "on", "the", "grass"]
    texts = [" ".join(rng.choices(words, k=rng.randint(4, 9))) for _ in range(40)]
    references, captions = [texts[n : n + 3] for n in range(0, 30, 3)], texts[30:]
    captions[0] = references[0][0]  # METEOR adds a perfect caption up in its own way.
    drawn = [0, 0, 0, 1, 3, 3, 4, 7, 8, 8]
    with Scorer(references + [references[n] for n in drawn], "none") as scorer:
        both = scorer.measure(captions + [captions[n] for n in drawn])
        times = 1 + np.bincount(drawn, minlength=10)
        for name, measure in both.items():
            means = times @ measure.by_photo[:10] / times.sum()
            assert measure.of_means(means[None])[0] == pytest.approx(measure.score, abs=1e-6), name


def test_intervals_are_those_of_the_normal_theory_and_differences_are_paired():
    values = np.random.default_rng(1).normal(1, 2, 2000)
    systems = {"a": values, "b": values + 0.01}
    found = intervals({name: {"m": Measure(v.mean(), v)} for name, v in systems.items()})
    margin = 1.96 * values.std() / len(values) ** 0.5
    assert found["a"]["m"] == pytest.approx(values.mean() + np.array([-margin, margin]), abs=0.01)
    assert found["b - a"]["m"] == pytest.approx((0.01, 0.01))


def test_a_gains_interval_holds_the_luck_of_the_photos_and_of_the_seeds():
    base, noise = np.random.default_rng(1).normal(0, [[5], [1]], (2, 2000))
    noise -= noise.mean()

    def gain(*seeds):
        measures = [Measure(values.mean(), values) for values in (base, *seeds)]
        return gain_over(measures[:1] * len(seeds), measures[1:])

    margin = 1.96 / 2000**0.5
    assert gain(base + noise + 1) == pytest.approx((1, 1 - margin, 1 + margin), abs=0.005)
    assert gain(base + 1, base - 0.5) == pytest.approx((0.25, -0.5, 1))
