"""What the two training stages share: their examples, and validation with DVCLive curves."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from dvclive import Live

from kgcap.knowledge.prior import Knowledge
from kgcap.models.interface import CaptionModel
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.loop import Examples, Figures, keep_best_epoch
from kgcap.training.validation import validation_scores

from . import paths
from .inputs import open_inputs


@contextmanager
def open_examples(split: str, knowledge: Knowledge, vocabulary: Vocabulary) -> Iterator[Examples]:
    with open_inputs(split, knowledge, vocabulary) as inputs:
        yield Examples(inputs, Corpus.load(paths.tokens(split)))


def train_with_curves(
    phase: str,
    network: CaptionModel,
    epochs: Iterable[Figures],
    validation: Examples,
    beam_size: int,
    monitor: str,
    patience: int | None,
) -> Figures:
    # dvc.yaml already declares the curves, and a stage must not save experiments of its own.
    with Live(str(paths.curves(phase)), save_dvc_exp=False, dvcyaml=False) as live:

        def record(epoch: int, figures: Figures) -> None:
            live.step = epoch
            for name, value in figures.items():
                live.log_metric(name, value)
            live.make_summary()

        validate = partial(validation_scores, validation, beam_size)
        return keep_best_epoch(network, epochs, validate, monitor, patience, record)
