"""Decoding input that arrives in chunks."""

import threading
from typing import Any

from _ngram_core.runtime.errors import InputError
from _ngram_core.search.ctc import column_layouts
from _ngram_core.search.ctc.column_layouts import FRAMES_TO_FIND_BLANK, Layout
from _ngram_core.search.ctc.frames import Rows, as_rows, feed
from _ngram_core.search.ctc.search import Search
from _ngram_core.search.ctc.searcher import LabelTable, Searcher
from _ngram_core.search.ctc.sparse_frames import SparseFrames
from _ngram_core.search.ctc.transcript import Path
from ngram_fast.decode.results import Hypothesis, Word


class Stream:
    """One input that is decoded as its chunks arrive. `CTCDecoder.stream` makes one.

    The chunks give the same result as the whole input would. Call `commit` now and then, and the
    stream can run for hours without growing.

    Examples
    --------
    >>> import numpy as np
    >>> from ngram_fast.decode import CTCDecoder
    >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
    >>> stream, words = decoder.stream(), []
    >>> for chunk in np.eye(4)[[2, 3, 1]], np.eye(4)[[3, 2]]:
    ...     words += stream.feed(chunk).commit()
    >>> words += stream.commit(finished=True)
    >>> [word.text for word in words]
    ['ab', 'ba']
    """

    def __init__(self, searcher: Searcher, nbest: int, context: str) -> None:
        self._searcher, self._nbest, self._context = searcher, nbest, context
        self._lock = threading.Lock()
        self._reset()

    def _reset(self) -> None:
        self._columns = 0
        self._may_be_probabilities = True
        self._inside_word = False
        self._begin(Layout.AS_LISTED, len(self._searcher.labels))
        # Where only the frames can show which column is the blank: the layouts that could hold,
        # and the frames so far, with their likeliest columns. They are kept until that is settled.
        self._layouts: list[Layout] = []
        self._held: list[SparseFrames] = []
        self._likeliest: list[int] = []

    def _begin(self, layout: Layout, width: int) -> None:
        self._layout = layout
        self._table: LabelTable = self._searcher.table(layout, width)
        self._search: Search = self._searcher.start(self._table, self._context, self._nbest == 1)

    def feed(self, frames: Any) -> "Stream":
        """Decode the next frames. If they are refused with an error, the stream is unchanged.

        Parameters
        ----------
        frames : array or tensor
            Any number of frames, as in `CTCDecoder.decode`.

        Returns
        -------
        Stream
            This stream, so that another call can follow.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> decoder.stream().feed(np.eye(4)[[2, 3]]).text()
        'ab'
        """
        rows = as_rows(frames)
        if not len(rows):
            return self
        with self._lock:
            width = rows.shape[1]
            if self._columns not in (0, width):
                raise InputError(f"these frames have {width} columns, the first {self._columns}")
            layouts = column_layouts.possible_layouts(self._searcher.labels, width)
            chunk = self._searcher.sparse(rows, True, self._may_be_probabilities)
            self._may_be_probabilities = chunk.are_probabilities
            if not self._columns:
                self._columns = width
                self._begin(layouts[0], width)
                if column_layouts.needs_frames(self._searcher.labels, layouts):
                    self._layouts = layouts
            if self._layouts:
                self._look_for_blank(rows, chunk)
            feed(self._search, chunk)
        return self

    def _look_for_blank(self, rows: Rows, chunk: SparseFrames) -> None:
        """Start again, up to this chunk, if the frames now show another layout."""
        likeliest = self._likeliest + column_layouts.likeliest_columns(rows)
        layout = self._shown_layout(likeliest)
        is_settled = len(likeliest) >= FRAMES_TO_FIND_BLANK
        if is_settled and layout is None:
            raise column_layouts.no_blank_shown(self._searcher.labels, self._columns)
        if layout not in (None, self._layout):
            self._begin(layout, self._columns)
            for earlier in self._held:
                feed(self._search, earlier)
        self._held.append(chunk)
        self._likeliest = likeliest
        if is_settled:
            self._layouts, self._held = [], []

    def _shown_layout(self, likeliest: list[int]) -> Layout | None:
        return column_layouts.shown_layout(
            self._searcher.labels, self._layouts, self._columns, likeliest
        )

    def _ranking(self, finished: bool) -> list[tuple[float, float, float, int]]:
        if finished and self._layouts and not self._shown_layout(self._likeliest):
            raise column_layouts.no_blank_shown(self._searcher.labels, self._columns)
        return self._search.ranking(finished)

    def text(self, finished: bool = False) -> str:
        """Return the best text so far, which later frames may still change.

        Parameters
        ----------
        finished : bool
            Whether to judge the texts as if the input ended here. The stream can still go on.

        Returns
        -------
        str
            The text, without the words that `commit` has returned.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> stream = decoder.stream()
        >>> stream.feed(np.eye(4)[[2]]).text(), stream.feed(np.eye(4)[[3]]).text(finished=True)
        ('a', 'ab')
        """
        with self._lock:
            path = self._search.path(self._ranking(finished)[0][-1])
            return self._table.transcriber.text(path)

    def hypotheses(self) -> list[Hypothesis]:
        """Return the best texts as if the input ended here. The stream can still go on.

        Returns
        -------
        list of Hypothesis
            Up to `nbest` texts, the best first, without the words that `commit` has returned.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> stream = decoder.stream(nbest=2).feed([[0, 0, 0.7, 0.3]])
        >>> [found.text for found in stream.hypotheses()]
        ['a', 'b']
        """
        found: dict[str, Hypothesis] = {}
        with self._lock:
            for score, acoustic, language, place in self._ranking(True):
                path = self._search.path(place)
                text = self._table.transcriber.text(path)
                if text not in found:
                    words = self._words(path, len(path))
                    found[text] = Hypothesis(text, score, acoustic, language, words)
                if len(found) == self._nbest:
                    break
        return list(found.values())

    def commit(self, finished: bool = False) -> list[Word]:
        """Return the words that no later frame can change, and free their memory.

        Parameters
        ----------
        finished : bool
            Whether the input has ended. If so, all the remaining words are returned, and the stream
            starts afresh, at frame 0 and without a context.

        Returns
        -------
        list of Word
            The words that no earlier call has returned. There may be none.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> stream = decoder.stream().feed(np.eye(4)[[2, 3, 1, 3]])
        >>> [tuple(word) for word in stream.commit()]
        [('ab', 0, 2)]
        >>> [tuple(word) for word in stream.commit(finished=True)]
        [('b', 3, 4)]
        """
        with self._lock:
            if finished:
                path = self._search.path(self._ranking(True)[0][-1])
                words = self._words(path, len(path))
                self._context = ""
                self._reset()
                return words
            if self._layouts:
                return []
            path = self._search.shared_path()
            count, ends_inside_word = self._table.transcriber.committable(path)
            words = self._words(path, count)
            if count:
                self._search.forget(count)
                self._inside_word = ends_inside_word
            return words

    def _words(self, path: Path, stop: int) -> list[Word]:
        settings = self._searcher.settings
        alpha = settings.alpha if self._searcher.model else 0
        words = self._table.transcriber.words(path, stop, self._inside_word, alpha, settings.beta)
        return [Word(*fields) for fields in words]
