"""How kernels are compiled and cached."""

import functools
import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so numba's runtime is off. Its atomic reference counts on every array
# of a NamedTuple would cost more than a pass over 500 rows. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Let other kernels call a function. Called from Python, it runs uncompiled."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel that is merged into its callers, as passing it arrays would cost more than it."""
    return cast(Function, register_jitable(**_OPTIONS, forceinline=True)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk if possible.

    numba names its cache files after the function and overlooks changes to callees in other files,
    so the name carries a digest of every kernel source.
    """
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process instead
        compiled.enable_caching()

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        safe = compiled.signatures and not isinstance(arguments[-1], np.random.Generator)
        if safe or threading.current_thread() is not threading.main_thread():
            return compiled(*arguments)
        # Ctrl-C crashes numba if it lands while a Generator is unpacked, and waits for LLVM.
        # Only the main thread is interrupted, so it hands the call to another.
        outcome: Future[Any] = Future()
        threading.Thread(target=_settle, args=(outcome, compiled, arguments), daemon=True).start()
        return outcome.result()

    return cast(Function, call)


def _settle(outcome: Future[Any], function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        outcome.set_result(function(*arguments))
    except Exception as error:
        outcome.set_exception(error)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._said = False

    def on_start(self, event: event.Event) -> None:
        if not self._said:
            self._said = True
            self._say("Compiling the tree engine for this machine: once, in under a minute.")

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def announcing(say: Callable[[str], None]) -> Iterator[None]:
    """Tell the user if the enclosed work has to wait for the compiler."""
    with event.install_listener("numba:compile", _FirstCompilation(say)):
        yield
