import torch

from kgcap.training.ngrams import NO_GRAM, count_ngrams, pack_ngrams


def test_counts_are_those_of_the_packed_ngrams():
    torch.manual_seed(0)
    captions, among = torch.randint(4, 6, (7, 50)), torch.randint(4, 6, (300, 50))
    captions[5:, ::2] = among[290:, ::3] = 0
    grams = pack_ngrams(captions)
    plain = (grams[:, :, None] == pack_ngrams(among)[:, None]).sum(2)
    assert (count_ngrams(captions, among) == plain)[grams != NO_GRAM].all()
