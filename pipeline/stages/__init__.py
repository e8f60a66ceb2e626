"""One module for each stage of dvc.yaml."""

STAGES = (
    *("check", "fingerprint", "demo", "prepare", "translate", "tokenize", "tfidf", "embed"),
    *("conceptnet", "features", "knowledge", "train-xe", "train-scst", "evaluate", "report"),
)
