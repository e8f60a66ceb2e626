import torch

from kgcap.decoding.sampling import roll_out
from kgcap.text.vocabulary import END, PAD, START, UNK
from support import FIRST_WORD, random_photos, tiny_model


def sample(model, count):
    memory, photos = model.encode(random_photos(model, 1)), torch.zeros(count, dtype=torch.long)
    return memory, roll_out(model, memory, photos, greedy=photos > 0)


def test_samples_follow_the_models_probabilities():
    model = tiny_model(max_length=2)
    memory, samples = sample(model, 40_000)
    captions, counts = samples.unique(dim=0, return_counts=True)
    for caption, count in zip(captions, counts, strict=True):
        words = caption[caption != PAD]
        logits = model(memory, torch.tensor([0]), words[None])
        assert abs(count / len(samples) - logits.softmax(1)[range(len(words)), words].prod()) < 0.01


def test_samples_are_words_then_at_most_one_end_then_padding():
    model = tiny_model()
    model.output.bias.data[[PAD, START, UNK]] = 99
    _, samples = sample(model, 2000)
    ended_before = (samples == END).cumsum(1) - (samples == END).long() > 0
    assert torch.equal(samples == PAD, ended_before)
    assert not ((samples == START) | (samples == UNK)).any()


def test_a_sample_cut_off_at_the_limit_gets_no_end_token():
    model = tiny_model()
    model.output.bias.data[END] = -99
    _, samples = sample(model, 50)
    assert samples.shape == (50, model.max_length)
    assert (samples >= FIRST_WORD).all()
