"""The typed contents of params.yaml. Each field's line of doc becomes its comment there.

Users' files rely on these defaults, so none changes within a format version: change a preset.
"""

import math
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from kgcap.data.readers.reading import NamedColumns
from kgcap.models.architectures import BUILT_IN, custom_class
from kgcap.text.languages import units_of
from kgcap.text.vocabulary import LANGUAGE_CODE

from .section import BeamSize, CountOrAuto, FilePath, Precision, Section


class Demo(Section):
    train: PositiveInt = 320
    """How many scenes to train on."""
    val: PositiveInt = 40
    """How many scenes to validate on."""
    test: PositiveInt = 40
    """How many scenes to test on."""


class SplitLists(Section):
    train: FilePath
    val: FilePath
    test: FilePath


class Data(Section):
    captions: FilePath
    """A CSV, Excel, JSON, JSON Lines, Parquet or Flickr token file, or a folder of .txt files."""
    photo_column: str | None = None
    """In a table, the column of photos. null finds it."""
    caption_columns: list[str] = Field(default=[])
    """The columns of captions, as ["Alt text"]. An empty list finds them."""
    split_column: str | None = None
    """The column that says train, val or test. null finds it, if there is one."""
    val_captions: FilePath | None = None
    """Separate captions for the validation photos. null takes them from captions."""
    test_captions: FilePath | None = None
    """Separate captions for the test photos. null takes them from captions."""
    images: FilePath
    """The folder of photos."""
    splits: SplitLists | None = None
    """Files that list the train, val and test photos. null uses the captions' own, or holdout."""
    holdout: float = Field(default=0.1, gt=0, lt=0.5)
    """When no splits are given, the share of photos drawn for val, and again for test."""
    holdout_seed: NonNegativeInt = 0
    """Change it to draw different splits."""
    skip_bad_photos: bool = False
    """Leave out missing and unreadable photos, and count them, instead of stopping."""

    @property
    def columns(self) -> NamedColumns:
        return NamedColumns(self.photo_column, self.caption_columns, self.split_column)


class Translate(Section):
    model: str | None = None
    """A translation model, such as Helsinki-NLP/opus-mt-en-zh. null does not translate."""
    prefix: str = ">>cmn_Hans<< "
    """Text put before each caption. This one asks that model for Simplified Chinese."""
    beam_size: BeamSize = 4
    """The beam size for translating."""
    batch_size: PositiveInt = 32
    """How many captions to translate at a time."""


class Text(Section):
    language: str = Field(default="en", pattern=LANGUAGE_CODE)
    """The language of the captions after any translation, as an ISO 639 code: en, zh, de, ja."""
    unit: Literal["word", "char"] = "word"
    """The model's tokens: word, or char for Chinese and other languages without spaces."""
    vocabulary_size: PositiveInt = 8000
    """The most words that the model knows."""
    min_count: CountOrAuto = 5
    """Words seen fewer times in training are unknown. auto chooses from the captions."""


class Embed(Section):
    vectors: FilePath | None = None
    """A word2vec file (binary if named .bin or .bin.gz). null trains vectors on the captions."""
    words: PositiveInt = 3_000_000
    """How many words word2vec trains on, repeating or sampling the captions as needed."""


class Detectron2(Section):
    weights: FilePath | None = None
    """A checkpoint file. null uses the model zoo's, or the one that the config names."""
    classes: FilePath | None = None
    """A file of class names, one per line. null uses those of the config's data set."""
    proposals: PositiveInt = 300
    """How many boxes to classify in each photo."""


class Imported(Section):
    files: list[FilePath] = Field(default=[])
    """Published features to use instead of extracting them: bottom-up or LXMERT TSV, or HDF5."""
    classes: FilePath | None = None
    """Their class names, one per line. If they have no classes, the detector finds the objects."""


class Features(Section):
    backend: Literal["detr", "detectron2", "classifier", "grid", "vlm"] = "detr"
    """Where regions come from: detr, detectron2, classifier, grid, or vlm (its image tokens)."""
    detector: str | None = "facebook/detr-resnet-50"
    """A hub name (NAME@REVISION pins one), a folder, a detectron2 name or config, or null."""
    detector_size: int = Field(default=256, ge=32)
    """Photos are resized to a square of this many pixels for the detector."""
    detectron2: Detectron2 = Detectron2()
    encoder: str | None = "facebook/dinov2-small"
    """The pretrained model that describes each region. null uses the detector's features."""
    encoder_size: int = Field(default=224, ge=32)
    """Photos are resized to a square of this many pixels for the encoder. vlm has its own."""
    resize: Literal["own", "bicubic"] = "bicubic"
    """The filter: own, the one each model was pretrained with, or bicubic. vlm has its own."""
    imported: Imported = Imported()
    regions: PositiveInt = 36
    """How many regions to keep for each photo. vlm keeps all its image tokens."""
    batch_size: PositiveInt = 8
    """How many photos to process at a time."""
    precision: Precision = "auto"
    """float32, bfloat16, or auto: bfloat16 if the CPU supports it, except with detectron2."""

    @field_validator("backend", mode="before")
    @classmethod
    def _read_the_earlier_name(cls, backend: Any) -> Any:
        return "detr" if backend == "hub" else backend

    @model_validator(mode="after")
    def _refuse_unused_settings(self) -> Self:
        if self.backend != "detectron2" and (self.detectron2.weights or self.detectron2.classes):
            raise ValueError("detectron2.weights and .classes need 'backend: detectron2'.")
        if self.backend == "classifier" and self.regions != 1:
            raise ValueError("'backend: classifier' needs 'regions: 1'.")
        if self.backend == "grid" and not (self.encoder and math.sqrt(self.regions).is_integer()):
            raise ValueError("'backend: grid' needs an encoder, and a square number of regions.")
        if self.backend == "vlm" and (self.imported.files or not self.encoder):
            raise ValueError("'backend: vlm' needs an encoder, and no imported files.")
        if not self.detector and self.backend not in ("grid", "vlm"):
            raise ValueError("detector can be null only with 'backend: grid' or 'backend: vlm'.")
        return self


class Knowledge(Section):
    source: FilePath | None = None
    """For a detector's objects: ConceptNet's assertions dump, or a conceptnet-lite database."""
    objects: PositiveInt = 3
    """How many of a photo's detected objects suggest words."""
    min_score: float = Field(default=0.5, ge=0, le=1)
    """Detections with a lower score are ignored."""
    tagger: str | None = None
    """A SigLIP model whose tags replace the objects, in decoding only. For English and Chinese."""
    tags: NonNegativeInt = 3
    """The most tags for a photo from the built-in concepts. 0 leaves only your own."""
    concepts: FilePath | None = None
    """A CSV file of your own concepts, which the model will keep."""
    weighting: bool = True
    """Favour the tags that the training photos seldom show, and their captions seldom name."""
    reasoning: bool = True
    """Use ConceptNet's edges to prefer everyday names, and to find the words they replace."""


class Model(Section):
    architecture: str = "lstm"
    """vlm (pretrained), lstm (the first paper's), rnn (the second's), transformer, FILE.py:CLASS"""
    start_from: FilePath | None = None
    """A model folder to go on training from. null starts a new model."""
    width: PositiveInt = 512
    """The size of the embeddings, the projected regions and the hidden state. vlm has its own."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The dropout rate during XE training."""
    word_attention: Literal["prefix", "sentence", "none"] = "prefix"
    """For the lstm: prefix (the words so far), sentence (the whole reference) or none."""
    max_length: CountOrAuto = 16
    """The most words in a caption (tokens, for vlm) with its end token. auto fits nearly all."""
    max_characters: CountOrAuto = 32
    """The same limit for a model of characters."""
    options: dict[str, Any] = Field(default={})
    """Settings of the architecture itself, such as {"layers": 3, "heads": 8} for transformer."""

    @field_validator("architecture")
    @classmethod
    def _require_a_known_name(cls, name: str) -> str:
        if name not in BUILT_IN and not custom_class(name):
            raise ValueError(f"give {', '.join(BUILT_IN)} or FILE.py:CLASS, not {name!r}.")
        return name


class Xe(Section):
    epochs: CountOrAuto = 30
    """The most epochs to train for. auto suits vlm: the more captions, the fewer epochs."""
    batch_size: PositiveInt = 16
    """Photos per update, each with all its captions."""
    optimizer: Literal["adam", "rmsprop"] = "adam"
    """adam or rmsprop."""
    learning_rate: PositiveFloat = 5e-4
    """The learning rate at the start."""
    schedule: Literal["steps", "linear"] = "steps"
    """steps follows decay and decay_every. linear warms up, then falls to 0 by the last update."""
    decay: float = Field(default=0.7, gt=0, le=1)
    """The learning rate is multiplied by this every decay_every epochs."""
    decay_every: PositiveInt = 5
    """Epochs between decays of the learning rate."""
    max_gradient_norm: PositiveFloat | None = None
    """Gradients are clipped to this norm. null does not clip."""
    patience: PositiveInt = 5
    """Stop after this many epochs without a better validation score."""
    monitor: Literal["Bleu_4", "CIDEr"] = "CIDEr"
    """The validation score that picks the best epoch: Bleu_4 or CIDEr."""
    averaging: NonNegativeFloat = 0.0
    """Use a moving average of the weights over about this many epochs. 0 turns it off."""


class Scst(Section):
    epochs: NonNegativeInt = 20
    """How many epochs to train for. 0 skips SCST."""
    batch_size: PositiveInt = 32
    """Photos per update."""
    samples: PositiveInt = 5
    """How many captions to sample for each photo."""
    learning_rate: PositiveFloat = 1e-4
    """Adam's learning rate, which stays constant."""
    max_gradient_norm: PositiveFloat | None = None
    """Gradients are clipped to this norm. null does not clip."""
    baseline: Literal["greedy", "others"] = "greedy"
    """What a sample must beat: greedy (the greedy caption) or others (the other samples' mean)."""
    averaging: NonNegativeFloat = 0.0
    """Use a moving average of the weights over about this many epochs. 0 turns it off."""

    @model_validator(mode="after")
    def _require_other_samples(self) -> Self:
        if self.baseline == "others" and self.samples < 2:
            raise ValueError("'baseline: others' needs 2 samples or more.")
        return self


class Validation(Section):
    beam_size: BeamSize = 3
    """The beam size for the validation captions that pick the best epoch."""
    length_penalty: NonNegativeFloat = 0.0
    """The length penalty for those captions. Changing either key trains again."""


class Evaluate(Section):
    beam_size: BeamSize = 3
    """The beam size for the test captions, and the saved model's default."""
    length_penalty: NonNegativeFloat = 0.0
    """Log probability is divided by length to this power. Higher gives longer captions."""
    repeat_penalty: NonNegativeFloat = 0.0
    """Taken off a caption's log probability for each pair of tokens that it repeats."""
    reranker: str | None = None
    """A SigLIP model that chooses among the beam's captions by the photo. null does without."""
    reranker_weight: NonNegativeFloat = 12.0
    """Its cosine between the photo and a caption, times this, is added to the caption's score."""
    tokenizer: Literal["spacy", "ptb"] = "spacy"
    """How English is split for scoring: spacy, or ptb (pycocoevalcap's, which needs Java)."""
    unit: Literal["word", "char"] = "word"
    """What the scores count, whatever the model's tokens: word or char, as for text.unit."""


class Compute(Section):
    processes: PositiveInt = 1
    """How many processes extract features and train, one per GPU. They share each batch."""
    precision: Precision = "auto"
    """For training: float32, bfloat16, or auto, which is bfloat16 if the CPU supports it."""
    compile: bool = False
    """Compile the model's step with torch.compile. Meant for GPUs."""
    cuda_graphs: bool = False
    """Replay updates as CUDA graphs. Needs a GPU, and one process."""
    resident_features: bool = False
    """Keep the features on the GPU, if they fit in half of its free memory."""

    @model_validator(mode="after")
    def _refuse_graphs_across_processes(self) -> Self:
        if self.cuda_graphs and self.processes > 1:
            raise ValueError("cuda_graphs needs 'processes: 1'.")
        return self


class Params(Section):
    format_version: Literal[1] = 1
    """The version of this file's format."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The random seed for word2vec and training."""
    knowledge_weight: NonNegativeFloat = Field(default=0.2, alias="lambda")
    """How strongly tags or related words are favoured (equation 15). 0 turns knowledge off."""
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
    """Cross-entropy (XE) training: the model learns to predict each word of the captions."""
    scst: Scst = Scst()
    """Self-critical sequence training (SCST): the model then learns to raise its CIDEr score."""
    validation: Validation = Validation()
    evaluate: Evaluate = Evaluate()
    compute: Compute = Compute()

    @property
    def lambda_in_training(self) -> float:
        return 0.0 if self.knowledge.tagger else self.knowledge_weight

    @property
    def tagger(self) -> str | None:
        """If tags are in use. The concepts have names only in these languages."""
        is_used = self.knowledge_weight and self.text.language in ("en", "zh")
        return self.knowledge.tagger if is_used else None

    @model_validator(mode="before")
    @classmethod
    def _read_the_earlier_length_penalty(cls, given: Any) -> Any:
        """Until 0.3.0, model.length_penalty was that of both validation and evaluate."""
        match given:
            case {"model": {"length_penalty": penalty, **model}}:
                sections = {name: given.get(name) or {} for name in ("validation", "evaluate")}
                moved = {k: v | {"length_penalty": penalty} for k, v in sections.items()}
                return given | moved | {"model": model}
        return given

    @model_validator(mode="after")
    def _require_knowledge(self) -> Self:
        if self.lambda_in_training and not self.features.detector:
            raise ValueError("lambda is above 0, so set knowledge.tagger or features.detector.")
        if self.lambda_in_training and not self.knowledge.source:
            raise ValueError("lambda is above 0, so knowledge.source must name a ConceptNet file.")
        if self.knowledge.concepts and not self.tagger:
            raise ValueError(
                "knowledge.concepts needs a knowledge.tagger, lambda above 0, and text.language "
                "en or zh."
            )
        return self

    @model_validator(mode="after")
    def _suit_the_pretrained_model(self) -> Self:
        if self.model.architecture == "vlm" and self.features.backend != "vlm":
            raise ValueError("model.architecture vlm needs features.backend to be vlm too.")
        if self.model.architecture == "vlm" and self.compute.compile:
            raise ValueError("model.architecture vlm needs compute.compile to be false.")
        return self

    @model_validator(mode="after")
    def _suit_the_language(self) -> Self:
        language, units = self.text.language, units_of(self.text.language)
        if not {self.text.unit, self.evaluate.unit} <= set(units):
            raise ValueError(f"For {language}, set text.unit and evaluate.unit to {units[0]}.")
        if language not in ("en", "zh") and self.lambda_in_training:
            raise ValueError("Knowledge needs text.language en or zh. Set lambda to 0.")
        if language != "en" and self.evaluate.tokenizer == "ptb":
            raise ValueError("evaluate.tokenizer can be ptb only if text.language is en.")
        return self

    @model_validator(mode="after")
    def _require_work_for_every_process(self) -> Self:
        if self.compute.processes > min(self.xe.batch_size, self.scst.batch_size):
            raise ValueError("compute.processes must be at most xe.batch_size and scst.batch_size.")
        return self
