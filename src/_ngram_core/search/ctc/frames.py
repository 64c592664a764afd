"""A recogniser's output, from whatever array the caller has."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import slices
from _ngram_core.search.ctc.sparse_frames import SparseFrames

Rows = NDArray[Any]

# So many scores are converted to float32 at a time. Between these, Ctrl-C can get through.
SCORES_AT_ONCE = 1 << 20
# The same for the frames that a search takes at a time.
FRAMES_AT_ONCE = 2000


class TakesFrames(Protocol):
    def feed(self, frames: SparseFrames, start: int, stop: int) -> None: ...


def as_rows(frames: Any, length: int | None = None) -> Rows:
    """Return the first `length` frames as a table. A numpy array is not copied."""
    if length is not None:
        frames = frames[: options.integer("each of lengths", length, 0, len(frames))]
    if hasattr(frames, "detach"):
        frames = frames.detach().cpu().float().numpy()
    try:
        rows: Rows = np.asarray(frames)
    except (TypeError, ValueError):
        raise InputError("the frames must be a table of numbers") from None
    if rows.dtype.kind not in "fiub":
        raise InputError("the frames must be a table of numbers")
    if rows.shape == (0,):
        return rows.reshape(0, 0)
    if rows.ndim != 2:
        advice = "; give a batch to decode_batch" if rows.ndim == 3 else ""
        raise InputError(
            "expected a row for each frame and a column for each label, "
            f"but the shape is {rows.shape}{advice}"
        )
    return rows


def sparse(
    rows: Rows,
    label_threshold: float,
    most_labels: int,
    temperature: float,
    may_be_probabilities: bool = True,
    skips_padding: bool = True,
) -> SparseFrames:
    """Keep each frame's likely labels. Frames wholly between 0 and 1 are probabilities."""
    columns = rows.shape[1]
    frames = SparseFrames(
        columns, may_be_probabilities, label_threshold, most_labels, temperature, skips_padding
    )
    for span in slices(len(rows), SCORES_AT_ONCE // columns + 1):
        if not frames.add(_as_float32(rows[span])):
            return sparse(rows, label_threshold, most_labels, temperature, False, skips_padding)
    return frames


def feed(search: TakesFrames, frames: SparseFrames) -> None:
    for span in slices(len(frames), FRAMES_AT_ONCE):
        search.feed(frames, span.start, span.stop)


def _as_float32(rows: Rows) -> NDArray[np.float32]:
    if rows.dtype.itemsize <= 4:
        return np.require(rows, np.float32, ["C", "A"])
    # Masks such as -1e300 become -inf, which means the same.
    with np.errstate(over="ignore"):
        return np.require(rows, np.float32, ["C", "A"])
