"""Translating captions with a model from the Hugging Face hub, in batches, through a cache."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from transformers import (
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from kgcap.decoding.settings import check_beam_size
from kgcap.errors import KgcapError
from kgcap.runtime.model_names import Locate, as_given, folder_or_repository
from kgcap.runtime.pretrained import load_network, load_processor, loading_model
from kgcap.runtime.progress import progress_bar


class Translator:
    def __init__(
        self,
        name: str,
        prefix: str,
        beam_size: int,
        device: torch.device,
        locate: Locate = as_given,
    ) -> None:
        check_beam_size(beam_size)
        self._tokenizer, model = _load(name, locate)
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


def _load(name: str, locate: Locate) -> tuple[Any, Any]:
    source, revision = folder_or_repository(name, locate)
    with loading_model(name):
        config = AutoConfig.from_pretrained(source, revision=revision, trust_remote_code=False)
    if type(config) not in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        raise KgcapError(
            f"{name} is a {config.model_type} model, which does not translate. "
            "Name a text-to-text model, such as Helsinki-NLP/opus-mt-en-zh."
        )
    tokenizer = load_processor(AutoTokenizer, name, source, revision)
    return tokenizer, load_network(AutoModelForSeq2SeqLM, name, source, revision)
