"""Work on a Dask cluster, through joblib."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import attrs
import joblib

from .errors import InputError, require_package

PATIENCE = 10  # seconds, for a scheduler to answer


@attrs.define
class Cluster:
    """The connection of one run. Its results outlive it, and then work locally."""

    client: Any = None

    def run(self, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        """The calls carry their own data: what joblib scatters is lost with its worker."""
        with joblib.parallel_config("dask", client=self.client):
            parallel = joblib.Parallel(-1, return_as="generator", batch_size=1, pre_dispatch="all")
        return parallel(joblib.delayed(call)() for call in calls)


@contextmanager
def connected(scheduler: Any) -> Iterator[Cluster]:
    """To a scheduler's address, or through a client or cluster that stays the caller's."""
    if scheduler is None:
        yield Cluster()
        return
    dask = require_package("distributed", "dask", "A `scheduler`")
    borrowed = isinstance(scheduler, dask.Client)
    try:
        client = scheduler if borrowed else dask.Client(scheduler, timeout=PATIENCE)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot reach the `scheduler` {scheduler!r}: {error}") from None
    cluster = Cluster(client)
    try:
        yield cluster
    finally:
        cluster.client = None
        if not borrowed:
            client.close()
