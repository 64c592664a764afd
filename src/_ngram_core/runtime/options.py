"""Checks on the values that callers pass."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

from _ngram_core.runtime.errors import OptionError


def choice(name: str, value: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def integer(name: str, value: object, least: int, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise OptionError(f"{name} must be a whole number {bounds}; got {value!r}")
    return int(value)


def number(name: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise OptionError(f"{name} must be a number from {least:g} to {most:g}; got {value!r}")
    return float(value)


def items(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise OptionError(f"{name} must be a list; got {values!r}")
    # A data frame would give the names of its columns.
    if hasattr(type(values), "columns"):
        raise OptionError(f"{name} must be a list, not a table; pass one of its columns")
    return list(values)


def numbers(name: str, values: object, least: float, most: float) -> list[float]:
    return [number(f"each of {name}", value, least, most) for value in items(name, values)]
