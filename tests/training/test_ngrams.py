import pytest
import torch

from kgcap.training.ngrams import NO_GRAM, NgramTable, count_ngrams, pack_ngrams


@pytest.mark.parametrize("size", [1, 2, 3, 100, 5000])
@pytest.mark.parametrize("spread", [2**12, 2**63 - 1], ids=["crowded", "even"])
def test_the_table_answers_as_a_dict_does(size, spread):
    torch.manual_seed(size)
    grams = torch.randint(-spread, spread, (size,)).unique()
    values = torch.rand(len(grams))
    asked = torch.cat([grams, grams + 1, grams - 1, torch.tensor([-(2**63), 0, 2**63 - 1])])
    plain = dict(zip(grams.tolist(), values.tolist(), strict=True))
    found = NgramTable(grams, values).get(asked, -1.0)
    assert found.tolist() == [plain.get(gram, -1) for gram in asked.tolist()]


def test_counts_are_those_of_the_packed_ngrams():
    torch.manual_seed(0)
    captions, among = torch.randint(4, 6, (7, 50)), torch.randint(4, 6, (300, 50))
    captions[5:, ::2] = among[290:, ::3] = 0
    grams = pack_ngrams(captions)
    plain = (grams[:, :, None] == pack_ngrams(among)[:, None]).sum(2)
    assert (count_ngrams(captions, among) == plain)[grams != NO_GRAM].all()
