"""The typed contents of params.yaml. Each field's line of doc becomes its comment there.

Users' files rely on these defaults, so none changes within a format version: change a preset.
"""

import difflib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from kgcap.decoding.settings import MAX_BEAM_SIZE
from kgcap.errors import KgcapError
from kgcap.storage.files import open_text

FilePath = Annotated[Path, Field(strict=False)]
BeamSize = Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)]
Precision = Literal["auto", "float32", "bfloat16"]


def _one_fault_for_both(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        raise ValueError(
            f"Input should be a whole number above 0 or auto, not {value!r}."
        ) from error


CountOrAuto = Annotated[PositiveInt | Literal["auto"], WrapValidator(_one_fault_for_both)]


class Section(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key), known, n=1)
                cure = f"Did you mean '{close[0]}'?" if close else f"Known: {', '.join(known)}."
                raise ValueError(f"unknown key '{key}'. {cure}")
        return given

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """A copy in which each path is changed."""
        sections = {k: v.with_paths(change) for k, v in self if isinstance(v, Section)}
        paths = {key: change(value) for key, value in self if isinstance(value, Path)}
        return self.model_copy(update=sections | paths)


class Demo(Section):
    train: PositiveInt = 320
    """Scenes to train on."""
    val: PositiveInt = 40
    """Scenes to validate on."""
    test: PositiveInt = 40
    """Scenes to test on."""


class SplitLists(Section):
    train: FilePath
    val: FilePath
    test: FilePath


class Data(Section):
    captions: FilePath
    """A table, JSON Lines, JSON such as COCO's, a Flickr token file, or a folder of .txt files."""
    val_captions: FilePath | None = None
    """Other references for the validation photos; null takes them from captions."""
    test_captions: FilePath | None = None
    """The same for the test photos."""
    images: FilePath
    """The folder of photos."""
    splits: SplitLists | None = None
    """Files that list the train, val and test photos; null takes the captions' own, or holdout."""
    holdout: float = Field(default=0.1, gt=0, lt=0.5)
    """If nothing names the splits, the share of photos in each of val and test."""
    holdout_seed: NonNegativeInt = 0
    """Another number draws other splits."""
    skip_bad_photos: bool = False
    """Leave out missing and unreadable photos, and count them, in place of stopping."""


class Translate(Section):
    model: str | None = None
    """A translation model on the hub, as Helsinki-NLP/opus-mt-en-zh; null leaves the captions."""
    prefix: str = ">>cmn_Hans<< "
    """Put before each caption. This one asks that model for Simplified Chinese."""
    beam_size: BeamSize = 4
    """For the translations."""
    batch_size: PositiveInt = 32
    """Captions at a time."""


class Text(Section):
    language: Literal["en", "zh"] = "en"
    """en or zh: that of the captions, once translated."""
    unit: Literal["word", "char"] = "word"
    """What the model reads and writes: word, or for Chinese also char."""
    vocabulary_size: PositiveInt = 8000
    """The most words that the model knows."""
    min_count: CountOrAuto = 5
    """Rarer words of the training captions are unknown; auto keeps that to a few in a hundred."""


class Embed(Section):
    vectors: FilePath | None = None
    """A word2vec file (binary if named .bin or .bin.gz); null trains on the captions."""
    words: PositiveInt = 3_000_000
    """word2vec reads the training captions, or a sample of them, until it has seen so many."""


class Detectron2(Section):
    weights: FilePath | None = None
    """A checkpoint; null takes the model zoo's, or the one that the config names."""
    classes: FilePath | None = None
    """Class names, one a line; null takes those of the config's data set."""
    proposals: PositiveInt = 300
    """Boxes classified in each photo."""


class Imported(Section):
    files: list[FilePath] = []
    """Published features to take in place of the detector's: bottom-up or LXMERT TSV, or HDF5."""
    classes: FilePath | None = None
    """Their class names, one a line. If they have no classes, the detector finds the objects."""


class Features(Section):
    backend: Literal["hub", "detectron2", "classifier", "grid"] = "hub"
    """hub; detectron2; classifier, the whole photo as one region; or grid, its cells."""
    detector: str | None = "facebook/detr-resnet-50"
    """A DETR or timm classifier, by hub name or folder; a detectron2 name or config; or null."""
    detector_size: int = Field(default=256, ge=32)
    """The side of the square that the detector sees."""
    detectron2: Detectron2 = Detectron2()
    encoder: str | None = "facebook/dinov2-small"
    """The vision transformer that regions are pooled from; null takes the detector's features."""
    encoder_size: int = Field(default=224, ge=32)
    """The side of the square that the encoder sees."""
    imported: Imported = Imported()
    regions: PositiveInt = 36
    """Regions kept of each photo."""
    batch_size: PositiveInt = 8
    """Photos at a time."""
    precision: Precision = "auto"
    """float32, bfloat16, or auto: bfloat16 on a CPU that is built for it, but for detectron2."""

    @model_validator(mode="after")
    def _refuse_unused_settings(self) -> Self:
        if self.backend != "detectron2" and (self.detectron2.weights or self.detectron2.classes):
            raise ValueError("detectron2.weights and .classes need 'backend: detectron2'.")
        if self.backend == "classifier" and self.regions != 1:
            raise ValueError("'backend: classifier' needs 'regions: 1'.")
        if self.backend == "grid" and not (self.encoder and math.sqrt(self.regions).is_integer()):
            raise ValueError("'backend: grid' needs an encoder, and a square number of regions.")
        if not self.detector and self.backend != "grid":
            raise ValueError("detector can be null only with 'backend: grid'.")
        return self


class Knowledge(Section):
    source: FilePath | None = None
    """ConceptNet's assertions dump or a conceptnet-lite database; null needs lambda 0."""
    objects: PositiveInt = 3
    """Distinct classes of each photo that call up words."""
    min_score: float = Field(default=0.5, ge=0, le=1)
    """Detections with a lower score are not objects."""


class Model(Section):
    architecture: Literal["lstm", "rnn"] = "lstm"
    """lstm, the first paper's attention model, or rnn, the second's multimodal RNN."""
    width: PositiveInt = 512
    """Of the embeddings, the projected regions, the attention and the hidden state."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """During XE training."""
    word_attention: Literal["prefix", "sentence", "none"] = "prefix"
    """The LSTM's: prefix (the words so far), sentence (the whole reference) or none."""
    max_length: CountOrAuto = 16
    """Captions are cut off after this many words, counting their end; auto fits nearly all."""
    max_characters: CountOrAuto = 32
    """The same for a character model."""
    length_penalty: NonNegativeFloat = 0.0
    """Beam search divides log probability by length to this power; more gives longer captions."""


class Xe(Section):
    epochs: PositiveInt = 30
    """At most."""
    batch_size: PositiveInt = 16
    """Photos an update, each with all its captions."""
    optimizer: Literal["adam", "rmsprop"] = "adam"
    """adam or rmsprop."""
    learning_rate: PositiveFloat = 5e-4
    """At the start."""
    decay: float = Field(default=0.7, gt=0, le=1)
    """The learning rate is multiplied by this..."""
    decay_every: PositiveInt = 5
    """...after each so many epochs."""
    patience: PositiveInt = 5
    """Stop after this many epochs without a better validation score."""
    monitor: Literal["Bleu_4", "CIDEr"] = "CIDEr"
    """The validation score that picks the best epoch: Bleu_4 or CIDEr."""
    averaging: NonNegativeFloat = 0.0
    """Validate and keep a moving average of the weights, over about so many epochs; 0 does not."""


class Scst(Section):
    epochs: NonNegativeInt = 20
    """0 leaves SCST out."""
    batch_size: PositiveInt = 32
    """Photos an update."""
    samples: PositiveInt = 5
    """Captions sampled for each photo."""
    learning_rate: PositiveFloat = 1e-4
    """Adam's, throughout."""
    baseline: Literal["greedy", "others"] = "greedy"
    """What a sample must beat: the greedy caption, or the mean of its photo's other samples."""
    averaging: NonNegativeFloat = 0.0
    """As in xe."""

    @model_validator(mode="after")
    def _require_other_samples(self) -> Self:
        if self.baseline == "others" and self.samples < 2:
            raise ValueError("'baseline: others' needs 2 samples or more.")
        return self


class Validation(Section):
    beam_size: BeamSize = 3
    """For the validation captions after each epoch."""


class Evaluate(Section):
    beam_size: BeamSize = 3
    """For the test captions."""
    tokenizer: Literal["spacy", "ptb"] = "spacy"
    """For English: spacy, or ptb for pycocoevalcap's own, which needs Java."""
    unit: Literal["word", "char"] = "word"
    """What the scores count, whatever the model was trained on: word, or for Chinese also char."""


class Compute(Section):
    processes: PositiveInt = 1
    """For features and training, one a GPU. They share each batch."""
    precision: Precision = "auto"
    """Of training: float32, bfloat16, or auto: bfloat16 on a CPU that is built for it."""
    compile: bool = False
    """Compile the model's step. Like the next two, it is for GPUs."""
    cuda_graphs: bool = False
    """Replay whole updates as CUDA graphs; for one process only."""
    resident_features: bool = False
    """Keep the features on the GPU, if they fit in half of its free memory."""

    @model_validator(mode="after")
    def _refuse_graphs_across_processes(self) -> Self:
        if self.cuda_graphs and self.processes > 1:
            raise ValueError("cuda_graphs needs 'processes: 1'.")
        return self


class Params(Section):
    format_version: Literal[1] = 1
    """Of this file."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """For word2vec and training."""
    knowledge_weight: NonNegativeFloat = Field(default=0.2, alias="lambda")
    """The weight of knowledge on the logits (equation 15); 0 turns it off."""
    demo: Demo | None = None
    """The size of the synthetic demo."""
    data: Data
    translate: Translate = Translate()
    text: Text = Text()
    embed: Embed = Embed()
    features: Features = Features()
    knowledge: Knowledge = Knowledge()
    model: Model = Model()
    xe: Xe = Xe()
    scst: Scst = Scst()
    validation: Validation = Validation()
    evaluate: Evaluate = Evaluate()
    compute: Compute = Compute()

    @model_validator(mode="after")
    def _require_knowledge(self) -> Self:
        if self.knowledge_weight and not self.features.detector:
            raise ValueError("lambda is above 0, so features.detector must name a DETR.")
        if self.knowledge_weight and not self.knowledge.source:
            raise ValueError("lambda is above 0, so knowledge.source must name a ConceptNet file.")
        return self

    @model_validator(mode="after")
    def _suit_the_language(self) -> Self:
        if self.text.language == "en" and "char" in (self.text.unit, self.evaluate.unit):
            raise ValueError("text.unit and evaluate.unit can be char only if text.language is zh.")
        if self.text.language == "zh" and self.evaluate.tokenizer == "ptb":
            raise ValueError("evaluate.tokenizer can be ptb only if text.language is en.")
        return self

    @model_validator(mode="after")
    def _require_work_for_every_process(self) -> Self:
        if self.compute.processes > min(self.xe.batch_size, self.scst.batch_size):
            raise ValueError("compute.processes must be at most xe.batch_size and scst.batch_size.")
        return self


def _read_yaml(path: Path) -> Any:
    """Parse YAML 1.2, as DVC does: PyYAML would take 5e-4 for a string."""
    if not path.is_file():
        raise KgcapError(f"There is no {path} here. Run this in a project; `kgcap init` makes one.")
    with open_text(path) as stream:
        try:
            return YAML(typ="safe", pure=True).load(stream)
        except YAMLError as error:
            raise KgcapError(f"{path} is not valid YAML. Fix it:\n{error}") from error


def load_params(path: Path) -> Params:
    try:
        return Params.model_validate(_read_yaml(path))
    except ValidationError as error:
        faults = "\n".join(f"  {_describe(fault)}" for fault in error.errors())
        raise KgcapError(f"Fix {path}:\n{faults}") from error


def _describe(fault: Any) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in ("value_error", "missing"):
        message += f", not {fault['input']!r}."
    key = ".".join(str(part) for part in fault["loc"])
    return f"{key}: {message}" if key else message
