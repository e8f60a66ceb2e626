from urllib.request import urlopen

import numpy as np
from PIL import Image

from kgcap.report.pictures import veil


def test_the_veil_is_clear_where_the_weight_falls():
    url = veil([[0.5, 0, 1, 0.25], [0, 0.75, 0.5, 1]], [0.8, 0.2])
    with urlopen(url) as content:
        opacity = np.asarray(Image.open(content).getchannel("A"))
    top_right, bottom_left, top_left = opacity[0, -1], opacity[-1, 0], opacity[0, 0]
    assert top_right == 0 < bottom_left < top_left
