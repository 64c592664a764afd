"""The CTC decoder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.job import Job, thread_count
from _ngram_core.search.ctc import column_layouts, tuning
from _ngram_core.search.ctc.frames import Rows, as_rows
from _ngram_core.search.ctc.hotwords import Hotwords, weights_by_phrase
from _ngram_core.search.ctc.labels import Labels
from _ngram_core.search.ctc.searcher import LabelTable, Searcher, Settings
from ngram_fast.casing import checked_model
from ngram_fast.decode.results import Hypothesis
from ngram_fast.decode.stream import Stream
from ngram_fast.model import Model


class CTCDecoder:
    """Turns a speech or text recogniser's output into text, by prefix beam search.

    `labels` is a `Labels`, or anything that one is made from: a list of names, a mapping from names
    to columns, a tokenizer or a label file. `blank`, `delimiter` and `convention` are as there.
    `model` is a language model of words, characters or labels, or None.

    `hotwords` are phrases to favour: a list, or a mapping from each to its weight, which may be
    negative. With a `lexicon`, the text consists of its entries only.

    A text scores its acoustic log-probability, plus `alpha` times the model's, plus `beta` for each
    word, less `unknown_penalty` for each unknown word, plus the weight of each hotword, which by
    default is `hotword_bonus`. The input's logs are divided by `temperature`, and each blank costs
    `blank_penalty`. The search keeps `beam` hypotheses, and drops those that are `threshold` below
    the best, and labels that are `label_threshold` below their frame's best. All scores are natural
    logs, and all these numbers are attributes that may be changed at any time.

    Threads may share a decoder.
    """

    def __init__(
        self,
        labels: Any,
        model: Model | None = None,
        blank: int | None = None,
        delimiter: str | None = None,
        beam: int = 100,
        *,
        convention: str | None = None,
        alpha: float = 0.6,
        beta: float = 0.5,
        temperature: float = 1.0,
        blank_penalty: float = 0.0,
        unknown_penalty: float = 0.0,
        hotwords: Hotwords = (),
        hotword_bonus: float = 5.0,
        lexicon: Iterable[str] | None = None,
        threshold: float = 10.0,
        label_threshold: float = 8.0,
    ) -> None:
        self.beam = beam
        self.alpha, self.beta, self.unknown_penalty = alpha, beta, unknown_penalty
        self.temperature, self.blank_penalty = temperature, blank_penalty
        self.hotword_bonus = hotword_bonus
        self.threshold, self.label_threshold = threshold, label_threshold
        if not isinstance(labels, Labels):
            labels = Labels(labels, blank, delimiter, convention=convention)
        elif (blank, delimiter, convention) != (None, None, None):
            raise OptionError("give blank, delimiter and convention to Labels, which reads them")
        self._labels: Labels = labels
        self._model = model
        self._hotwords = weights_by_phrase(hotwords)
        self._lexicon = None if lexicon is None else options.items("lexicon", lexicon)
        # Whatever does not fit is refused here, and not at the first input.
        self._searcher()

    @property
    def labels(self) -> Labels:
        """The labels as they were read. Print them to see what each one writes."""
        return self._labels

    @property
    def model(self) -> Model | None:
        return self._model

    def decode(self, frames: Any, *, context: str = "") -> str:
        """Return the best text.

        `frames` has a row for each frame, of logits, log-probabilities or probabilities. `context`
        is text that came just before, which the model goes on from.
        """
        return _best_text(self._searcher(), as_rows(frames), _checked(context))

    def decode_nbest(self, frames: Any, n: int = 10, *, context: str = "") -> list[Hypothesis]:
        """Return up to `n` different texts, the best first, with their scores and their words."""
        return self.stream(n, context=context).feed(frames).hypotheses()

    def decode_batch(
        self, batch: Iterable[Any], threads: int | None = None, *, lengths: Any = None
    ) -> list[str]:
        """Return the best text for each input, on all cores or on so many `threads`.

        `lengths` gives each input's number of frames, if the batch is padded.
        """
        searcher = self._searcher()

        def decode(item: tuple[Any, int | None]) -> str:
            return _best_text(searcher, as_rows(*item), "")

        return list(Job(thread_count(threads)).stream(decode, _with_lengths(batch, lengths)))

    def stream(self, nbest: int = 1, *, context: str = "") -> Stream:
        """Start an input that arrives in chunks."""
        return Stream(self._searcher(), options.integer("nbest", nbest, 1), _checked(context))

    def tune(
        self,
        batch: Iterable[Any],
        transcripts: Iterable[str],
        threads: int | None = None,
        *,
        lengths: Any = None,
    ) -> float:
        """Set `alpha`, `beta`, `temperature` and `blank_penalty` to suit a development set.

        Return its word error rate, or its character error rate if the text has no spaces.
        """
        searcher = self._searcher()
        items = [as_rows(*item) for item in _with_lengths(batch, lengths)]
        references = [str(text) for text in options.items("transcripts", transcripts)]
        if len(items) != len(references):
            raise InputError(f"there are {len(references)} transcripts for {len(items)} inputs")
        inputs = [(_table_for(searcher, rows), rows) if len(rows) else None for rows in items]
        weights, error_rate = tuning.tune(searcher, inputs, references, Job(thread_count(threads)))
        self.alpha, self.beta, self.temperature, self.blank_penalty = weights
        return error_rate

    def with_hotwords(self, hotwords: Hotwords) -> Self:
        """Return a decoder with these hotwords instead, far sooner than a new one is made."""
        decoder = self.__copy__()
        decoder._hotwords = weights_by_phrase(hotwords)
        decoder._compiled = self._compiled.with_hotwords(decoder._hotwords)
        return decoder

    @cached_property
    def _compiled(self) -> Searcher:
        settings = Settings.of(vars(self))
        model = None if self._model is None else checked_model(self._model)._parts()
        return Searcher.of(self._labels, model, self._hotwords, self._lexicon, settings)

    def _searcher(self) -> Searcher:
        return replace(self._compiled, settings=Settings.of(vars(self)))

    def __copy__(self) -> Self:
        decoder = object.__new__(type(self))
        vars(decoder).update(vars(self))
        return decoder

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the arguments. The rest is made again at the first input.

        That also keeps errors out of unpickling, where they would hang a pool of processes.
        """
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


def _checked(context: str) -> str:
    if not isinstance(context, str):
        raise OptionError(f"context must be a text; got {context!r}")
    return context


def _with_lengths(batch: Iterable[Any], lengths: Any) -> Iterable[tuple[Any, int | None]]:
    if lengths is None:
        return ((frames, None) for frames in batch)
    items = list(batch)
    lengths = [x.item() if hasattr(x, "item") else x for x in options.items("lengths", lengths)]
    if len(lengths) != len(items):
        raise InputError(
            f"there are {len(lengths)} lengths for {len(items)} inputs; "
            "a batch has the shape (inputs, frames, labels)"
        )
    return zip(items, lengths, strict=True)


def _table_for(searcher: Searcher, rows: Rows) -> LabelTable:
    return searcher.table(column_layouts.layout_of(searcher.labels, rows), rows.shape[1])


def _best_text(searcher: Searcher, rows: Rows, context: str) -> str:
    if not len(rows):
        return ""
    table = _table_for(searcher, rows)
    return searcher.best_text(table, searcher.sparse(rows, softmax=False), context)
