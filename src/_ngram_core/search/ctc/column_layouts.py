"""Which label each column of the frames stands for.

The columns need not be the labels one for one. A tokenizer may end in control labels that the
network has no columns for. NeMo adds a last column for the blank, many OCR models a first one, and
PaddleOCR also a last one for the space.
"""

from enum import Enum, auto
from itertools import groupby
from typing import Any

import numpy as np

from _ngram_core.runtime.errors import InputError
from _ngram_core.search.ctc.labels import MAYBE_BLANK, Label, Labels, check_blank, is_padding_name

# So many frames are looked at to see which column is the blank.
FRAMES_TO_FIND_BLANK = 200
# A blank has at least this share of the runs of equal labels, and so many times as many runs as the
# column at the other end.
BLANK_SHARE, BLANK_LEAD = 0.2, 1.4


class Layout(Enum):
    AS_LISTED = auto()
    BLANK_FIRST = auto()
    BLANK_LAST = auto()
    BLANK_FIRST_SPACE_LAST = auto()


def layout_of(labels: Labels, rows: Any) -> Layout:
    """Return the layout of a whole input."""
    columns = rows.shape[1]
    layouts = possible_layouts(labels, columns)
    if not needs_frames(labels, layouts):
        return layouts[0]
    layout = shown_layout(labels, layouts, columns, likeliest_columns(rows))
    if layout is None:
        raise no_blank_shown(labels, columns)
    return layout


def possible_layouts(labels: Labels, columns: int) -> list[Layout]:
    """Return the layouts that have so many columns. There is at least one."""
    extra = columns - len(labels)
    if extra <= 0 and not any(label.text for label in labels[columns:]):
        _require_blank(labels, columns)
        return [Layout.AS_LISTED]
    layouts = []
    blank = None if labels.blank is None else labels.without_blank[labels.blank]
    if blank is None or blank.text:
        if extra == 1 and labels.stated_blank in (None, 0):
            layouts.append(Layout.BLANK_FIRST)
        if extra == 1 and labels.stated_blank in (None, -1):
            layouts.append(Layout.BLANK_LAST)
        if extra == 2 and labels.stated_blank in (None, 0):
            layouts.append(Layout.BLANK_FIRST_SPACE_LAST)
    elif extra == 1 and labels.stated_blank is None and is_padding_name(blank.name):
        layouts.append(Layout.BLANK_LAST)
    if not layouts:
        raise InputError(_misfit(labels, columns))
    return layouts


def needs_frames(labels: Labels, layouts: list[Layout]) -> bool:
    """Whether only the frames can show that the blank is where a layout has it."""
    return labels.stated_blank is None and (layouts != [Layout.AS_LISTED] or bool(labels.rivals))


def likeliest_columns(rows: Any) -> list[int]:
    """Return the likeliest column of each of the first frames, but for padding."""
    found: list[int] = []
    for start in range(0, len(rows), FRAMES_TO_FIND_BLANK):
        some = rows[start : start + FRAMES_TO_FIND_BLANK]
        best = some.argmax(axis=1)
        # In padding all columns are equal, and the first is returned.
        is_padding = (best == 0) & (some[:, 0] == some[:, -1])
        is_padding[is_padding] = some[is_padding].min(axis=1) == some[is_padding, 0]
        found += best[~is_padding].tolist()
        if len(found) >= FRAMES_TO_FIND_BLANK:
            break
    return found[:FRAMES_TO_FIND_BLANK]


def shown_layout(
    labels: Labels, layouts: list[Layout], columns: int, likeliest: list[int]
) -> Layout | None:
    """Return the layout whose blank is plainly the blank of frames with these likeliest columns.

    A blank stands between labels, so it comes back more often than any of them, however long each
    of them lasts.
    """
    likeliest = likeliest[:FRAMES_TO_FIND_BLANK]
    runs = np.bincount([column for column, _ in groupby(likeliest)], minlength=columns)

    def is_like_a_blank(column: int) -> bool:
        return bool(runs[column] >= max(runs.max(), BLANK_SHARE * runs.sum()))

    if layouts == [Layout.AS_LISTED]:
        has_silence = any(not labels[column].text for column in set(likeliest))
        rivals = (column for column in labels.rivals if column < columns and runs[column] > 1)
        return None if not has_silence and any(map(is_like_a_blank, rivals)) else layouts[0]
    for layout in layouts:
        blank, other_end = (-1, 0) if layout is Layout.BLANK_LAST else (0, -1)
        if is_like_a_blank(blank) and runs[blank] >= BLANK_LEAD * runs[other_end]:
            return layout
    return None


def no_blank_shown(labels: Labels, columns: int) -> InputError:
    if columns <= len(labels):
        rivals = " or ".join(
            f"blank={column} for {labels[column].name!r}" for column in labels.rivals
        )
        return InputError(
            "no frame shows the label that was taken for the blank, and a sign that could be text "
            f"behaves like one; give the blank's column, such as {rivals}"
        )
    return InputError(
        f"{_misfit(labels, columns)}. If a column without a label is the blank, the frames do not "
        f"show which; say so with blank=0 or blank={len(labels)}"
    )


def by_column(labels: Labels, layout: Layout, columns: int) -> list[tuple[int | None, Label]]:
    """Return each column's label, with its place in `labels` if it has one."""
    if layout is Layout.AS_LISTED:
        return list(enumerate(labels[:columns]))
    blank, space = (None, Label("", b"")), (None, Label(" ", b" "))
    listed = enumerate(labels.without_blank)
    if layout is Layout.BLANK_LAST:
        return [*listed, blank]
    return [blank, *listed] if layout is Layout.BLANK_FIRST else [blank, *listed, space]


def _misfit(labels: Labels, columns: int) -> str:
    return f"the frames have {columns} columns, but there are {len(labels)} labels"


def _require_blank(labels: Labels, columns: int) -> None:
    """Every control label acts as a blank, so one of them will do if none is named as the blank."""
    if labels.blank is not None and labels.blank < columns:
        if labels.stated_blank is not None:
            check_blank(labels)
        return
    if labels.stated_blank is not None or not columns:
        raise InputError(_misfit(labels, columns))
    suspects = [column for column in (0, columns - 1) if labels[column].name in MAYBE_BLANK]
    if suspects:
        raise InputError(
            f"no label is named as the blank, and {labels[suspects[0]].name!r} could be text; "
            f"if it is the blank, say so with blank={suspects[0]}"
        )
    if all(label.text for label in labels[:columns]):
        raise InputError(
            "no label is named as the blank, and the frames have no further column for it; "
            "give its column with blank="
        )
