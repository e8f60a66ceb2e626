"""Label Studio's JSON export."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kgcap.data.readers.reading import Reading


def label_studio_records(tasks: list[Any], reading: Reading) -> Iterator[tuple[str, Any]]:
    """Each task as a record of its data and of each text box's captions."""
    for number, task in enumerate(tasks):
        with reading.at(place := f"task {number}"):
            texts = defaultdict[str, list[str]](list)
            for annotation in task["annotations"]:
                for result in () if annotation.get("was_cancelled") else annotation["result"]:
                    # A text box that has a position is about a part of the photo.
                    if result["type"] == "textarea" and "x" not in result["value"]:
                        texts[result["from_name"]] += result["value"]["text"]
            if texts:
                yield place, task["data"] | texts
            else:
                reading.counts["Tasks left out, because nobody captioned them"] += 1
