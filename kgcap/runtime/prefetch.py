"""Reading ahead, so that a device never waits for the disk."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def prefetch[Key, Value](
    read: Callable[[Key], Value], keys: Iterable[Key], ahead: int
) -> Iterator[Value]:
    """Yield `read` of each key in order, while threads read up to `ahead` more."""
    with ThreadPoolExecutor() as pool:
        coming: deque[Future[Value]] = deque()
        for key in keys:
            coming.append(pool.submit(read, key))
            if len(coming) > ahead:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
