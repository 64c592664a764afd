"""Warnings that point at the caller's code, however deep they arise."""

import inspect
import warnings

from _ngram_core.runtime.memory_budget import callers_memory


def warn(message: str, category: type[Warning]) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("ngram_fast.", "_ngram_core.")):
        frame, level = frame.f_back, level + 1
    with callers_memory():
        warnings.warn(message, category, stacklevel=level)
