"""How a run is carried out: its seed, its workers, and whether it fits in memory."""

import functools
import math
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs
import psutil

from .. import process, remote, settings
from ..context import Context
from ..errors import InputError
from ..interfaces import Component
from ..progress import Progress
from ..study import Study

IMPUTATIONS = 10
BYTES_PER_VALUE, BYTES_PER_MEMBER = 24, 5e6


@attrs.frozen(kw_only=True)
class RunSettings:
    """The arguments of `Analysis.run`, checked."""

    seed: int | None = settings.count(None, least=0)
    n_jobs: int = settings.count(-1, least=-1024)
    level: float = settings.number(0.95, 0, 1)
    imputations: int = settings.count(IMPUTATIONS)
    by: str | None = settings.text()
    scheduler: Any = None

    def __attrs_post_init__(self) -> None:
        if self.n_jobs == 0:
            raise InputError("`n_jobs` must be a number of workers, or -1 for all cores; not 0.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A client does not travel to its own workers."""
        rest = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("scheduler"))
        return functools.partial(RunSettings, **rest), ()

    @contextmanager
    def running(self, progress: bool) -> Iterator[Context]:
        """The context of a run, whose workers are then the only parallelism."""
        seed = secrets.randbits(31) if self.seed is None else int(self.seed)
        with process.borrowed(), remote.connected(self.scheduler) as cluster:
            yield Context(seed, self.n_jobs, Progress(progress), cluster=cluster)


def free_memory() -> float:
    """In bytes, within any limit that a container or a batch system has set."""
    limit = math.inf
    with suppress(OSError, ValueError):
        group = Path("/proc/self/cgroup").read_text().partition("::/")[2].strip()
        limit = int(Path("/sys/fs/cgroup", group, "memory.max").read_text())
    return min(psutil.virtual_memory().available, limit)


def check_memory(
    study: Study, components: Iterable[Component], members: int, context: Context
) -> None:
    """Refuse fits to so many versions of a study if this machine could not hold them."""
    pooled = attrs.evolve(context, members=members)
    needs = {f"the {one.kind} {one.name!r}": one.memory(study, pooled) for one in components}
    tables = members * (BYTES_PER_VALUE * study.table.size + BYTES_PER_MEMBER)
    needs[f"{members:,} versions of the data" if members > 1 else "the data"] = tables
    if (total := sum(needs.values())) > (free := free_memory()):
        raise InputError(
            f"This would need about {total / 1e9:,.1f} GB of memory, most of it for "
            f"{max(needs, key=needs.__getitem__)}, and {free / 1e9:,.1f} GB is free. Ask for fewer "
            "draws, trees, terms, imputations or workers."
        )
