"""kgcap, through the functions that its stages call."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from kgcap.decoding.beam import beam_search
from kgcap.decoding.settings import Decoding
from kgcap.knowledge.edges import read_blocks, write_index
from kgcap.models.architectures.lstm import AttentionLstm, LstmConfig, Memory, State
from kgcap.models.batches import Batch
from kgcap.models.interface import TextStatistics
from kgcap.models.with_knowledge import with_knowledge
from kgcap.runtime.devices import uses_bfloat16
from kgcap.runtime.heap import reuse_freed_memory
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, SPECIALS, Vocabulary
from kgcap.training.examples import TrainingBatch
from kgcap.training.reward import CiderReward
from kgcap.training.scst import scst_objective
from kgcap.training.updates import Speedups, Updater
from kgcap.training.xe import xe_objective
from kgcap.vision.regions import Detector

from . import workload as w
from .workload import Job, Workload

_LAMBDA = 0.2


class _SetLengths(AttentionLstm):
    lengths: Tensor

    def start(self, memory: Memory, photos: Tensor) -> State:
        return *super().start(memory, photos), torch.zeros_like(photos)

    def step(
        self, memory: Memory, photos: Tensor, state: State, words: Tensor
    ) -> tuple[Tensor, State]:
        logits, following = super().step(memory, photos, state[:-1], words)
        logits[:, END] = w.end_score(state[-1], self.lengths[photos])
        return logits, (*following, state[-1] + 1)


def xe(work: Workload) -> Job:
    model, batch = _model_and_batch(work, w.XE_PHOTOS)
    updater = Updater(
        model.train(), partial(xe_objective, with_knowledge(model, _LAMBDA)), 5e-4, _speedups(work)
    )
    return partial(updater, batch)


def scst(work: Workload) -> Job:
    model, batch = _model_and_batch(work, w.SCST_PHOTOS)
    objective = partial(scst_objective, with_knowledge(model, _LAMBDA), _reward(work), w.SAMPLES)
    return partial(Updater(model.eval(), objective, 1e-6, _speedups(work)), batch)


def beam(work: Workload) -> Job:
    model, batch = _model_and_batch(work, w.BEAM_PHOTOS)
    guided = with_knowledge(model.eval(), _LAMBDA)
    return lambda: beam_search(guided, batch.photos, Decoding(w.BEAM_SIZE)).tolist()


def reward(work: Workload) -> Job:
    references = work.batch(w.SCST_PHOTOS).references
    candidates = w.random_captions(w.SCST_PHOTOS, 1 + w.SAMPLES).to(work.device)
    return partial(_reward(work), candidates, references)


def features(work: Workload) -> Job:
    from kgcap.vision.detectors.detr import Detr

    device, bfloat16 = torch.device(work.device), _speedups(work).bfloat16
    detector = Detr(w.DETECTOR, w.DETECTOR_SIZE, w.REGIONS, device, bfloat16)
    return _extraction(work, detector, w.ENCODER)


def grid(work: Workload) -> Job:
    return _extraction(work, None, w.GRID_ENCODER, w.REGIONS)


def importing(work: Workload) -> Job:
    from kgcap.features.importing import Importer
    from kgcap.features.store import write_regions

    reuse_freed_memory()
    files, names = [work.bottom_up_tsv()], [f"{n}.jpg" for n in range(w.IMPORTED_PHOTOS)]

    def job() -> None:
        regions = Importer(files, work.scratch, names).batches(w.REGIONS, 0)
        write_regions(work.scratch / "features.h5", names, [""], {}, regions)

    return job


def detectron2(work: Workload) -> Job:
    from kgcap.vision.detectors.detectron2_setup import Detectron2Setup
    from kgcap.vision.detectors.faster_rcnn import FasterRcnn

    setup = Detectron2Setup.find(w.FASTER_RCNN, work.seeded_faster_rcnn(), None)
    sizes = (w.DETECTOR_SIZE, w.REGIONS, w.PROPOSALS)
    detector = FasterRcnn(setup, *sizes, torch.device(work.device), work.precision == "bfloat16")
    return _extraction(work, detector, None)


def conceptnet(work: Workload) -> Job:
    return lambda: write_index(work.scratch / "index.parquet", read_blocks(work.dump))


def _speedups(work: Workload) -> Speedups:
    """The defaults on a CPU; everything on a GPU."""
    defaults = Speedups(uses_bfloat16(work.precision, torch.device(work.device)))
    return defaults if work.device == "cpu" else replace(defaults, compile=True, cuda_graphs=True)


def _model_and_batch(work: Workload, photos: int) -> tuple[AttentionLstm, TrainingBatch]:
    reuse_freed_memory()
    features, references, lengths = work.batch(photos)
    config = LstmConfig(
        feature_width=w.FEATURE_WIDTH, max_length=w.MAX_LENGTH, width=w.WIDTH, dropout=w.DROPOUT
    )
    model = _SetLengths(config, Vocabulary([str(n) for n in range(len(SPECIALS), w.TOKENS)]))
    counts = 1e6 * w.word_frequencies()
    model.start_from(TextStatistics(model.embedding.weight, torch.rand(w.TOKENS), counts))
    model.lengths = lengths
    prior = torch.rand(photos, w.TOKENS, device=work.device)
    return model.to(work.device), TrainingBatch(
        Batch(features.half(), prior), references, references
    )


def _reward(work: Workload) -> CiderReward:
    captions = w.random_captions(w.CORPUS_PHOTOS, w.CAPTIONS).flatten(0, 1)
    starts = torch.cat([torch.tensor([0]), (captions != PAD).sum(1).cumsum(0)])
    arrays = (captions[captions != PAD], starts, torch.arange(0, len(starts), w.CAPTIONS))
    corpus = Corpus(*(array.numpy() for array in arrays))
    return CiderReward.from_corpus(corpus).to(torch.device(work.device))


def _extraction(
    work: Workload, detector: Detector | None, pooled_from: str | None, grid: int | None = None
) -> Job:
    from kgcap.features.store import write_regions
    from kgcap.vision.encoder import Encoder
    from kgcap.vision.extraction import Extractor, extract_regions

    reuse_freed_memory()
    device, bfloat16 = torch.device(work.device), _speedups(work).bfloat16
    encoder = Encoder(pooled_from, w.ENCODER_SIZE, device, bfloat16) if pooled_from else None
    names, batch_size = [photo.name for photo in work.photos], 8 if work.device == "cpu" else 64

    extractor = Extractor(detector, encoder, grid)

    def job() -> None:
        regions = extract_regions(work.photos, extractor, batch_size)
        write_regions(work.scratch / "features.h5", names, extractor.class_names, {}, regions)

    return job
