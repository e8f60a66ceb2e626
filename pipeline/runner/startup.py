"""Starting quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """torch and its kin make a million lasting objects, which the collector would keep visiting."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
