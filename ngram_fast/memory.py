"""How much memory a job may have."""

import re
from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral
from pathlib import Path

from _ngram_core.base.errors import OptionError

LEAST_MEMORY = 256 << 20
# The share of the free memory that a job takes unless it is told otherwise.
DEFAULT_SHARE = 0.8
SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d*)?)\s*(?:([KMGT])(?:i?B)?|(%)|B?)\s*", re.IGNORECASE)
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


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

    return min(int(psutil.virtual_memory().available), *_room_in_cgroups(), 2**62)


def _room_in_cgroups() -> Iterator[int]:
    """Each limit on this process's groups, less what is in use there and cannot be reclaimed."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if "memory" in controllers.split(","):
            root, limits, used = CGROUPS / "memory", ["memory.limit_in_bytes"], "total_rss"
        elif not controllers:
            root, limits, used = CGROUPS, ["memory.max", "memory.high"], "anon"
        else:
            continue
        # A container sees its own group at the root, whatever the path says.
        for group in (Path(path), *Path(path).parents):
            folder = root / group.relative_to("/")
            for name in limits:
                with suppress(OSError, ValueError, KeyError):
                    limit = int((folder / name).read_text())
                    stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield limit - int(stats[used])
