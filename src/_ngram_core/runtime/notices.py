"""Warnings that point at the caller's code, however deep they arise."""

import sys
import warnings
from contextvars import ContextVar
from typing import Any, NamedTuple

from _ngram_core.runtime.memory_budget import callers_memory

# The library, and the standard modules through which it calls itself.
PASSED_OVER = {"ngram_fast", "_ngram_core", "contextlib", "functools"}


class CallSite(NamedTuple):
    """The line of the caller's code that entered the library."""

    file: str
    line: int
    module_globals: dict[str, Any]


# Set in a thread that the library started, whose own stack has none of the caller's code.
THREAD_STARTED_FROM: ContextVar[CallSite | None] = ContextVar("started_from", default=None)


def call_site() -> CallSite:
    if site := THREAD_STARTED_FROM.get():
        return site
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in PASSED_OVER:
        frame = frame.f_back
    return CallSite(frame.f_code.co_filename, frame.f_lineno, frame.f_globals)


def warn(message: str, category: type[Warning]) -> None:
    file, line, module_globals = call_site()
    module = module_globals.get("__name__", "<string>")
    # As in `warnings.warn`, this is what shows a warning only once for each line.
    registry = module_globals.setdefault("__warningregistry__", {})
    with callers_memory():
        warnings.warn_explicit(message, category, file, line, module, registry)
