"""Progress bars, from the first rank alone."""

from tqdm import tqdm

from kgcap.runtime import ranks


def progress_bar(title: str, total: int, unit: str) -> tqdm:
    if ranks.rank():
        return tqdm(disable=True)
    return tqdm(desc=title, total=total, unit=unit, leave=False)
