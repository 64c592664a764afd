"""A recogniser's output, as logits and then as weighted probabilities."""

from typing import Any

import numpy as np

from _ngram_core.base.arrays import F32
from _ngram_core.base.errors import InputError


def as_logits(frames: Any, label_count: int) -> F32:
    """Take logits, log-probabilities or probabilities, from numpy or torch."""
    if hasattr(frames, "detach"):
        frames = frames.detach().cpu().float().numpy()
    try:
        values: F32 = np.array(frames, np.float32, order="C")
    except (TypeError, ValueError):
        raise InputError("the frames must be a table of numbers") from None
    if values.shape == (0,):
        return values.reshape(0, label_count)
    if values.ndim != 2 or values.shape[1] != label_count:
        raise InputError(
            f"expected a row for each frame and a column for each of {label_count} labels, "
            f"but the shape is {values.shape}"
        )
    highest = values.max(axis=1, keepdims=True)
    if not np.isfinite(highest).all():
        frame = np.flatnonzero(~np.isfinite(highest))[0]
        raise InputError(f"frame {frame} has NaN or infinite scores")
    if values.min(initial=0) >= 0 and highest.max(initial=0) <= 1.001:
        if not highest.all():
            raise InputError(f"frame {highest.argmin()} is all zeros; cut any padding off")
        with np.errstate(divide="ignore"):
            np.log(values / highest, out=values)
        return values
    values -= highest
    return values


def as_probabilities(logits: F32, temperature: float, blank: int, blank_penalty: float) -> F32:
    values: F32 = np.exp(logits / np.float32(temperature))
    values /= values.sum(axis=1, keepdims=True)
    values[:, blank] *= np.exp(np.float32(-blank_penalty))
    return values
