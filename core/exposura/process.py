"""Settings of the whole process that a run changes, and gives back as it found them."""

import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_lock, _originals, _runs = threading.Lock(), ExitStack(), 0


@contextmanager
def borrowed() -> Iterator[None]:
    """Hold numerical libraries to one thread, and undo any change to the warning filters.

    Workers can leave filters behind, as scikit-learn's `catch_warnings` is not thread-safe. Of runs
    that overlap, the first saves what all threads share and the last restores it. OpenMP and MKL
    have a limit for each thread, which every run therefore sets for itself.
    """
    global _runs
    libraries = ThreadpoolController()
    with _lock:
        if not _runs:
            shared = _aside(lambda: libraries.select(threading_layer="pthreads").limit(limits=1))
            _originals.callback(_aside, shared.restore_original_limits)
            _originals.enter_context(warnings.catch_warnings())
        _runs += 1
    try:
        with libraries.limit(limits=1):
            yield
    finally:
        with _lock:
            _runs -= 1
            if not _runs:
                _originals.close()


def _aside(call: Callable[[], Any]) -> Any:
    """In a brief thread, as threadpoolctl ignores others while the one that set a limit lives."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()
