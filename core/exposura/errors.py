"""Errors that are the user's to mend, worded for the user."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """The data or the request is at fault, and the message says how."""


def require_package(name: str, extra: str, purpose: str) -> Any:
    """Import a package that comes with one of the extras."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"{purpose} needs the package {name}. Install exposura's extra `{extra}`."
        ) from None


def listing(names: Iterable[object], most: int = 12) -> str:
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more if quoted else "none"


def require_known(names: Iterable[object], known: Iterable[object], what: str) -> None:
    """Refuse the first name that is not known, with a suggestion or else the choices."""
    known = list(known)
    for name in names:
        if name not in known:
            folded = {str(choice).casefold(): choice for choice in known}
            close = difflib.get_close_matches(str(name).casefold(), folded, n=1)
            hint = f"Did you mean {folded[close[0]]!r}? " if close else ""
            raise InputError(f"Unknown {what} {name!r}. {hint}The choices are: {listing(known)}.")
