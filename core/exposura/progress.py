"""Progress on standard error: bars in a terminal or notebook, occasional lines in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

QUIET_SECONDS = 0.5  # work that is over by then shows nothing
FIRST_LINE_SECONDS = 2.0
LINE_SECONDS = 10.0


class Progress:
    def __init__(self, shown: bool = True) -> None:
        self._console = Console(stderr=True, quiet=not shown, highlight=False, markup=False)
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
        )
        self._lock = threading.Lock()
        self._next_line = time.monotonic() + FIRST_LINE_SECONDS

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def task(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        """Count steps towards a total. A task without a description is not shown."""
        if not description or self._console.quiet:
            yield lambda steps: None
            return
        task, began, done = self._bars.add_task(description, total=total), time.monotonic(), 0

        def advance(steps: int) -> None:
            nonlocal done
            with self._lock:
                if task not in self._bars.task_ids:
                    return
                self._bars.advance(task, steps)
                done, now = done + steps, time.monotonic()
                if self._live and now > began + QUIET_SECONDS:
                    self._bars.start()
                elif not self._live and now > self._next_line:
                    self._next_line = now + LINE_SECONDS
                    self.say(f"{description}: {done / total:.0%}")

        try:
            yield advance
        finally:
            with self._lock:
                self._bars.remove_task(task)
                if self._live and not self._bars.task_ids:
                    self._bars.stop()
