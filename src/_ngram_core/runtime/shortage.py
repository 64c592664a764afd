"""Telling that memory has run out, which shows in many ways under a limit such as `ulimit -v`."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

from _ngram_core.runtime.errors import ResourceError
from _ngram_core.runtime.system_limits import address_space_limit, readable

NO_THREAD = "can't start new thread"
# What the loader, Python's locks, marisa and Python's own C code say when an allocation fails.
FAILED_ALLOCATION = re.compile(
    r"failed to map segment|cannot map zero-fill|(?i:can(?:'t|not) allocate)|bad_alloc"
    r"|MARISA_MEMORY_ERROR|without (?:setting an )?exception"
)


def out_of_memory() -> ResourceError:
    if limit := address_space_limit():
        return ResourceError(
            errno.ENOMEM,
            f"out of memory: `ulimit -v` allows {readable(limit)} of address space, which "
            "libraries, threads and mapped files count towards; raise that limit, or try "
            "threads=1 (--threads 1)",
        )
    return ResourceError(errno.ENOMEM, "out of memory; lower memory= (--memory), or free some")


def shortage_behind(error: BaseException | None) -> ResourceError | None:
    """Return the error to show if this one, or one that led to it, comes of a lack of memory."""
    if error is None:
        return None
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return out_of_memory()
    if isinstance(error, ImportError | RuntimeError | SystemError):
        if address_space_limit() and (
            str(error) == NO_THREAD or FAILED_ALLOCATION.search(str(error))
        ):
            return out_of_memory()
        if str(error) == NO_THREAD:
            return ResourceError(
                "no more threads can start; raise `ulimit -u`, or lower threads= (--threads)"
            )
    # A library that cannot be loaded is easily taken for one that is not installed.
    failed_import = error.__context__ if isinstance(error.__context__, ImportError) else None
    return shortage_behind(error.__cause__ or failed_import)


@contextmanager
def naming_shortage() -> Iterator[None]:
    """Turn other errors that come of a lack of memory into a ResourceError; MemoryError stays."""
    try:
        yield
    except (OSError, RuntimeError, ImportError) as error:
        if not isinstance(error, ResourceError) and (shortage := shortage_behind(error)):
            raise shortage from error
        raise
