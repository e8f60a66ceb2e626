format_version: 1  # Of this file.
seed: 0  # For word2vec and training.
lambda: 0.2  # The weight of knowledge on the logits (equation 15); 0 turns it off.

demo:  # The size of the synthetic demo.
  train: 320  # Scenes to train on.
  val: 40  # Scenes to validate on.
  test: 40  # Scenes to test on.

data:
  captions: "data/demo/captions.json"  # A table, JSON Lines, JSON such as COCO's, a Flickr token file, or a folder of .txt files.
  val_captions: null  # Other references for the validation photos; null takes them from captions.
  test_captions: null  # The same for the test photos.
  images: "data/demo/images"  # The folder of photos.
  splits: null  # Files that list the train, val and test photos; null takes the captions' own, or holdout.
  holdout: 0.1  # If nothing names the splits, the share of photos in each of val and test.
  holdout_seed: 0  # Another number draws other splits.
  skip_bad_photos: false  # Leave out missing and unreadable photos, and count them, in place of stopping.

translate:
  model: null  # A translation model on the hub, as Helsinki-NLP/opus-mt-en-zh; null leaves the captions.
  prefix: ">>cmn_Hans<< "  # Put before each caption. This one asks that model for Simplified Chinese.
  beam_size: 4  # For the translations.
  batch_size: 32  # Captions at a time.

text:
  language: "en"  # en or zh: that of the captions, once translated.
  unit: "word"  # What the model reads and writes: word, or for Chinese also char.
  vocabulary_size: 8000  # The most words that the model knows.
  min_count: 1  # Rarer words of the training captions are unknown; auto keeps that to a few in a hundred.

embed:
  vectors: null  # A word2vec file (binary if named .bin or .bin.gz); null trains on the captions.
  words: 3000000  # word2vec reads the training captions, or a sample of them, until it has seen so many.

features:
  backend: "hub"  # hub; detectron2; classifier, the whole photo as one region; or grid, its cells.
  detector: "facebook/detr-resnet-50"  # A DETR or timm classifier, by hub name or folder; a detectron2 name or config; or null.
  detector_size: 224  # The side of the square that the detector sees.
  detectron2:
    weights: null  # A checkpoint; null takes the model zoo's, or the one that the config names.
    classes: null  # Class names, one a line; null takes those of the config's data set.
    proposals: 300  # Boxes classified in each photo.
  encoder: "facebook/dinov2-small"  # The vision transformer that regions are pooled from; null takes the detector's features.
  encoder_size: 224  # The side of the square that the encoder sees.
  imported:
    files: []  # Published features to take in place of the detector's: bottom-up or LXMERT TSV, or HDF5.
    classes: null  # Their class names, one a line. If they have no classes, the detector finds the objects.
  regions: 36  # Regions kept of each photo.
  batch_size: 8  # Photos at a time.
  precision: "auto"  # float32, bfloat16, or auto: bfloat16 on a CPU that is built for it, but for detectron2.

knowledge:
  source: "data/demo/knowledge.csv"  # ConceptNet's assertions dump or a conceptnet-lite database; null needs lambda 0.
  objects: 3  # Distinct classes of each photo that call up words.
  min_score: 0.5  # Detections with a lower score are not objects.

model:
  architecture: "lstm"  # lstm, the first paper's attention model, or rnn, the second's multimodal RNN.
  width: 128  # Of the embeddings, the projected regions, the attention and the hidden state.
  dropout: 0.2  # During XE training.
  word_attention: "prefix"  # The LSTM's: prefix (the words so far), sentence (the whole reference) or none.
  max_length: 16  # Captions are cut off after this many words, counting their end; auto fits nearly all.
  max_characters: 32  # The same for a character model.
  length_penalty: 0.0  # Beam search divides log probability by length to this power; more gives longer captions.

xe:
  epochs: 20  # At most.
  batch_size: 8  # Photos an update, each with all its captions.
  optimizer: "adam"  # adam or rmsprop.
  learning_rate: 0.002  # At the start.
  decay: 0.7  # The learning rate is multiplied by this...
  decay_every: 5  # ...after each so many epochs.
  patience: 5  # Stop after this many epochs without a better validation score.
  monitor: "CIDEr"  # The validation score that picks the best epoch: Bleu_4 or CIDEr.
  averaging: 0.0  # Validate and keep a moving average of the weights, over about so many epochs; 0 does not.

scst:
  epochs: 3  # 0 leaves SCST out.
  batch_size: 16  # Photos an update.
  samples: 5  # Captions sampled for each photo.
  learning_rate: 0.0001  # Adam's, throughout.
  baseline: "greedy"  # What a sample must beat: the greedy caption, or the mean of its photo's other samples.
  averaging: 0.0  # As in xe.

validation:
  beam_size: 3  # For the validation captions after each epoch.

evaluate:
  beam_size: 3  # For the test captions.
  tokenizer: "spacy"  # For English: spacy, or ptb for pycocoevalcap's own, which needs Java.
  unit: "word"  # What the scores count, whatever the model was trained on: word, or for Chinese also char.

compute:
  processes: 1  # For features and training, one a GPU. They share each batch.
  precision: "auto"  # Of training: float32, bfloat16, or auto: bfloat16 on a CPU that is built for it.
  compile: false  # Compile the model's step. Like the next two, it is for GPUs.
  cuda_graphs: false  # Replay whole updates as CUDA graphs; for one process only.
  resident_features: false  # Keep the features on the GPU, if they fit in half of its free memory.
