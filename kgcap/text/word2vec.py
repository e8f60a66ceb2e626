"""Skip-gram with negative sampling (Mikolov et al., 2013), at the word2vec tool's settings."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from kgcap.text.vocabulary import END

_WINDOW = 5
_NEGATIVES = 5
_NOISE_POWER = 0.75
_COMMON_SHARE = 1e-3
_LEARNING_RATE = 0.025
# A batch shares its noise words, which makes an update three small matrix products.
_BATCH_WORDS = 64
_BATCH_NOISE_WORDS = 24
# A batch adds up its pairs' steps, and overshoots if one word is in too many of them.
_MOST_STEP_PER_WORD = 4


def skip_gram(text: np.ndarray, passes: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """[highest id + 1, width], from `text`: the ids of captions that each close with END."""
    counts = np.bincount(text)
    counts[END] = 0
    noise_batches = _noise_batches(counts, rng)
    vectors = rng.uniform(-1 / width, 1 / width, (len(counts), width)).astype(np.float32)
    context_vectors = np.zeros_like(vectors)
    # More threads would not speed up products this small, and could change their rounding.
    with threadpool_limits(1):
        for passes_done in range(passes):
            kept = _subsample(text, counts, rng)
            for share_done, words, neighbours in _batches(kept, rng):
                rate = _LEARNING_RATE * (1 - (passes_done + share_done) / passes)
                _update(vectors, context_vectors, words, neighbours, next(noise_batches), rate)
    return vectors


def _subsample(text: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Drop most uses of the commonest words (section 2.3, by the tool's formula), but no END."""
    rarity = _COMMON_SHARE * counts.sum() / counts.clip(min=1)
    chance_to_stay = np.sqrt(rarity) + rarity
    return text[(rng.random(len(text)) < chance_to_stay[text]) | (text == END)]


def _noise_batches(counts: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A word from each equal slice of the noise distribution, so that few stand in for it well."""
    bounds = np.cumsum(counts**_NOISE_POWER)
    edges = np.linspace(0, bounds[-1], _BATCH_NOISE_WORDS + 1)
    while True:
        draws = rng.uniform(edges[:-1], edges[1:], (1000, _BATCH_NOISE_WORDS))
        yield from bounds.searchsorted(draws)


def _batches(
    text: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """The share of `text` done, the next words, and which are in whose window: [words, words]."""
    words, captions = text[text != END], np.cumsum(text == END, dtype=np.int32)[text != END]
    windows = rng.integers(1, _WINDOW + 1, len(words), np.int16)  # Nearer words count for more.
    places = np.arange(2 * _BATCH_WORDS, dtype=np.int16)
    distances = abs(places[:, None] - places)
    np.fill_diagonal(distances, _WINDOW + 1)  # No word is its own neighbour.
    start = 0
    while start < len(words):
        # To the end of a caption, unless that is far off.
        ahead = captions[start : start + len(places)]
        size = int(ahead.searchsorted(ahead[:_BATCH_WORDS][-1], side="right"))
        batch = slice(start, start + size)
        same_caption = captions[batch, None] == captions[batch]
        neighbours = same_caption & (distances[:size, :size] <= windows[batch])
        yield start / len(words), words[batch], neighbours
        start += size


def _count_pairs(
    words: np.ndarray, neighbours: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct words and contexts, then their true and noise pairs: [words, contexts]."""
    centres, contexts = _distinct(words), _distinct(np.concatenate([words, noise]))
    cells = centres.searchsorted(words)[:, None] * len(contexts) + contexts.searchsorted(words)
    counts = np.bincount(cells[neighbours], minlength=len(centres) * len(contexts))
    true_pairs = counts.reshape(len(centres), -1).astype(np.float32)
    noise_counts = np.bincount(contexts.searchsorted(noise), minlength=len(contexts))
    noise_per_pair = noise_counts.astype(np.float32) * (_NEGATIVES / len(noise))
    return centres, contexts, true_pairs, true_pairs.sum(1, keepdims=True) * noise_per_pair


def _distinct(ids: np.ndarray) -> np.ndarray:
    """np.unique, which takes several times as long on so few."""
    return np.array(sorted(set(ids.tolist())))


def _update(
    vectors: np.ndarray,
    context_vectors: np.ndarray,
    words: np.ndarray,
    neighbours: np.ndarray,
    noise: np.ndarray,
    rate: float,
) -> None:
    """One step up equation 4: log sigmoid(u.v) for each true pair, log sigmoid(-u.v) for noise."""
    centres, contexts, true_pairs, noise_pairs = _count_pairs(words, neighbours, noise)
    all_pairs = true_pairs + noise_pairs
    rate = min(rate, _MOST_STEP_PER_WORD / max(1, all_pairs.sum(0).max()))
    v, u = vectors[centres], context_vectors[contexts]
    step = rate * (true_pairs - all_pairs / (1 + np.exp(-(v @ u.T))))
    vectors[centres] = v + step @ u
    context_vectors[contexts] = u + step.T @ v
