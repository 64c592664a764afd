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
    """Turns the output of a speech or text recogniser into text, by prefix beam search.

    A text's score is its acoustic log-probability plus the terms that the options below describe,
    all in natural logs. `beam` and the options that are floats are also attributes, which may be
    changed at any time. Threads may share a decoder, and it pickles.

    Parameters
    ----------
    labels : Labels or list or mapping or tokenizer or path
        What the recogniser's columns stand for: a `Labels`, or anything that one is made from.
    model : Model, optional
        A language model of words, of characters or of the labels themselves.
    blank : int, optional
        The blank's column, as in `Labels`. By default it is found.
    delimiter : str, optional
        The label between words, as in `Labels`. By default it is found.
    beam : int
        The most hypotheses that the search keeps.
    convention : str, optional
        How the labels spell text, as in `Labels`. By default it is told from their names.
    alpha : float
        What the model's log-probability is multiplied by.
    beta : float
        What is added for each word that the model scores, or each letter in text without spaces.
    temperature : float
        What the recogniser's log-probabilities are divided by. Above 1, they count for less.
    blank_penalty : float
        What is subtracted for each blank frame.
    unknown_penalty : float
        What is subtracted for each word that the model does not know.
    hotwords : list of str or mapping from str to float
        Phrases to favour, or each phrase with a weight of its own. A negative one suppresses it.
    hotword_bonus : float
        What is added for a hotword without a weight. If there are over 100 such hotwords, those
        that the model already finds likely get less.
    lexicon : list of str, optional
        The only words or phrases of which the text may consist.
    threshold : float
        The search drops hypotheses that are this far below the best.
    label_threshold : float
        The search ignores labels that are this far below the best of their frame.

    Examples
    --------
    The recogniser is unsure of one letter here, and the model settles it.

    >>> import numpy as np
    >>> import ngram_fast as ng
    >>> from ngram_fast.decode import CTCDecoder
    >>> labels = ["<pad>", "|", *"acehrst"]
    >>> frames = np.eye(len(labels))[[labels.index(letter) for letter in "the|cat|sat"]]
    >>> frames[4, [3, 4]] = 0.4, 0.6  # "c" or "e"
    >>> CTCDecoder(labels).decode(frames)
    'the eat sat'
    >>> model = ng.train(["the cat sat", "the cat ate a rat", "a rat sat"], 3, "witten-bell")
    >>> CTCDecoder(labels, model).decode(frames)
    'the cat sat'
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
        """The `Labels` as they were read. Print them to see what each one writes.

        Examples
        --------
        >>> from ngram_fast.decode import CTCDecoder
        >>> CTCDecoder(["<blank>", " ", "a", "b"]).labels
        <4 labels: characters, with the blank in column 0>
        """
        return self._labels

    @property
    def model(self) -> Model | None:
        """The language model that the decoder was made with, or None.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.decode import CTCDecoder
        >>> CTCDecoder(["<blank>", " ", "a", "b"], ng.train(["ab a"])).model
        <Model: add-one word 3-gram>
        """
        return self._model

    def decode(self, frames: Any, *, context: str = "") -> str:
        """Return the best text for one input.

        Parameters
        ----------
        frames : array or tensor
            A row for each frame and a column for each label, of logits, log-probabilities or
            probabilities. Input that lies wholly between 0 and 1 is taken for probabilities.
        context : str
            Text that came just before, from which the model goes on.

        Returns
        -------
        str
            The text with the highest score.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> decoder.decode(np.eye(4)[[2, 2, 3, 1, 3, 0, 3]])
        'ab bb'
        """
        return _best_text(self._searcher(), as_rows(frames), _checked(context))

    def decode_nbest(self, frames: Any, n: int = 10, *, context: str = "") -> list[Hypothesis]:
        """Return the best texts for one input, with their scores and their words.

        Parameters
        ----------
        frames : array or tensor
            A row for each frame and a column for each label, as in `decode`.
        n : int
            The most texts to return.
        context : str
            Text that came just before, from which the model goes on.

        Returns
        -------
        list of Hypothesis
            Different texts, the best first.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> for found in decoder.decode_nbest([[0, 0, 0.7, 0.3]], n=2):
        ...     print(found.text, round(found.score, 2))
        a -0.36
        b -1.2
        """
        return self.stream(n, context=context).feed(frames).hypotheses()

    def decode_batch(
        self, batch: Iterable[Any], threads: int | None = None, *, lengths: Any = None
    ) -> list[str]:
        """Return the best text for each of several inputs, which are decoded in parallel.

        Parameters
        ----------
        batch : iterable or array or tensor
            The inputs, each as `decode` takes it, or one array of inputs, frames and labels.
        threads : int, optional
            How many threads to use. The default is one for each core.
        lengths : list or array or tensor of int, optional
            Each input's number of frames, if the batch is padded.

        Returns
        -------
        list of str
            The texts, in the order of the inputs.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> frames = np.eye(4)[[2, 3, 1, 3]]
        >>> decoder.decode_batch([frames, frames], lengths=[4, 2])
        ['ab b', 'ab']
        """
        searcher = self._searcher()

        def decode(item: tuple[Any, int | None]) -> str:
            return _best_text(searcher, as_rows(*item), "")

        return list(Job(thread_count(threads)).stream(decode, _with_lengths(batch, lengths)))

    def stream(self, nbest: int = 1, *, context: str = "") -> Stream:
        """Start an input that arrives in chunks.

        Parameters
        ----------
        nbest : int
            The most texts that the stream's `hypotheses` returns. Above 1, it commits words later.
        context : str
            Text that came just before, from which the model goes on.

        Returns
        -------
        Stream
            A stream to `feed`. It keeps the weights that the decoder has at this moment.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> decoder.stream().feed(np.eye(4)[[2, 3]]).feed(np.eye(4)[[1, 3]]).text()
        'ab b'
        """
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

        Of the weights that do as well as the best, within one standard error, it takes the mildest.
        The set should have a thousand words or more.

        Parameters
        ----------
        batch : iterable or array or tensor
            The inputs, as in `decode_batch`.
        transcripts : list of str
            The right text for each input.
        threads : int, optional
            How many threads to use. The default is one for each core.
        lengths : list or array or tensor of int, optional
            Each input's number of frames, if the batch is padded.

        Returns
        -------
        float
            The word error rate that results, or the character error rate if the text has no spaces.

        Examples
        --------
        >>> import numpy as np
        >>> import ngram_fast as ng
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"], ng.train(["ab b", "a b"]))
        >>> decoder.tune([np.eye(4)[[2, 3, 1, 3]]], ["ab b"])
        0.0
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
        """Return a copy of the decoder with other hotwords. That is far quicker than a new one.

        Parameters
        ----------
        hotwords : list of str or mapping from str to float
            The phrases to favour in place of this decoder's, or each phrase with its weight.

        Returns
        -------
        CTCDecoder
            The copy. This decoder is not changed.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.decode import CTCDecoder
        >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
        >>> frames = [[0, 0, 0.7, 0.3]]
        >>> decoder.decode(frames), decoder.with_hotwords(["b"]).decode(frames)
        ('a', 'b')
        """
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
