"""Keeping glibc's heap quick, and small. On other systems this does nothing."""

import ctypes
import platform
from mmap import PAGESIZE
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From malloc.h.
_RESIDENT_BYTES = 2.8e9
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """Stop handing each large tensor back to the system, to fault it in anew."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**30)


def release_gaps() -> None:
    """Batches of ever new sizes leave gaps that no later tensor fits. Give them back, if many."""
    if _GLIBC and int(Path("/proc/self/statm").read_text().split()[1]) * PAGESIZE > _RESIDENT_BYTES:
        _GLIBC.malloc_trim(0)
