"""Package metadata for the layer. Transformers 4 takes a package without any to be missing."""

import sys
from collections.abc import Iterator
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from typing import Any

NAME, VERSION = "pyctcdecode", "0.5.0"


class _Layer(Distribution):
    def read_text(self, filename: str) -> str | None:
        return f"Name: {NAME}\nVersion: {VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parents[1] / path


class _Finder(DistributionFinder):
    def find_spec(self, *_: object, **__: object) -> None:
        return None

    def find_distributions(
        self, context: DistributionFinder.Context | None = None
    ) -> Iterator[Distribution]:
        # Only when it is asked for by name, so that lists of what is installed stay true.
        if context is not None and context.name == NAME:
            yield _Layer()


_FINDER = _Finder()


def announce_version() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
