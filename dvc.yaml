# DVC deletes an output before its stage runs, so outputs are single files, or else they persist.
# Outputs that hold your captions or photos have `cache: false`, so `dvc push` never uploads them.
# A stage's file in inputs/ has digests of the files that params.yaml names for it, and its file in
# fingerprints/ has digests of the code that it imports.
stages:
  check:
    cmd: kgcap stage check
    always_changed: true
    meta: {stages_version: 2}
    outs:
      - data/kgcap/inputs: {cache: false, persist: true}

  fingerprint:
    cmd: kgcap stage fingerprint
    deps:
      - data/kgcap/inputs/fingerprint
    outs:
      - data/kgcap/fingerprints: {cache: false, persist: true}

  demo:
    cmd: kgcap stage demo
    params: [demo, text.language]
    deps:
      - data/kgcap/inputs/demo
      - data/kgcap/fingerprints/demo
    outs:
      - data/demo: {cache: false, persist: true}

  prepare:
    cmd: kgcap stage prepare
    params: [data, model.start_from]
    deps:
      - data/kgcap/inputs/prepare
      - data/kgcap/fingerprints/prepare
      - data/demo/captions.json
      - data/demo/images
    outs:
      - data/kgcap/photos: {cache: false, persist: true}
      - data/kgcap/captions: {cache: false, persist: true}

  translate:
    cmd: kgcap stage translate
    params: [translate, data.val_captions, data.test_captions]
    deps:
      - data/kgcap/inputs/translate
      - data/kgcap/fingerprints/translate
      - data/kgcap/captions
    outs:
      - data/kgcap/translated: {cache: false, persist: true}

  tokenize:
    cmd: kgcap stage tokenize
    params: [text, translate.model, model.start_from, model.architecture]
    deps:
      - data/kgcap/inputs/tokenize
      - data/kgcap/fingerprints/tokenize
      - data/kgcap/translated
      - data/kgcap/captions/train.json
      - data/kgcap/captions/val.json
    outs:
      - data/kgcap/tokens: {cache: false, persist: true}

  tfidf:
    cmd: kgcap stage tfidf
    deps:
      - data/kgcap/fingerprints/tfidf
      - data/kgcap/tokens/vocabulary.json
      - data/kgcap/tokens/train.safetensors
    outs:
      - data/kgcap/tfidf: {cache: false, persist: true}

  embed:
    cmd: kgcap stage embed
    params: [seed, embed, model.width, model.architecture]
    deps:
      - data/kgcap/inputs/embed
      - data/kgcap/fingerprints/embed
      - data/kgcap/tokens/vocabulary.json
      - data/kgcap/tokens/train.safetensors
    outs:
      - data/kgcap/embeddings.safetensors

  conceptnet:
    cmd: kgcap stage conceptnet
    params: [knowledge.source]
    deps:
      - data/kgcap/inputs/conceptnet
      - data/kgcap/fingerprints/conceptnet
      - data/demo/knowledge.csv
    outs:
      - data/kgcap/conceptnet.parquet

  features:
    foreach: [train, val, test]
    do:
      cmd: kgcap stage features --split ${item}
      params: [features]
      deps:
        - data/kgcap/inputs/features
        - data/kgcap/fingerprints/features
        - data/kgcap/photos/${item}.json
      outs:
        - data/kgcap/features/${item}.h5

  knowledge:
    cmd: kgcap stage knowledge
    params: [knowledge.objects, knowledge.min_score]
    deps:
      - data/kgcap/inputs/knowledge
      - data/kgcap/fingerprints/knowledge
      - data/kgcap/conceptnet.parquet
      - data/kgcap/tokens/vocabulary.json
      - data/kgcap/tokens/words.json
      - data/kgcap/features/train.h5
      - data/kgcap/features/val.h5
      - data/kgcap/features/test.h5
    outs:
      - data/kgcap/knowledge/classes.json
      - data/kgcap/knowledge/train.json
      - data/kgcap/knowledge/val.json
      - data/kgcap/knowledge/test.json

  train-xe:
    cmd: kgcap stage train-xe
    params: [seed, model, xe, validation, compute]
    deps:
      - data/kgcap/inputs/train-xe
      - data/kgcap/fingerprints/train-xe
      - data/kgcap/photos/seen.safetensors
      - data/kgcap/tokens/vocabulary.json
      - data/kgcap/tokens/train.safetensors
      - data/kgcap/tokens/val.safetensors
      - data/kgcap/tfidf/word-weights.safetensors
      - data/kgcap/embeddings.safetensors
      - data/kgcap/features/train.h5
      - data/kgcap/features/val.h5
      - data/kgcap/knowledge/classes.json
      - data/kgcap/knowledge/train.json
      - data/kgcap/knowledge/val.json
    outs:
      - data/kgcap/models/xe/model.json
      - data/kgcap/models/xe/weights.safetensors
      - data/kgcap/models/xe/vocabulary.json
      - data/kgcap/models/xe/knowledge.json
      - results/curves/xe/metrics.json
      - results/curves/xe/plots/metrics/loss.tsv
      - results/curves/xe/plots/metrics/learning_rate.tsv
      - results/curves/xe/plots/metrics/val_Bleu_4.tsv
      - results/curves/xe/plots/metrics/val_CIDEr.tsv

  train-scst:
    cmd: kgcap stage train-scst
    params: [seed, scst, validation, compute]
    deps:
      - data/kgcap/inputs/train-scst
      - data/kgcap/fingerprints/train-scst
      - data/kgcap/models/xe
      - data/kgcap/tokens/train.safetensors
      - data/kgcap/tokens/val.safetensors
      - data/kgcap/tfidf/ngram-weights.safetensors
      - data/kgcap/features/train.h5
      - data/kgcap/features/val.h5
      - data/kgcap/knowledge/train.json
      - data/kgcap/knowledge/val.json
    outs:
      - data/kgcap/models/scst/model.json
      - data/kgcap/models/scst/weights.safetensors
      - data/kgcap/models/scst/vocabulary.json
      - data/kgcap/models/scst/knowledge.json
      - results/curves/scst/metrics.json
      - results/curves/scst/plots/metrics/loss.tsv
      - results/curves/scst/plots/metrics/learning_rate.tsv
      - results/curves/scst/plots/metrics/sampled_reward.tsv
      - results/curves/scst/plots/metrics/greedy_reward.tsv
      - results/curves/scst/plots/metrics/val_Bleu_4.tsv
      - results/curves/scst/plots/metrics/val_CIDEr.tsv

  evaluate:
    cmd: kgcap stage evaluate
    params: [evaluate, data.images, translate.model]
    deps:
      - data/kgcap/inputs/evaluate
      - data/kgcap/fingerprints/evaluate
      - data/kgcap/models/xe
      - data/kgcap/models/scst
      - data/kgcap/photos/train.json
      - data/kgcap/photos/val.json
      - data/kgcap/photos/test.json
      - data/kgcap/captions/train.json
      - data/kgcap/captions/val.json
      - data/kgcap/captions/test.json
      - data/kgcap/translated
      - data/kgcap/features/train.h5
      - data/kgcap/features/val.h5
      - data/kgcap/features/test.h5
    outs:
      - results/model/model.json
      - results/model/weights.safetensors
      - results/model/vocabulary.json
      - results/model/knowledge.json
      - results/test/xe-captions.json
      - results/test/xe-scores.json
      - results/test/scst-captions.json
      - results/test/scst-scores.json
      - results/test/captions_val2014_kgcap_results.json
      - results/test/statistics.json
    metrics:
      - results/metrics.json: {cache: false}

  report:
    cmd: kgcap stage report
    params: [data.images, translate.model]
    deps:
      - data/kgcap/inputs/report
      - data/kgcap/fingerprints/report
      - data/kgcap/photos/test.json
      - data/kgcap/captions
      - data/kgcap/translated
      - data/kgcap/features/test.h5
      - data/kgcap/knowledge/test.json
      - data/kgcap/models/xe
      - data/kgcap/models/scst
      - results/curves/xe
      - results/curves/scst
      - results/metrics.json
      - results/model/model.json
      - results/model/weights.safetensors
      - results/model/vocabulary.json
      - results/model/knowledge.json
      - results/test
    outs:
      - results/report.html: {cache: false, persist: true}
      - results/model/README.md: {cache: false, persist: true}

metrics:
  - results/test/xe-scores.json
  - results/test/scst-scores.json

plots:
  - results/curves/xe/plots/metrics:
      x: step
  - results/curves/scst/plots/metrics:
      x: step
