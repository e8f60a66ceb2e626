format_version: 1  # The version of this file's format.
seed: 0  # The random seed for word2vec and training.
lambda: 0.2  # How strongly tags or related words are favoured (equation 15). 0 turns knowledge off.

demo:  # The size of the synthetic demo.
  train: 320  # How many scenes to train on.
  val: 40  # How many scenes to validate on.
  test: 40  # How many scenes to test on.

data:
  captions: "data/demo/captions.json"  # A CSV, Excel, JSON, JSON Lines, Parquet or Flickr token file, or a folder of .txt files.
  photo_column: null  # In a table, the column of photos. null finds it.
  caption_columns: []  # The columns of captions, as ["Alt text"]. An empty list finds them.
  split_column: null  # The column that says train, val or test. null finds it, if there is one.
  val_captions: null  # Separate captions for the validation photos. null takes them from captions.
  test_captions: null  # Separate captions for the test photos. null takes them from captions.
  images: "data/demo/images"  # The folder of photos.
  splits: null  # Files that list the train, val and test photos. null uses the captions' own, or holdout.
  holdout: 0.1  # When no splits are given, the share of photos drawn for val, and again for test.
  holdout_seed: 0  # Change it to draw different splits.
  skip_bad_photos: false  # Leave out missing and unreadable photos, and count them, instead of stopping.

translate:
  model: null  # A translation model, such as Helsinki-NLP/opus-mt-en-zh. null does not translate.
  prefix: ">>cmn_Hans<< "  # Text put before each caption. This one asks that model for Simplified Chinese.
  beam_size: 4  # The beam size for translating.
  batch_size: 32  # How many captions to translate at a time.

text:
  language: "en"  # The language of the captions after any translation, as an ISO 639 code: en, zh, de, ja.
  unit: "word"  # The model's tokens: word, or char for Chinese and other languages without spaces.
  vocabulary_size: 8000  # The most words that the model knows.
  min_count: 1  # Words seen fewer times in training are unknown. auto chooses from the captions.

embed:
  vectors: null  # A word2vec file (binary if named .bin or .bin.gz). null trains vectors on the captions.
  words: 3000000  # How many words word2vec trains on, repeating or sampling the captions as needed.

features:
  backend: "detr"  # Where regions come from: detr, detectron2, classifier, grid, or vlm (its image tokens).
  detector: "facebook/detr-resnet-50"  # A hub name (NAME@REVISION pins one), a folder, a detectron2 name or config, or null.
  detector_size: 224  # Photos are resized to a square of this many pixels for the detector.
  detectron2:
    weights: null  # A checkpoint file. null uses the model zoo's, or the one that the config names.
    classes: null  # A file of class names, one per line. null uses those of the config's data set.
    proposals: 300  # How many boxes to classify in each photo.
  encoder: "facebook/dinov2-small"  # The pretrained model that describes each region. null uses the detector's features.
  encoder_size: 224  # Photos are resized to a square of this many pixels for the encoder. vlm has its own.
  resize: "own"  # The filter: own, the one each model was pretrained with, or bicubic. vlm has its own.
  imported:
    files: []  # Published features to use instead of extracting them: bottom-up or LXMERT TSV, or HDF5.
    classes: null  # Their class names, one per line. If they have no classes, the detector finds the objects.
  regions: 36  # How many regions to keep for each photo. vlm keeps all its image tokens.
  batch_size: 8  # How many photos to process at a time.
  precision: "auto"  # float32, bfloat16, or auto: bfloat16 if the CPU supports it, except with detectron2.

knowledge:
  source: "data/demo/knowledge.csv"  # For a detector's objects: ConceptNet's assertions dump, or a conceptnet-lite database.
  objects: 3  # How many of a photo's detected objects suggest words.
  min_score: 0.5  # Detections with a lower score are ignored.
  tagger: null  # A SigLIP model whose tags replace the objects, in decoding only. For English and Chinese.
  tags: 3  # The most tags for a photo from the built-in concepts. 0 leaves only your own.
  concepts: null  # A CSV file of your own concepts, which the model will keep.
  weighting: true  # Favour the tags that the training photos seldom show, and their captions seldom name.
  reasoning: true  # Use ConceptNet's edges to prefer everyday names, and to find the words they replace.

model:
  architecture: "lstm"  # vlm (pretrained), lstm (the first paper's), rnn (the second's), transformer, FILE.py:CLASS
  start_from: null  # A model folder to go on training from. null starts a new model.
  width: 128  # The size of the embeddings, the projected regions and the hidden state. vlm has its own.
  dropout: 0.2  # The dropout rate during XE training.
  word_attention: "prefix"  # For the lstm: prefix (the words so far), sentence (the whole reference) or none.
  max_length: 16  # The most words in a caption (tokens, for vlm) with its end token. auto fits nearly all.
  max_characters: 32  # The same limit for a model of characters.
  options: {}  # Settings of the architecture itself, such as {"layers": 3, "heads": 8} for transformer.

xe:  # Cross-entropy (XE) training: the model learns to predict each word of the captions.
  epochs: 20  # The most epochs to train for. auto suits vlm: the more captions, the fewer epochs.
  batch_size: 8  # Photos per update, each with all its captions.
  optimizer: "adam"  # adam or rmsprop.
  learning_rate: 0.002  # The learning rate at the start.
  schedule: "steps"  # steps follows decay and decay_every. linear warms up, then falls to 0 by the last update.
  decay: 0.7  # The learning rate is multiplied by this every decay_every epochs.
  decay_every: 5  # Epochs between decays of the learning rate.
  max_gradient_norm: null  # Gradients are clipped to this norm. null does not clip.
  patience: 5  # Stop after this many epochs without a better validation score.
  monitor: "CIDEr"  # The validation score that picks the best epoch: Bleu_4 or CIDEr.
  averaging: 0.0  # Use a moving average of the weights over about this many epochs. 0 turns it off.

scst:  # Self-critical sequence training (SCST): the model then learns to raise its CIDEr score.
  epochs: 3  # How many epochs to train for. 0 skips SCST.
  batch_size: 16  # Photos per update.
  samples: 5  # How many captions to sample for each photo.
  learning_rate: 0.0001  # Adam's learning rate, which stays constant.
  max_gradient_norm: null  # Gradients are clipped to this norm. null does not clip.
  baseline: "greedy"  # What a sample must beat: greedy (the greedy caption) or others (the other samples' mean).
  averaging: 0.0  # Use a moving average of the weights over about this many epochs. 0 turns it off.

validation:
  beam_size: 3  # The beam size for the validation captions that pick the best epoch.
  length_penalty: 0.0  # The length penalty for those captions. Changing either key trains again.

evaluate:
  beam_size: 3  # The beam size for the test captions, and the saved model's default.
  length_penalty: 0.0  # Log probability is divided by length to this power. Higher gives longer captions.
  repeat_penalty: 0.0  # Taken off a caption's log probability for each pair of tokens that it repeats.
  reranker: null  # A SigLIP model that chooses among the beam's captions by the photo. null does without.
  reranker_weight: 12.0  # Its cosine between the photo and a caption, times this, is added to the caption's score.
  tokenizer: "spacy"  # How English is split for scoring: spacy, or ptb (pycocoevalcap's, which needs Java).
  unit: "word"  # What the scores count, whatever the model's tokens: word or char, as for text.unit.

compute:
  processes: 1  # How many processes extract features and train, one per GPU. They share each batch.
  precision: "auto"  # For training: float32, bfloat16, or auto, which is bfloat16 if the CPU supports it.
  compile: false  # Compile the model's step with torch.compile. Meant for GPUs.
  cuda_graphs: false  # Replay updates as CUDA graphs. Needs a GPU, and one process.
  resident_features: false  # Keep the features on the GPU, if they fit in half of its free memory.
