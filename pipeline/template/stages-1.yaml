# .kgcap/ holds links to the installed code, and to the optional files that params.yaml names.
# Each stage depends on a fingerprint of the code that it imports.
stages:
  check:
    cmd: kgcap stage check
    params:
      - params.yaml:
    outs:
      - .kgcap/if-missing-run-kgcap-stage-check:
          cache: false

  fingerprint:
    cmd: kgcap stage fingerprint
    deps:
      - .kgcap/if-missing-run-kgcap-stage-check
      - .kgcap/library
      - .kgcap/pipeline
    outs:
      - data/fingerprints

  demo:
    cmd: kgcap stage demo
    params: [demo, text.language]
    deps:
      - data/fingerprints/demo
    outs:
      - data/demo

  prepare:
    cmd: kgcap stage prepare
    params: [data]
    deps:
      - data/fingerprints/prepare
      - .kgcap/files/prepare
      - ${data.captions}
      - ${data.images}
    outs:
      - data/photos
      - data/captions

  translate:
    cmd: kgcap stage translate
    params: [translate, data.val_captions, data.test_captions]
    deps:
      - data/fingerprints/translate
      - .kgcap/files/translate
      - data/captions
    outs:
      - data/translated

  tokenize:
    cmd: kgcap stage tokenize
    params: [text, translate.model]
    deps:
      - data/fingerprints/tokenize
      - data/translated
      - data/captions/train.json
      - data/captions/val.json
    outs:
      - data/tokens

  tfidf:
    cmd: kgcap stage tfidf
    deps:
      - data/fingerprints/tfidf
      - data/tokens/vocabulary.json
      - data/tokens/train.safetensors
    outs:
      - data/tfidf

  embed:
    cmd: kgcap stage embed
    params: [seed, embed, model.width]
    deps:
      - data/fingerprints/embed
      - .kgcap/files/embed
      - data/tokens/vocabulary.json
      - data/tokens/train.safetensors
    outs:
      - data/embeddings.safetensors

  conceptnet:
    cmd: kgcap stage conceptnet
    params: [knowledge.source]
    deps:
      - data/fingerprints/conceptnet
      - .kgcap/files/conceptnet
      - data/demo/knowledge.csv
    outs:
      - data/conceptnet.parquet

  features:
    foreach: [train, val, test]
    do:
      cmd: kgcap stage features --split ${item}
      params: [data.images, features]
      deps:
        - data/fingerprints/features
        - .kgcap/files/features
        - data/photos/${item}.json
      outs:
        - data/features/${item}.h5

  knowledge:
    cmd: kgcap stage knowledge
    params: [knowledge.objects, knowledge.min_score]
    deps:
      - data/fingerprints/knowledge
      - data/conceptnet.parquet
      - data/tokens/vocabulary.json
      - data/tokens/words.json
      - data/features/train.h5
      - data/features/val.h5
      - data/features/test.h5
    outs:
      - data/knowledge

  train-xe:
    cmd: kgcap stage train-xe
    params: [seed, lambda, model, xe, validation, compute]
    deps:
      - data/fingerprints/train-xe
      - data/tokens
      - data/tfidf/word-weights.safetensors
      - data/embeddings.safetensors
      - data/features/train.h5
      - data/features/val.h5
      - data/knowledge/classes.json
      - data/knowledge/train.json
      - data/knowledge/val.json
    outs:
      - data/models/xe
      - results/curves/xe

  train-scst:
    cmd: kgcap stage train-scst
    params: [seed, scst, validation, compute]
    deps:
      - data/fingerprints/train-scst
      - data/models/xe
      - data/tokens
      - data/tfidf/ngram-weights.safetensors
      - data/features/train.h5
      - data/features/val.h5
      - data/knowledge/train.json
      - data/knowledge/val.json
    outs:
      - data/models/scst
      - results/curves/scst

  evaluate:
    cmd: kgcap stage evaluate
    params: [evaluate, translate.model]
    deps:
      - data/fingerprints/evaluate
      - data/models/xe
      - data/models/scst
      - data/captions/test.json
      - data/translated
      - data/features/test.h5
      - data/knowledge/test.json
    outs:
      - results/model
      - results/test
      - results/metrics.json:
          cache: false

  report:
    cmd: kgcap stage report
    params: [data.images, translate.model]
    deps:
      - data/fingerprints/report
      - data/photos/test.json
      - data/captions
      - data/translated
      - data/features/test.h5
      - data/knowledge/test.json
      - data/models/xe
      - data/models/scst
      - results/curves/xe
      - results/curves/scst
      - results/metrics.json
      - results/model
      - results/test
    outs:
      - results/report.html

metrics:
  - results/metrics.json
  - results/test/xe-scores.json
  - results/test/scst-scores.json

plots:
  - results/curves/xe/plots/metrics:
      x: step
  - results/curves/scst/plots/metrics:
      x: step
