"""Where a project keeps each stage's outputs. dvc.yaml declares the same paths."""

from pathlib import Path

SPLITS = ("train", "val", "test")

PARAMS = Path("params.yaml")
STAGES = Path("dvc.yaml")
LINKS = Path(".kgcap")

FINGERPRINTS = Path("data/fingerprints")
DEMO = Path("data/demo")
TRANSLATED = Path("data/translated")
TRANSLATION_CACHE = Path("data/cache/translations.sqlite")
SAVED_FEATURES = Path("data/cache/features")
CHECKPOINTS = Path("data/cache/checkpoints")
VOCABULARY = Path("data/tokens/vocabulary.json")
WORDS = Path("data/tokens/words.json")
WORD_WEIGHTS = Path("data/tfidf/word-weights.safetensors")
NGRAM_WEIGHTS = Path("data/tfidf/ngram-weights.safetensors")
EMBEDDINGS = Path("data/embeddings.safetensors")
CONCEPTNET = Path("data/conceptnet.parquet")
KNOWLEDGE = Path("data/knowledge/classes.json")

METRICS = Path("results/metrics.json")
BEST_MODEL = Path("results/model")
TEST_RESULTS = Path("results/test")
STATISTICS = TEST_RESULTS / "statistics.json"
COCO_RESULTS = TEST_RESULTS / "captions_val2014_kgcap_results.json"
REPORT = Path("results/report.html")


def located(path: Path) -> Path:
    return path


def photos(split: str) -> Path:
    return Path(f"data/photos/{split}.json")


def captions(split: str, translated: bool = False) -> Path:
    return (TRANSLATED if translated else Path("data/captions")) / f"{split}.json"


def tokens(split: str) -> Path:
    return Path(f"data/tokens/{split}.safetensors")


def features(split: str) -> Path:
    return Path(f"data/features/{split}.h5")


def objects(split: str) -> Path:
    return Path(f"data/knowledge/{split}.json")


def model(phase: str) -> Path:
    return Path(f"data/models/{phase}")


def curves(phase: str) -> Path:
    return Path(f"results/curves/{phase}")


def test_captions(phase: str) -> Path:
    return TEST_RESULTS / f"{phase}-captions.json"


def test_scores(phase: str) -> Path:
    return TEST_RESULTS / f"{phase}-scores.json"


def study(name: str) -> Path:
    return Path(f"results/studies/{name}.json")
