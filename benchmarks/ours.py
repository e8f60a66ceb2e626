"""kgcap, through the functions that its stages call."""

from functools import partial
from itertools import chain

import torch
from torch import Tensor

from kgcap.decoding.beam import beam_search
from kgcap.decoding.settings import Decoding
from kgcap.features.store import RegionFile, write_regions
from kgcap.knowledge.edges import read_blocks, write_index
from kgcap.knowledge.prior import Knowledge
from kgcap.models.architectures.lstm import AttentionLstm, LstmConfig, Memory, State
from kgcap.models.base_model import BaseModel
from kgcap.models.batches import Batch, BatchBuilder
from kgcap.models.interface import CaptionModel, TextStatistics
from kgcap.models.registry import build_model, find_architecture
from kgcap.models.split_reader import SplitReader
from kgcap.models.with_knowledge import with_knowledge
from kgcap.runtime.heap import reuse_freed_memory
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, SPECIALS, Vocabulary
from kgcap.training.examples import Examples, TrainingBatch
from kgcap.training.reward import CiderReward
from kgcap.training.scst import scst_objective
from kgcap.training.updates import Speedups, Updater
from kgcap.training.xe import xe_objective
from kgcap.vision.encoder import Encoder
from kgcap.vision.extraction import Extractor, extract_regions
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

    device, bfloat16 = torch.device(work.device), work.bfloat16
    detector = Detr(w.DETECTOR, w.DETECTOR_SIZE, w.REGIONS, device, bfloat16)
    return _extraction(work, detector, w.ENCODER)


def grid(work: Workload) -> Job:
    return _extraction(work, None, w.GRID_ENCODER, w.REGIONS)


def finetune(work: Workload) -> Job:
    extractor, model, build = _pretrained(work, 32)
    names, sentences = [photo.name for photo in work.photos], work.sentences()
    words = [[sentence.split() for sentence in own] for own in sentences]
    corpus = Corpus.encode(words, Vocabulary([]), list(chain(*sentences)))
    objective = partial(xe_objective, model.train())
    update = Updater(model, objective, w.TUNING_RATE, _speedups(work), max_gradient_norm=1)

    def job() -> None:
        regions = extract_regions(work.photos, extractor, w.PHOTOS_AT_ONCE[work.device])
        write_regions(path := work.scratch / "features.h5", names, [""], {}, regions)
        with RegionFile(path) as file:
            photos = SplitReader(file, {name: [] for name in names}, build, model.device)
            examples = Examples(photos, corpus, model.tokenizer)
            for epoch in range(1, w.TUNING_EPOCHS + 1):
                for batch in examples.batches(examples.order(w.TUNING_PHOTOS, 0, epoch)):
                    update(batch)

    return job


def caption_best(work: Workload) -> Job:
    extractor, model, build = _pretrained(work, w.MAX_LENGTH)

    def job() -> None:
        for regions in extract_regions(work.photos, extractor, w.PHOTOS_AT_ONCE[work.device]):
            batch = build(regions.features, [[]] * len(regions.features)).to(model.device)
            for ids in beam_search(model, batch, Decoding(w.BEAM_SIZE, 1.0)).tolist():
                model.tokenizer.text(ids)

    return job


def importing(work: Workload) -> Job:
    from kgcap.features.importing import Importer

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
    """The defaults on a CPU, and graphs on a GPU."""
    return Speedups(work.bfloat16, cuda_graphs=work.device == "cuda")


def _pretrained(work: Workload, max_length: int) -> tuple[Extractor, CaptionModel, BatchBuilder]:
    reuse_freed_memory()
    precision, device = "bfloat16" if work.bfloat16 else "float32", torch.device(work.device)
    settings = {"backend": "vlm", "detector": None, "encoder": w.VLM, "precision": precision}
    settings |= {"detector_size": 0, "regions": 64}
    extractor = Extractor.from_settings(settings, device)
    sizes = {"feature_width": 576, "width": 576, "dropout": 0.0, "max_length": max_length}
    base = BaseModel(settings | {"weights": extractor.weights})
    model = build_model(find_architecture("vlm"), Vocabulary([]), sizes, base=base).to(device)
    return extractor, model.eval(), BatchBuilder(Knowledge({}, 1, 0), model.tokenizer)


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
    reuse_freed_memory()
    device, bfloat16 = torch.device(work.device), work.bfloat16
    encoder = Encoder(pooled_from, w.ENCODER_SIZE, device, bfloat16) if pooled_from else None
    names, batch_size = [photo.name for photo in work.photos], w.PHOTOS_AT_ONCE[work.device]
    extractor = Extractor(detector, encoder, grid)

    def job() -> None:
        regions = extract_regions(work.photos, extractor, batch_size)
        write_regions(work.scratch / "features.h5", names, extractor.class_names, {}, regions)

    return job
