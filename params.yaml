format_version: 1  # Of this file.
seed: 0  # For word2vec and training.
lambda: 0.2  # The weight of knowledge on the logits (equation 15); 0 turns it off.

demo:  # The size of the synthetic demo.
  train: 320  # Scenes to train on.
  val: 40  # Scenes to validate on.
  test: 40  # Scenes to test on.

data:
  captions: "data/demo/captions.json"  # A Flickr token file, Karpathy JSON or COCO captions JSON.
  images: "data/demo/images"  # The folder of photos.
  splits: null  # Files that list the train, val and test photos; null takes Karpathy's splits, or holdout.
  holdout: 0.1  # If nothing names the splits, the share of photos in each of val and test.

text:
  vocabulary_size: 8000  # The most words that the model knows.
  min_count: 1  # Rarer words of the training captions are unknown.

embed:
  vectors: null  # A word2vec file (binary if named .bin or .bin.gz); null trains on the captions.
  words: 3000000  # word2vec reads the training captions, or a sample of them, until it has seen so many.

features:
  backend: "hub"  # hub or detectron2.
  detector: "facebook/detr-resnet-50"  # A DETR on the hub or in a folder; or a detectron2 model-zoo name or config file.
  detector_size: 224  # The side of the square that the detector sees.
  detectron2:
    weights: null  # A checkpoint; null takes the model zoo's, or the one that the config names.
    classes: null  # Class names, one a line; null takes those of the config's data set.
    proposals: 300  # Boxes classified in each photo.
  encoder: "facebook/dinov2-small"  # The vision transformer that regions are pooled from; null takes the detector's features.
  encoder_size: 224  # The side of the square that the encoder sees.
  regions: 36  # Regions kept of each photo.
  batch_size: 8  # Photos at a time.
  precision: "auto"  # float32, bfloat16, or auto: bfloat16 for the hub backend, on a CPU that is built for it.

knowledge:
  source: "data/demo/knowledge.csv"  # ConceptNet's assertions dump or a conceptnet-lite database; null needs lambda 0.
  objects: 3  # Distinct classes of each photo that call up words.
  min_score: 0.5  # Detections with a lower score are not objects.

model:
  width: 128  # Of the embeddings, the projected regions, the attention and the LSTM.
  dropout: 0.2  # During XE training.
  word_attention: "prefix"  # prefix (the words so far), sentence (the whole reference, as the paper has it) or none.
  max_length: 16  # Captions are cut off after this many words.

xe:
  epochs: 20  # At most.
  batch_size: 8  # Photos an update, each with all its captions.
  learning_rate: 0.002  # Adam's, at the start.
  decay: 0.7  # The learning rate is multiplied by this...
  decay_every: 5  # ...after each so many epochs.
  patience: 5  # Stop after this many epochs without a better validation score.
  monitor: "CIDEr"  # The validation score that picks the best epoch: Bleu_4 or CIDEr.

scst:
  epochs: 3  # 0 leaves SCST out.
  batch_size: 16  # Photos an update.
  samples: 5  # Captions sampled for each photo.
  learning_rate: 0.0001  # Adam's, throughout.

validation:
  beam_size: 3  # For the validation captions after each epoch.

evaluate:
  beam_size: 3  # For the test captions.
  tokenizer: "spacy"  # spacy, or ptb for pycocoevalcap's own, which needs Java.

compute:
  processes: 1  # For features and training, one a GPU. They share each batch.
  precision: "auto"  # Of training: float32, bfloat16, or auto: bfloat16 on a CPU that is built for it.
  compile: false  # Compile the model's step. Like the next two, it is for GPUs.
  cuda_graphs: false  # Replay whole updates as CUDA graphs; for one process only.
  resident_features: false  # Keep the features on the GPU, if they fit in half of its free memory.
