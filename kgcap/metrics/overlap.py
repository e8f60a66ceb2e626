"""pycocoevalcap's word-overlap scores, on captions that are already tokenised."""

from collections.abc import Sequence

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

References = Sequence[list[str]]
_ByPhoto = dict[int, list[str]]


def bleu(candidates: Sequence[str], references: References) -> list[float]:
    """BLEU-1 to BLEU-4."""
    return Bleu(4).compute_score(*_by_photo(candidates, references), verbose=0)[0]


def rouge(candidates: Sequence[str], references: References) -> float:
    return float(Rouge().compute_score(*_by_photo(candidates, references))[0])


def cider(candidates: Sequence[str], references: References) -> float:
    """CIDEr-D, with document frequencies from these references."""
    return float(Cider().compute_score(*_by_photo(candidates, references))[0])


def _by_photo(candidates: Sequence[str], references: References) -> tuple[_ByPhoto, _ByPhoto]:
    return dict(enumerate(references)), {n: [text] for n, text in enumerate(candidates)}
