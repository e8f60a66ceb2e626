"""Synthetic knowledge of the demo's objects: model-labelled, and no part of ConceptNet."""

import json
from collections.abc import Iterator

from kgcap.demo.words import CHINESE

_FACTS = (
    ("airplane", "AtLocation", "sky", 4.0),
    ("airplane", "CapableOf", "fly", 6.0),
    ("bicycle", "HasA", "two_wheels", 4.0),
    ("bicycle", "ReceivesAction", "parked", 2.0),
    ("bus", "UsedFor", "carry_passengers", 4.0),
    ("car", "ReceivesAction", "parked", 2.0),
    ("clock", "UsedFor", "tell_the_time", 6.0),
    ("cow", "CapableOf", "graze", 4.0),
    ("cow", "Desires", "grass", 2.0),
    ("cow", "NotCapableOf", "drive", 2.0),
    ("drive", "HasPrerequisite", "bus", 2.0),
    ("drive", "HasPrerequisite", "car", 6.0),
    ("drive", "HasPrerequisite", "truck", 4.0),
    ("giraffe", "CapableOf", "walk", 2.0),
    ("giraffe", "HasA", "long_neck", 4.0),
    ("horse", "CapableOf", "run", 4.0),
    ("horse", "Desires", "grass", 2.0),
    ("kite", "AtLocation", "sky", 4.0),
    ("kite", "CapableOf", "fly", 4.0),
    ("motorcycle", "HasA", "two_wheels", 4.0),
    ("motorcycle", "ReceivesAction", "parked", 2.0),
    ("umbrella", "AtLocation", "sand", 1.0),
    ("umbrella", "UsedFor", "keep_off_rain", 4.0),
)


def assertion_lines() -> Iterator[str]:
    """The facts in the five columns of ConceptNet's dump."""
    edges = [(f"en/{start}", relation, f"en/{end}", w) for start, relation, end, w in _FACTS]
    edges += [(f"zh/{zh}", "Synonym", f"en/{en}", 1.0) for en, zh in CHINESE.items()]
    for start, relation, end, weight in edges:
        uris = (f"/r/{relation}", f"/c/{start}", f"/c/{end}")
        details = json.dumps({"dataset": "/d/kgcap/synthetic", "sources": [], "weight": weight})
        yield "\t".join(["/a/[{}/,{}/,{}/]".format(*uris), *uris, details]) + "\n"
