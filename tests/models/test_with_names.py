"""Names as extra tokens, against the rule written out a row at a time."""

import itertools

import pytest
import torch
from torch.testing import assert_close

from kgcap.decoding.beam import hypotheses
from kgcap.decoding.settings import Decoding
from kgcap.knowledge.names import NameTable, NamingTokenizer
from kgcap.models.batches import Batch
from kgcap.models.tokenizer import WordTokenizer
from kgcap.models.with_knowledge import WithKnowledge
from kgcap.models.with_names import WithNames
from kgcap.text.vocabulary import END, PAD, START, Vocabulary
from support import architectures, random_photos, tiny_model
from tiny_vlm import save_vlm, vlm_on

A, B, C, D = range(4, 8)
NAMES = ["ox", "oxen", "d", "ds"]
TABLE = NameTable(
    concepts=torch.tensor([0, 0, 1, 1]),
    own_tokens=torch.tensor([PAD, PAD, D, PAD]),
    words=torch.tensor([[PAD, PAD], [PAD, PAD], [D, D], [C, PAD]]),
    stand_ins=torch.tensor([[A, B], [C, PAD], [D, D], [B, PAD]]),
    shares=torch.tensor([[0.7, 0.3], [0.9, 0.1], [0.5, 0.5], [0.5, 0.5]]).log().double(),
)
PRIORS = torch.tensor([[0.9, 0.9, 0.4, 0.4], [0, 0, 1, 1], [0, 0, 0, 0]]).double()
WEIGHT = 3.0


def plain_log_probability(model, photo, p, ids):
    first, row = len(model.tokenizer), torch.zeros(1, dtype=torch.long)
    memory = model.encode(photo)
    state, read, total = model.start(memory, row), START, 0.0
    spent = {name for name in range(len(NAMES)) if not p[name]}
    for token in ids:
        (own,), state = model.step(memory, row, state, torch.tensor([read]))
        borrowed = own[TABLE.stand_ins].exp() * TABLE.shares.exp()
        odds = torch.cat([own.exp(), borrowed.sum(1) * (WEIGHT * p).exp()])
        for name in range(len(NAMES)):
            odds[first + name if name in spent else TABLE.own_tokens[name]] = 0
        total += (odds[token] / odds.sum()).log().item()
        if token < first:
            read = token
            spent |= {name for name in range(len(NAMES)) if token in TABLE.words[name]}
        else:
            read = TABLE.stand_ins[token - first, borrowed[token - first].argmax()].item()
            spent |= {name for name in range(len(NAMES)) if name // 2 == (token - first) // 2}
    return total


@architectures
@torch.no_grad()
def test_the_search_finds_what_the_rule_makes_likeliest(architecture):
    model = tiny_model(3, architecture, words="abcd", max_length=3)
    features, prior = random_photos(model, len(PRIORS))
    tokenizer = NamingTokenizer(model.tokenizer, NAMES, "en")
    guided = WithKnowledge(WithNames(model, TABLE, tokenizer), WEIGHT)
    found = hypotheses(guided, Batch(features, torch.cat([0 * prior, PRIORS], 1)), Decoding(200), 5)

    words = range(A, len(tokenizer))
    captions = [[*ids, END] for n in (1, 2) for ids in itertools.product(words, repeat=n)]
    for row, own in enumerate(found):
        photo = Batch(features[row, None], prior[row, None])
        scores = [plain_log_probability(model, photo, PRIORS[row], ids) for ids in captions]
        best = sorted(zip(scores, captions, strict=True), reverse=True)[:5]
        assert [h.ids for h in own] == [ids for _, ids in best]
        assert_close([h.score for h in own], [score for score, _ in best])
    untagged = Batch(features[2:], prior[2:])
    assert [h.ids for h in found[2]] == [
        h.ids for h in hypotheses(model, untagged, Decoding(200), 5)[0]
    ]


@pytest.mark.parametrize(
    ("language", "words", "name", "caption"),
    [
        ("en", "a _ runs", "elephant", "an elephant runs"),
        ("en", "an _", "fire hydrant", "a fire hydrant"),
        ("en", "a _", "unicycle", "a unicycle"),
        ("en", "a _", "umbrella", "an umbrella"),
        ("en", "a _", "urinal", "a urinal"),
        ("en", "a _", "hourglass", "an hourglass"),
        ("en", "a sofa _", "arm", "a sofa arm"),
        ("en", "_ 's tail", "ox", "ox's tail"),
        ("en", "a _", r"\1 <b>", r"a \1 <b>"),
        ("zh", "一只 _ 在 跑", "长颈鹿", "一只长颈鹿在跑"),
    ],
)
def test_a_name_reads_as_part_of_the_sentence(language, words, name, caption):
    vocabulary = Vocabulary(words.split(), language)
    tokenizer = NamingTokenizer(WordTokenizer(vocabulary), [name], language)
    ids = [len(vocabulary) if word == "_" else vocabulary.ids[word] for word in words.split()]
    assert tokenizer.text([*ids, END, PAD]) == caption


def test_subwords_keep_their_case_and_punctuation_around_a_name(tmp_path, photo_paths):
    own = vlm_on(save_vlm(tmp_path), photo_paths[:1])[0].tokenizer
    before, after = own.plain([" A", ", the dog."])
    ids = [*before, len(own), *after, own.end]
    assert NamingTokenizer(own, ["Aibo"], "en").text(ids) == "An Aibo, the dog."
