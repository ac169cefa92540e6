"""Where components get their randomness, their workers and their progress display."""

import functools
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import attrs
import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from .progress import Progress
from .remote import Cluster

Item = TypeVar("Item")
Value = TypeVar("Value")


class Cancelled(BaseException):
    """Stops a worker whose run was interrupted or has failed elsewhere."""


@attrs.frozen(eq=False)
class Context:
    """What a run hands to every component.

    Streams of random numbers are named, not drawn in turn, so that results depend neither on the
    number of workers nor on what else was asked for.

    Attributes:
        members: How many fits will be pooled, such as one per imputation. Each needs fewer draws.
    """

    seed: int = 0
    n_jobs: int = 1
    progress: Progress = attrs.Factory(lambda: Progress(shown=False))
    members: int = 1
    path: tuple[int, ...] = ()
    cluster: Cluster = attrs.Factory(Cluster)
    _shown: bool = True
    _stops: tuple[threading.Event, ...] = ()
    _advance: Callable[[int], None] = lambda steps: None

    def __reduce__(self) -> tuple[Any, ...]:
        """On another machine it has the same random streams, one worker and no display."""
        return functools.partial(Context, members=self.members, path=self.path), (self.seed,)

    @property
    def workers(self) -> int:
        return joblib.effective_n_jobs(self.n_jobs)

    def child(self, name: str | int) -> "Context":
        """A context with random streams of its own."""
        return attrs.evolve(self, path=(*self.path, zlib.crc32(str(name).encode())))

    def rng(self, name: str | int = "") -> np.random.Generator:
        """A new generator, which gives the same numbers whenever the name is the same."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=self.child(name).path)
        return np.random.default_rng(sequence)

    def quietly(self) -> "Context":
        """For a small step of larger work: it shows no progress bars and moves none."""
        return attrs.evolve(self, shown=False, advance=lambda steps: None)

    def say(self, message: str) -> None:
        self.progress.say(message)

    @contextmanager
    def task(self, description: str, total: int) -> Iterator["Context"]:
        """Show a progress bar, which `advance` moves on the context yielded and on its workers'."""
        with self.progress.task(description * self._shown, total) as advance:
            yield attrs.evolve(self, advance=advance)

    def advance(self, steps: int = 1) -> None:
        """Report work done. Call it often: it is also where a worker learns that it should stop."""
        if any(stop.is_set() for stop in self._stops):
            raise Cancelled
        self._advance(steps)

    def map(
        self,
        function: Callable[[Item, "Context"], Value],
        items: Iterable[Item],
        description: str = "",
        remote: bool = False,
    ) -> Iterator[Value]:
        """`function(item, context)` for each item, in parallel, yielded in order.

        Each call gets its own random streams and, unless it is alone, one worker. Workers are
        threads, which suits numba and numpy. With a `description`, a progress bar
        counts the items. `remote` calls go to the run's cluster if it has one, so they must be
        worth the journey and have no effect but their value.
        """
        items, stop = list(items), threading.Event()
        inner = attrs.evolve(
            self, n_jobs=self.n_jobs if len(items) == 1 else 1, stops=(*self._stops, stop)
        )
        calls = [(function, item, inner.child(k)) for k, item in enumerate(items)]
        away = remote and self.cluster.client is not None and len(items) > 1
        try:
            with self.task(description, len(items)) as counted:
                for value in self._on_cluster(calls) if away else self._on_threads(calls):
                    counted.advance()
                    yield value
        finally:
            stop.set()

    def _on_threads(self, calls: list[Any]) -> Iterator[Any]:
        workers = max(min(self.workers, len(calls)), 1)
        parallel = joblib.Parallel(
            workers, prefer="threads", require="sharedmem", return_as="generator"
        )
        return parallel(joblib.delayed(function)(*given) for function, *given in calls)

    def _on_cluster(self, calls: list[Any]) -> Iterator[Any]:
        for value, steps in self.cluster.run([functools.partial(_away, *call) for call in calls]):
            self.advance(steps)
            yield value


def _away(function: Callable[[Any, Context], Any], item: Any, context: Context) -> tuple[Any, int]:
    """A call's value, and the steps of progress that it made."""
    threadpool_limits(1)
    steps: list[int] = []
    return function(item, attrs.evolve(context, advance=steps.append)), sum(steps)
