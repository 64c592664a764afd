"""What a smoothing's record in a model says about its scores."""

from typing import Any


def sums_to_one(smoothing: dict[str, Any]) -> bool:
    """Stupid back-off, which alone has an "alpha", gives scores that are no probabilities."""
    return "alpha" not in smoothing
