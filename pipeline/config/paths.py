"""Where a project keeps each stage's outputs. dvc.yaml declares the same paths."""

from pathlib import Path

SPLITS = ("train", "val", "test")
PHASES = ("xe", "scst")


def home() -> Path:
    """The project, also when `dvc exp run --temp` or `--queue` runs a stage in a copy of it."""
    for parent in Path.cwd().parents:
        if parent.parts[-3:] == (".dvc", "tmp", "exps"):
            return parent.parents[2]
    return Path()


def located(path: Path) -> Path:
    """Where a path in params.yaml leads. A temporary copy has only the files that git tracks."""
    is_here = path.is_file() or (path.is_relative_to(DEMO) and path.exists())
    return path if is_here else home() / path


PARAMS = Path("params.yaml")
STAGES = Path("dvc.yaml")
DVC_LOCK = Path("dvc.lock")
DEMO = Path("data/demo")

CACHE = home() / "data/cache"
TRANSLATION_CACHE = CACHE / "translations.sqlite"
SAVED_FEATURES = CACHE / "features"
CHECKPOINTS = CACHE / "checkpoints"
FILE_DIGESTS = CACHE / "kgcap-file-digests"

WORK = Path("data/kgcap")
WRITTEN = home() / WORK / "written"
LOCKS = WORK / "locks"
INPUTS = WORK / "inputs"
FINGERPRINTS = WORK / "fingerprints"
TRANSLATED = WORK / "translated"
SEEN = WORK / "photos/seen.safetensors"
VOCABULARY = WORK / "tokens/vocabulary.json"
WORDS = WORK / "tokens/words.json"
WORD_WEIGHTS = WORK / "tfidf/word-weights.safetensors"
NGRAM_WEIGHTS = WORK / "tfidf/ngram-weights.safetensors"
EMBEDDINGS = WORK / "embeddings.safetensors"
CONCEPTNET = WORK / "conceptnet.parquet"
KNOWLEDGE = WORK / "knowledge/classes.json"

METRICS = Path("results/metrics.json")
BEST_MODEL = Path("results/model")
MODEL_CARD = BEST_MODEL / "README.md"
TEST_RESULTS = Path("results/test")
STATISTICS = TEST_RESULTS / "statistics.json"
COCO_RESULTS = TEST_RESULTS / "captions_val2014_kgcap_results.json"
REPORT = Path("results/report.html")


def photos(split: str) -> Path:
    return WORK / f"photos/{split}.json"


def captions(split: str, translated: bool = False) -> Path:
    return (TRANSLATED if translated else WORK / "captions") / f"{split}.json"


def tokens(split: str) -> Path:
    return WORK / f"tokens/{split}.safetensors"


def features(split: str) -> Path:
    return WORK / f"features/{split}.h5"


def objects(split: str) -> Path:
    return WORK / f"knowledge/{split}.json"


def model(phase: str) -> Path:
    return WORK / f"models/{phase}"


def curves(phase: str) -> Path:
    return Path(f"results/curves/{phase}")


def test_captions(phase: str) -> Path:
    return TEST_RESULTS / f"{phase}-captions.json"


def test_scores(phase: str) -> Path:
    return TEST_RESULTS / f"{phase}-scores.json"


def study(name: str) -> Path:
    return Path(f"results/studies/{name}.json")
