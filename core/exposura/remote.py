"""Work on a Dask cluster."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import attrs

from .errors import InputError, require_package

PATIENCE = 10  # seconds, for a scheduler to answer, and for its first worker


@attrs.define
class Cluster:
    """The connection of one run. Its results outlive it, and then work locally."""

    client: Any = None
    unread: set[Any] = attrs.Factory(set)

    def run(self, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        """The calls' values in order, or the first error as soon as it happens.

        The calls carry their own data: what is scattered is lost with its worker.
        """
        dask = require_package("distributed", "dask", "A `scheduler`")
        futures = self.client.map(operator.call, calls, pure=False)
        self.unread.update(futures)
        finished, values = dask.as_completed(futures, loop=self.client.loop), {}
        for future in futures:
            while future not in values:
                done = next(finished)
                values[done] = done.result()
                self.unread.remove(done)
                done.release()
            yield values.pop(future)

    def close(self) -> None:
        """Drop the tasks that are still waiting. Dask cannot stop those that have begun."""
        client, self.client = self.client, None
        if self.unread:
            client.cancel(list(self.unread))
            self.unread.clear()


@contextmanager
def connected(scheduler: Any) -> Iterator[Cluster]:
    """To a scheduler's address, or through a client or cluster that stays the caller's."""
    with ExitStack() as stack:
        cluster = Cluster(None if scheduler is None else _client(scheduler, stack))
        stack.callback(cluster.close)
        yield cluster


def _client(scheduler: Any, stack: ExitStack) -> Any:
    dask, client = require_package("distributed", "dask", "A `scheduler`"), scheduler
    if not isinstance(scheduler, dask.Client):
        try:
            client = dask.Client(scheduler, timeout=PATIENCE)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"Cannot reach the `scheduler` {scheduler!r}: {error}") from None
        stack.callback(client.close)
    if not client.nthreads():
        try:
            client.submit(int, pure=False).result(PATIENCE)  # a task wakes an adaptive cluster
        except TimeoutError:
            raise InputError(f"The `scheduler` has no workers after {PATIENCE} seconds.") from None
    return client
