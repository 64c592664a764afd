"""How much memory and how many cores a job may have, and telling that they have run out."""

import errno
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from pathlib import Path

from _ngram_core.runtime.errors import OptionError, ResourceError

if sys.platform != "win32":
    import resource

LEAST_MEMORY = 256 << 20
# The share of the free memory that a job takes unless it is told otherwise.
DEFAULT_SHARE = 0.8
SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d*)?)\s*(?:([KMGT])(?:i?B)?|(%)|B?)\s*", re.IGNORECASE)
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

NO_THREAD = "can't start new thread"
# What the loader, Python's locks, marisa and Python's own C code say when an allocation fails.
FAILED_ALLOCATION = re.compile(
    r"failed to map segment|cannot map zero-fill|(?i:can(?:'t|not) allocate)|bad_alloc"
    r"|MARISA_MEMORY_ERROR|without (?:setting an )?exception"
)


def budget(memory: int | str | None) -> int:
    """Take bytes, a size such as "2G", or a share of the free memory such as "50%"."""
    if memory is None:
        return max(int(DEFAULT_SHARE * free_memory()), LEAST_MEMORY)
    match = SIZE.fullmatch(str(memory)) if isinstance(memory, str | Integral) else None
    if not match:
        raise OptionError(f'memory must be bytes, or a size such as "2G" or "50%"; got {memory!r}')
    unit = free_memory() / 100 if match[3] else 1024 ** " KMGT".index((match[2] or " ").upper())
    if (size := int(float(match[1]) * unit)) < LEAST_MEMORY:
        raise OptionError(f"memory must be at least {readable(LEAST_MEMORY)}; got {memory!r}")
    return size


def readable(size: float) -> str:
    return f"{size / 2**30:.1f}G" if size >= 2**30 else f"{size / 2**20:.0f}M"


def free_memory() -> int:
    import psutil  # Slow to import, and scoring never needs it.

    rooms = [int(psutil.virtual_memory().available), *_room_in_cgroups()]
    if (room := free_address_space()) is not None:
        rooms.append(room)
    return min(rooms)


def free_address_space() -> int | None:
    if not (limit := address_space_limit()):
        return None
    import psutil  # Slow to import.

    return limit - int(psutil.Process().memory_info().vms)


def address_space_limit() -> int | None:
    """Return what `ulimit -v` allows, in bytes."""
    if sys.platform == "win32":
        return None
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min([cores, *_cpu_quotas()])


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


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's groups and of those above them, in either version."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if not controllers:
            roots = {CGROUPS}
        elif controller in controllers.split(","):
            roots = {CGROUPS / controllers, CGROUPS / controller}
        else:
            continue
        # A container sees its own group at the root, whatever the path says.
        for group in (Path(path), *Path(path).parents):
            yield from (root / group.relative_to("/") for root in roots)


def _numbers(file: Path) -> list[int]:
    """A file that is missing, or that says "max", sets no limit."""
    try:
        return list(map(int, file.read_text().split()))
    except (OSError, ValueError):
        return []


def _room_in_cgroups() -> Iterator[int]:
    """Each limit on this process's groups, less what is in use there and cannot be reclaimed."""
    for folder in _cgroups("memory"):
        try:
            stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
        except (OSError, ValueError):
            continue
        # Version 1's totals include the groups below. Shared memory counts as cache, but stays.
        names = ("total_rss", "total_shmem") if "total_rss" in stats else ("anon", "shmem")
        used = sum(int(stats.get(name, 0)) for name in names)
        for name in "memory.max", "memory.high", "memory.limit_in_bytes":
            yield from (limit - used for limit in _numbers(folder / name))
        # This tells of limits on groups above, which a container cannot see.
        if "hierarchical_memory_limit" in stats:
            yield int(stats["hierarchical_memory_limit"]) - used


# Every batch asks, and reading the files takes longer than a small batch does.
@cache
def _cpu_quotas() -> list[int]:
    """Return each group's quota of processor time, in cores, rounded up."""
    quotas = []
    for folder in _cgroups("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        match [number for name in names for number in _numbers(folder / name)]:
            case [quota, period] if quota > 0:
                quotas.append(math.ceil(quota / period))
    return quotas
