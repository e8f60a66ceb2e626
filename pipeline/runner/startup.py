"""Starting quickly."""

import atexit
import gc
import sys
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


@atexit.register
def _let_triton_go() -> None:
    """It would print pages about leaks, for the objects that were never collected."""
    if "triton" in sys.modules:
        gc.unfreeze()
