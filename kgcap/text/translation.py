"""Translating captions with a model from the Hugging Face hub, in batches, through a cache."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from kgcap.pretrained import load_pretrained
from kgcap.progress import progress_bar


class Translator:
    def __init__(self, name: str, prefix: str, beam_size: int, device: torch.device) -> None:
        self._tokenizer, model = load_pretrained(AutoTokenizer, AutoModelForSeq2SeqLM, name)
        digest = hashlib.sha256(repr((prefix, beam_size)).encode())
        for weight in model.parameters():
            digest.update(weight.detach().numpy())
        self._identity = digest.hexdigest()
        """Of all that decides a translation, so that the cache never gives another model's."""
        self._model, self._prefix, self._beam_size = model.to(device), prefix, beam_size

    def __call__(self, captions: Iterable[str], cache: Path, batch_size: int) -> dict[str, str]:
        """Each caption's translation. Every batch is cached at once, so a stop loses little."""
        cache.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS translation (model, source, target)")
            query = "SELECT source, target FROM translation WHERE model = ?"
            known: dict[str, str] = dict(database.execute(query, [self._identity]))
            new = sorted(set(captions) - known.keys())
            with progress_bar("translating", len(new), "caption") as progress:
                for batch in self._translate(new, batch_size):
                    with database:
                        rows = [(self._identity, *pair) for pair in batch.items()]
                        database.executemany("INSERT INTO translation VALUES (?, ?, ?)", rows)
                    known |= batch
                    progress.update(len(batch))
        return known

    def _translate(self, captions: list[str], batch_size: int) -> Iterator[dict[str, str]]:
        """A batch holds captions of one length, so none is padded or limited by a neighbour."""
        by_length = defaultdict(list)
        for caption in captions:
            ids = self._tokenizer(self._prefix + " ".join(caption.split()))["input_ids"]
            by_length[len(ids)].append((caption, ids))
        for length, alike in by_length.items():
            for start in range(0, len(alike), batch_size):
                sources, ids = zip(*alike[start : start + batch_size], strict=True)
                inputs = torch.tensor(ids, device=self._model.device)
                outputs = self._model.generate(
                    inputs,
                    attention_mask=torch.ones_like(inputs),
                    num_beams=self._beam_size,
                    do_sample=False,
                    max_length=3 * length + 10,
                )
                targets = self._tokenizer.batch_decode(outputs, skip_special_tokens=True)
                yield dict(zip(sources, targets, strict=True))
