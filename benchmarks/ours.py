"""kgcap, through the functions that its stages call."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from kgcap.decoding.beam import beam_search
from kgcap.knowledge.edges import read_blocks, write_index
from kgcap.models.architectures.lstm import KnowledgeLstm
from kgcap.models.interface import Memory, ModelConfig, State
from kgcap.runtime.devices import uses_bfloat16
from kgcap.runtime.heap import reuse_freed_memory
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD
from kgcap.training.reward import CiderReward
from kgcap.training.scst import scst_objective
from kgcap.training.updates import Speedups, Updater
from kgcap.training.xe import xe_objective
from kgcap.vision.regions import Detector

from . import workload as w
from .workload import Job, Workload


class _SetLengths(KnowledgeLstm):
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
    updater = Updater(model.train(), partial(xe_objective, model), 5e-4, _speedups(work))
    return partial(updater, *batch)


def scst(work: Workload) -> Job:
    model, batch = _model_and_batch(work, w.SCST_PHOTOS)
    objective = partial(scst_objective, model, _reward(work), w.SAMPLES)
    return partial(Updater(model.eval(), objective, 1e-6, _speedups(work)), *batch)


def beam(work: Workload) -> Job:
    model, (features, prior, _) = _model_and_batch(work, w.BEAM_PHOTOS)

    @torch.no_grad()
    def job() -> list[list[int]]:
        return beam_search(model.eval(), model.encode(features, prior), w.BEAM_SIZE).tolist()

    return job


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
    from kgcap.vision.grid import Grid

    return _extraction(work, Grid(w.REGIONS, w.ENCODER_SIZE, None), w.GRID_ENCODER)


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
    from kgcap.vision.detectors.faster_rcnn import FasterRcnn

    files = (w.FASTER_RCNN, work.seeded_faster_rcnn(), None)
    sizes = (w.DETECTOR_SIZE, w.REGIONS, w.PROPOSALS)
    detector = FasterRcnn(*files, *sizes, torch.device(work.device), work.precision == "bfloat16")
    return _extraction(work, detector, None)


def conceptnet(work: Workload) -> Job:
    return lambda: write_index(work.scratch / "index.parquet", read_blocks(work.dump))


def _speedups(work: Workload) -> Speedups:
    """The defaults on a CPU; everything on a GPU."""
    defaults = Speedups(uses_bfloat16(work.precision, torch.device(work.device)))
    return defaults if work.device == "cpu" else replace(defaults, compile=True, cuda_graphs=True)


def _model_and_batch(work: Workload, photos: int) -> tuple[KnowledgeLstm, tuple[Tensor, ...]]:
    reuse_freed_memory()
    features, references, lengths = work.batch(photos)
    sizes = (w.TOKENS, w.FEATURE_WIDTH, w.WIDTH)
    model = _SetLengths(ModelConfig("lstm", *sizes, w.DROPOUT, "prefix", 0.2, w.MAX_LENGTH))
    model.start_from(model.embedding.weight, torch.rand(w.TOKENS), 1e6 * w.word_frequencies())
    model.lengths = lengths
    prior = torch.rand(photos, w.TOKENS, device=work.device)
    return model.to(work.device), (features.half(), prior, references)


def _reward(work: Workload) -> CiderReward:
    captions = w.random_captions(w.CORPUS_PHOTOS, w.CAPTIONS).flatten(0, 1)
    starts = torch.cat([torch.tensor([0]), (captions != PAD).sum(1).cumsum(0)])
    arrays = (captions[captions != PAD], starts, torch.arange(0, len(starts), w.CAPTIONS))
    corpus = Corpus(*(array.numpy() for array in arrays))
    return CiderReward.from_corpus(corpus).to(torch.device(work.device))


def _extraction(work: Workload, detector: Detector, pooled_from: str | None) -> Job:
    from kgcap.features.store import write_regions
    from kgcap.vision.encoder import Encoder
    from kgcap.vision.extraction import Extractor, extract_regions

    reuse_freed_memory()
    device, bfloat16 = torch.device(work.device), _speedups(work).bfloat16
    encoder = Encoder(pooled_from, w.ENCODER_SIZE, device, bfloat16) if pooled_from else None
    names, batch_size = [photo.name for photo in work.photos], 8 if work.device == "cpu" else 64

    def job() -> None:
        regions = extract_regions(work.photos, Extractor(detector, encoder), batch_size)
        write_regions(work.scratch / "features.h5", names, detector.class_names, {}, regions)

    return job
