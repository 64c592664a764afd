"""The model that users hold.

Methods that make other models or files import what they need themselves, because those modules are
slow to import and scoring never needs them.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _ngram_core.embed.batches import distribution_rows, pack_states, step_rows, unpack_states
from _ngram_core.query.bulk_scoring import LineScoring, score_list
from _ngram_core.query.counts import count_of
from _ngram_core.query.frontend import Frontend, adopt_hot_methods
from _ngram_core.query.id_space import TokenizerIds, ids_of
from _ngram_core.query.opening import OpenModel
from _ngram_core.query.perplexity import summarise
from _ngram_core.query.prediction import likeliest_after
from _ngram_core.query.ranking import UnknownWordCap
from _ngram_core.query.state import State
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import Sentence
from _ngram_core.runtime.errors import Error, ModelFileError, OptionError, UnsupportedError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import UNK
from _ngram_core.store.container import Container, Written
from _ngram_core.text import sources
from _ngram_core.text.frame_rows import column_names
from _ngram_core.text.sources import Block, FilePath, Reader, Source
from ngram_fast.dispatch import run_anywhere
from ngram_fast.evaluation import Evaluation

if TYPE_CHECKING:
    from _ngram_core.store.output import Output


@adopt_hot_methods
class Model(Frontend):
    """A language model. `train`, `load`, `merge`, `mix` and `train_classes` return one.

    Scores are log10 probabilities. A sentence or a context is a string, a list of tokens, or their
    ids. A model never changes: `resmooth`, `extend`, `prune` and `convert` return a new one.

    Threads may share a model. A saved model pickles as its path, so that processes map the same
    file, and any other pickles as its bytes. A `with` block closes the model at its end.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> model
    <Model: add-one word 2-gram>
    >>> model.score("the cat sat") > model.score("sat cat the")
    True
    """

    def __init__(self, written: Written) -> None:
        if not isinstance(written, Written):
            raise TypeError("models come from ngram_fast.load(path) and ngram_fast.train(source)")
        parts = OpenModel.of(written.container)
        tokenizer = parts.tokenizer
        super().__init__(
            parts.scorer,
            parts.vocabulary,
            partial(tokenizer.encoder, vocabulary_size=len(parts.vocabulary)),
            bool(tokenizer.normalize or tokenizer.integers),
            parts.container.identity,
        )
        self._open: OpenModel | None = parts
        self._tokenizer = tokenizer
        self._order = parts.scorer.order
        self._smoothing = parts.record.smoothing
        self._fingerprint = written.container.fingerprint.hex()
        self._path = None if written.path is None else os.path.realpath(written.path)

    def _parts(self) -> OpenModel:
        if (parts := self._open) is None:
            raise UnsupportedError("the model is closed")
        return parts

    def _require_probabilities(self, action: str) -> None:
        if not self._parts().scorer.sums_to_one:
            raise UnsupportedError(
                f"stupid back-off gives scores that do not sum to 1, so it has no {action}; "
                "resmooth it, for instance with kneser-ney"
            )

    @property
    def order(self) -> int:
        """The length of the longest n-gram.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], order=2).order
        2
        """
        return self._order

    @property
    def unit(self) -> str:
        """What a string is split into: "word" or "char". A model of integers gives "word".

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], unit="char").unit
        'char'
        """
        return self._tokenizer.unit

    @property
    def smoothing(self) -> str:
        """The smoothing's name, such as "kneser-ney".

        An import gives "arpa" or "kenlm", and others give "mixture", "static-mixture" or "classes".

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"]).smoothing
        'add-one'
        """
        return self._smoothing.name

    @property
    def storage(self) -> str:
        """How the n-grams are kept: "both", "index" or "trie". A mixture gives its first model's.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"]).storage
        'both'
        """
        return self._parts().storage

    @property
    def path(self) -> str | None:
        """The full path of the model file that this was loaded from or last saved to, or None.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], output="model.ngf").path.endswith("model.ngf")
        True
        """
        return self._path

    @property
    def fingerprint(self) -> str:
        """A hash of the model's content, in hexadecimal. It does not depend on the file's name.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["a", "b"]).fingerprint == ng.train(["b", "a"]).fingerprint
        True
        """
        return self._fingerprint

    @property
    def weights(self) -> list[float] | None:
        """The weight of each model in a mixture, or of each order under "interpolated"; else None.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.mix([ng.train(["a cat"]), ng.train(["a dog"])], weights=[3, 1]).weights
        [0.75, 0.25]
        """
        return list(self._smoothing.weights or []) or None

    def classes(self) -> dict[str, str]:
        """Return the classes of a model from `train_classes`.

        Returns
        -------
        dict of str to str
            The class of each word that has one.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train_classes(["the cat sat"], classes={"cat": "noun"}).classes()
        {'cat': 'noun'}
        """
        return self._parts().word_classes()

    def token_ids(self) -> NDArray[np.int64]:
        """Show which of a tokenizer's integers a model that was trained on them knows.

        Returns
        -------
        ndarray of int64
            For each entry of `distribution`, its integer, or -1 if the model does not know that.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train([[1, 4, 2]]).token_ids().tolist()
        [-1, 1, 2, -1, 4]
        """
        columns = self._tokenizer_ids.columns()
        return np.where(columns == UNK, -1, np.arange(len(columns)))

    def info(self) -> dict[str, Any]:
        """Describe the model, as the command `ngram-fast info` does.

        Returns
        -------
        dict
            Values that JSON can hold, such as the smoothing's `parameters`, the size of the
            `vocabulary`, the number of `ngrams` of each order, and the file's size in `bytes`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], order=2).info()["ngrams"]
        [6, 4]
        """
        return self._parts().info()

    def verify(self) -> None:
        """Check the whole file at once. Otherwise each part is checked when it is used.

        Raises
        ------
        ModelFileError
            If the file is damaged.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], output="model.ngf").verify()
        """
        self._parts().container.verify()

    # Scoring, predicting and sampling. `score`, `step` and the other quick calls are compiled.

    def count(self, ngram: Sentence) -> int:
        """Return how often an n-gram occurs in the training text.

        Parameters
        ----------
        ngram : str or sequence
            From one to `order` tokens, which may include `<s>` and `</s>`.

        Returns
        -------
        int
            The count. It is 0 if a word is unknown, or if the n-gram was cut off or pruned.

        Raises
        ------
        UnsupportedError
            If the model has no counts, as when it was imported.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.count("the cat"), model.count("ran </s>"), model.count("the dog")
        (2, 2, 0)
        """
        return count_of(self, ngram)

    def score_batch(
        self,
        sentences: Iterable[Sentence],
        threads: int | None = None,
        *,
        bos: bool = True,
        eos: bool = True,
        text_field: str = "text",
    ) -> NDArray[np.float64]:
        """Score many sentences in one call, which is quicker than `score` for each.

        Parameters
        ----------
        sentences : iterable or table
            Sentences as `score` takes them, or a data frame or an Arrow table.
        threads : int, optional
            How many threads to use. The default is one for each core.
        bos : bool
            Whether `<s>` is put before each sentence, as context.
        eos : bool
            Whether `</s>` is scored after each sentence.
        text_field : str
            The column that holds a table's text.

        Returns
        -------
        ndarray of float64
            The log10 probability of each sentence, or of all the lines in each row of a table.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.score_batch(["the cat sat", "sat cat the"]).round(2).tolist()
        [-2.44, -4.0]
        """
        if isinstance(sentences, str):
            raise TypeError("score_batch takes a list of sentences; score takes one")
        if type(sentences) is not list and column_names(sentences) is not None:
            blocks = self.score_stream(
                sentences, bos=bos, eos=eos, text_field=text_field, threads=threads
            )
            return np.concatenate([np.zeros(0), *(block["logprob"] for block in blocks)])
        batch = sentences if type(sentences) is list else list(sources.sentences_of(sentences))
        return score_list(self, batch, threads, bos, eos)

    def score_stream(
        self,
        source: Source,
        *,
        bos: bool = True,
        eos: bool = True,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        threads: int | None = 1,
        client: Any = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Iterator[NDArray[Any]]:
        """Score a text of any size, a block at a time, in memory that does not grow with it.

        Parameters
        ----------
        source : path or file or iterable
            The text: files, sentences or a table, as in `train`.
        bos : bool
            Whether `<s>` is put before each sentence, as context.
        eos : bool
            Whether `</s>` is scored after each sentence.
        encoding : str
            The encoding of the files, as in `train`.
        text_field : str or None
            The column that holds a table's text, as in `train`.
        threads : int or None
            How many threads to use; None means one for each core. With one, a line from a pipe is
            answered as soon as it arrives. More threads read ahead.
        client : distributed.Client, optional
            A Dask cluster to work on, as in `train`.
        storage_options : dict, optional
            What the cluster's workers pass to fsspec, as in `train`.

        Yields
        ------
        ndarray
            A record for each line, blank or not, or for each row of a table. Its fields are
            `logprob`, `known_logprob`, which leaves out the unknown words, and the numbers of
            `tokens` scored and of `unknown` ones.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> for block in model.score_stream(["the cat sat", "a bird"]):
        ...     print(block["logprob"].round(2).tolist(), block["unknown"].tolist())
        [-2.44, -2.6] [0, 1]
        """
        reader = Reader(encoding, text_field=text_field, storage_options=storage_options)
        return self._score_lines(LineScoring(reader, bos, eos), source, threads, client)

    def _score_lines(
        self, scoring: LineScoring, source: Source, threads: int | None, client: Any
    ) -> Iterator[Any]:
        return run_anywhere(scoring.run, self, [self], source, scoring.reader, threads, client)

    def evaluate(
        self,
        source: Source,
        *,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        threads: int | None = None,
        progress: Progress | None = None,
        client: Any = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Evaluation:
        """Measure how well the model predicts a text. Blank lines are skipped.

        Parameters
        ----------
        source : path or file or iterable
            The text: files, sentences or a table, as in `train`.
        encoding : str
            The encoding of the files, as in `train`.
        text_field : str or None
            The column that holds a table's text, as in `train`.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        client : distributed.Client, optional
            A Dask cluster to work on, as in `train`.
        storage_options : dict, optional
            What the cluster's workers pass to fsspec, as in `train`.

        Returns
        -------
        Evaluation
            The perplexity with and without unknown words, and the counts behind it.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> result = model.evaluate(["the cat sat", "a bird ran"])
        >>> round(result.perplexity, 2), round(result.perplexity_without_unknown, 2)
        (4.95, 4.55)
        """
        self._require_probabilities("perplexity")
        reader = Reader(encoding, text_field=text_field, storage_options=storage_options)
        blocks = self._score_lines(LineScoring(reader, skip_blank=True), source, threads, client)
        return Evaluation(**summarise(blocks, Job(progress=progress)))

    def perplexity(
        self,
        source: Source,
        *,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        threads: int | None = None,
        client: Any = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> float:
        """Return the perplexity of a text. Lower is better, and `evaluate` gives the details.

        Parameters
        ----------
        source : path or file or iterable
            The text: files, sentences or a table, as in `train`.
        encoding : str
            The encoding of the files, as in `train`.
        text_field : str or None
            The column that holds a table's text, as in `train`.
        threads : int, optional
            How many threads to use. The default is one for each core.
        client : distributed.Client, optional
            A Dask cluster to work on, as in `train`.
        storage_options : dict, optional
            What the cluster's workers pass to fsspec, as in `train`.

        Returns
        -------
        float
            10 to the power of minus the mean log10 of the words and of each sentence's `</s>`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> round(model.perplexity(["the cat sat", "a dog sat"]), 2)
        4.79
        """
        return self.evaluate(
            source,
            encoding=encoding,
            text_field=text_field,
            threads=threads,
            client=client,
            storage_options=storage_options,
        ).perplexity

    @cached_property
    def _unknown_word_cap(self) -> UnknownWordCap:
        return UnknownWordCap.of(self._parts().scorer)

    def _ranking_scores(self, block: Block) -> NDArray[Any]:
        """Score each sentence or line, with no unknown word above the rarest word."""
        scores = self._score_block(block, True, True, False)
        if scores["unknown"].any():
            self._unknown_word_cap.apply(self._parts(), block, scores)
        return scores

    def pack_states(self, states: Iterable[State]) -> NDArray[np.uint64]:
        """Put states into an array, for `step_batch` and `distribution_batch`.

        Parameters
        ----------
        states : iterable of State
            States of this model.

        Returns
        -------
        ndarray of uint64
            A row for each state. Equal states have equal rows.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> len(model.pack_states([model.start(), model.start(bos=False)]))
        2
        """
        return pack_states(self, list(states))

    def unpack_states(self, rows: NDArray[np.uint64]) -> list[State]:
        """Turn packed states back into those that `step` takes.

        Parameters
        ----------
        rows : ndarray of uint64
            Rows from this model's `pack_states` or `step_batch`.

        Returns
        -------
        list of State
            A state for each row.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.unpack_states(model.pack_states([model.start()])) == [model.start()]
        True
        """
        return unpack_states(self, _in_place(rows))

    def step_batch(
        self, states: State | NDArray[np.uint64], words: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """Take many steps in one call, as a decoder does for all its hypotheses.

        Parameters
        ----------
        states : State or ndarray of uint64
            One state for all the words, or packed states with a row for each word.
        words : list or ndarray
            The words or their ids. Ids are quicker, since they need no look-up.

        Returns
        -------
        logprobs : ndarray of float64
            The log10 probability of each word after its state.
        states : ndarray of uint64
            The packed state after each word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> logprobs, states = model.step_batch(model.start(), ["the", "a"])
        >>> logprobs, states = model.step_batch(states, ["cat", "cat"])
        >>> logprobs.round(2).tolist()
        [-0.52, -0.95]
        """
        return self._steps(states, words, True)

    def score_candidates(self, state: State, words: ArrayLike) -> NDArray[np.float64]:
        """Score several words after one state, without making the states that follow them.

        Parameters
        ----------
        state : State
            What `start` or `step` returned.
        words : list or ndarray
            The words or their ids.

        Returns
        -------
        ndarray of float64
            The log10 probability of each word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.score_candidates(model.start(), ["the", "cat"]).round(2).tolist()
        [-0.56, -1.04]
        """
        return self._steps(state, words, False)[0]

    def _steps(
        self, states: State | NDArray[np.uint64], words: ArrayLike, keep_states: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        rows = self.pack_states([states]) if isinstance(states, State) else states
        ids = ids_of(self, words, self._tokenizer_ids if self._tokenizer.integers else None)
        return step_rows(self, _in_place(rows), ids, keep_states)

    @cached_property
    def _tokenizer_ids(self) -> TokenizerIds:
        if not self._tokenizer.integers:
            raise UnsupportedError("this model was not trained on integers")
        return TokenizerIds(self.vocabulary)

    def distribution(
        self, context: Sentence | State = (), *, size: int | None = None
    ) -> NDArray[np.float64]:
        """Return the log10 probability of every word after a context.

        Parameters
        ----------
        context : str or sequence or State
            The tokens so far, to which no `<s>` is added, or a state.
        size : int, optional
            For a model of a tokenizer's integers only: how many entries to return. By default they
            end with the largest integer that the model knows.

        Returns
        -------
        ndarray of float64
            Entry i is what `step` gives for the id or integer i. That of `<s>` is -inf.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.vocabulary[model.distribution("the").argmax()]
        'cat'
        """
        state = context if isinstance(context, State) else self._state_after(context)
        logprobs: NDArray[np.float64] = self.distribution_batch([state], size=size)[0]
        return logprobs

    def distribution_batch(
        self, states: Iterable[State] | NDArray[np.uint64], *, size: int | None = None
    ) -> NDArray[np.float64]:
        """Return the `distribution` after each of several states.

        Parameters
        ----------
        states : iterable of State or ndarray of uint64
            The states, which may be packed.
        size : int, optional
            For a model of a tokenizer's integers only: how many columns to return.

        Returns
        -------
        ndarray of float64
            Log10 probabilities, with a row for each state and a column for each id.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.distribution_batch([model.start(), model.start(bos=False)]).shape
        (2, 9)
        """
        rows = states if isinstance(states, np.ndarray) else self.pack_states(states)
        columns = None
        if self._tokenizer.integers or size is not None:
            size = None if size is None else options.integer("size", size, 0)
            columns = self._tokenizer_ids.columns(size)
        return distribution_rows(self, _in_place(rows), columns)

    def predict(
        self, context: Sentence = (), k: int = 10, prefix: str = ""
    ) -> list[tuple[str, float]]:
        """Return the likeliest next words. They may include `</s>`, but never `<unk>`.

        Parameters
        ----------
        context : str or sequence
            The tokens so far. Start it with `<s>` for the start of a sentence.
        k : int
            The most words to return.
        prefix : str
            Return only the words that start with this.

        Returns
        -------
        list of (str, float)
            Each word with its log10 probability, the likeliest first.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> [(word, round(logprob, 2)) for word, logprob in model.predict("<s>", k=2)]
        [('the', -0.56), ('a', -0.74)]
        """
        return likeliest_after(self, context, k, prefix)

    def sample(
        self,
        n: int = 1,
        prompt: Sentence = "",
        seed: int | None = None,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        max_length: int = 200,
        *,
        unknown: bool = False,
    ) -> list[str]:
        """Draw random sentences from the model.

        Parameters
        ----------
        n : int
            How many sentences to draw.
        prompt : str or sequence
            The tokens with which each sentence starts.
        seed : int, optional
            The same seed gives the same sentences. By default each call gives others.
        temperature : float
            What the log-probabilities are divided by. Below 1 the text is more predictable, and 0
            always takes the likeliest word. It applies first, then `top_k`, and then `top_p`.
        top_k : int, optional
            Draw each word from only this many of the likeliest.
        top_p : float, optional
            Draw each word from the fewest likeliest whose probabilities add up to at least this.
        max_length : int
            The most tokens to draw after the prompt.
        unknown : bool
            Whether `<unk>` may be drawn. If not, the other words share its probability.

        Returns
        -------
        list of str
            The sentences, without `<s>` and `</s>`. One may be empty.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], 2, "mle")
        >>> model.sample(3, seed=1)
        ['the cat ran', 'the cat sat', 'the cat ran']
        """
        sentences = self.sample_tokens(
            n, prompt, seed, temperature, top_k, top_p, max_length, unknown=unknown
        )
        return list(map(self.join, sentences))

    def join(self, tokens: Iterable[str]) -> str:
        """Turn tokens into text.

        Parameters
        ----------
        tokens : iterable of str
            Tokens, such as a sentence from `sample_tokens`.

        Returns
        -------
        str
            The tokens with spaces between words, or with nothing between characters.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], unit="char").join(["c", "a", "t"])
        'cat'
        """
        return ("" if self.unit == "char" else " ").join(tokens)

    def sample_tokens(
        self,
        n: int = 1,
        prompt: Sentence = "",
        seed: int | None = None,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        max_length: int = 200,
        *,
        unknown: bool = False,
    ) -> Iterator[list[str]]:
        """Draw random sentences one at a time, each as a list of tokens.

        Parameters
        ----------
        n : int
            How many sentences to draw.
        prompt : str or sequence
            The tokens with which each sentence starts.
        seed : int, optional
            The same seed gives the same sentences as it does in `sample`.
        temperature : float
            What the log-probabilities are divided by, as in `sample`.
        top_k : int, optional
            Draw each word from only this many of the likeliest.
        top_p : float, optional
            Draw each word from the likeliest that have this much probability, as in `sample`.
        max_length : int
            The most tokens to draw after the prompt.
        unknown : bool
            Whether `<unk>` may be drawn.

        Yields
        ------
        list of str
            The tokens of one sentence, without `<s>` and `</s>`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> list(model.sample_tokens(prompt="a", temperature=0))
        [['a', 'dog', 'ran']]
        """
        from _ngram_core.search.sampling import sample_tokens

        return sample_tokens(self, n, prompt, seed, temperature, top_k, top_p, max_length, unknown)

    # Making files and other models.

    def save(self, path: FilePath) -> None:
        """Write the model to a file, which `load` opens again.

        Parameters
        ----------
        path : path
            The file to write. As with `train`'s `output`, a name such as model.arpa gets ARPA, and
            an earlier model stays whole until the new one replaces it.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"]).save("model.ngf")
        >>> ng.load("model.ngf").count("the cat")
        1
        """
        self._save(path, Job.of(None, None, None, None, path))

    def _save(self, path: FilePath, job: Job) -> None:
        from _ngram_core.store.output import Output, names_arpa
        from _ngram_core.store.rebuilding import export_arpa

        container = self._parts().container
        if names_arpa(path):
            sources.refuse_same(path, self._path)
            export_arpa(container, path, job)
            return
        with Output(path, job) as out:
            out.file.writelines(container.verified_pieces())
        self._path = os.path.realpath(path)

    def to_arpa(
        self,
        path: FilePath,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> None:
        """Write the model as an ARPA file, which other toolkits read.

        Stupid back-off, class models and mixtures that are not static have no ARPA form.

        Parameters
        ----------
        path : path
            The file to write. It is compressed if its name ends in .gz, .bz2, .xz or .zst.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        memory : int or str, optional
            The most memory to use, as in `train`.
        temp_dir : path, optional
            The folder for what does not fit in memory, as in `train`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], 2, "witten-bell").to_arpa("model.arpa.gz")
        >>> ng.load("model.arpa.gz").order
        2
        """
        from _ngram_core.store.rebuilding import export_arpa

        job = Job.of(threads, progress, memory, temp_dir, path)
        sources.refuse_same(path, self._path)
        export_arpa(self._parts().container, path, job)

    def to_counts(
        self,
        path: FilePath,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> None:
        """Write a line for each n-gram, with a tab and its count. `train` reads these back.

        Parameters
        ----------
        path : path
            The file to write. It is compressed if its name ends in .gz, .bz2, .xz or .zst.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        memory : int or str, optional
            The most memory to use, as in `train`.
        temp_dir : path, optional
            The folder for what does not fit in memory, as in `train`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat", "the cat ran"]).to_counts("counts.txt")
        >>> ng.train("counts.txt", counts=True).count("the cat")
        2
        """
        from _ngram_core.store.rebuilding import export_counts

        job = Job.of(threads, progress, memory, temp_dir, path)
        export_counts(self._parts().container, path, job)

    def resmooth(
        self,
        smoothing: str | None = None,
        order: int | None = None,
        storage: str | None = None,
        output: FilePath | None = None,
        *,
        cutoffs: Iterable[int] | None = None,
        quantize: int | None = None,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        **settings: Any,
    ) -> "Model":
        """Estimate a model again from this one's counts, without reading the text.

        Parameters
        ----------
        smoothing : str, optional
            As in `train`. The default is this model's smoothing, with its options.
        order : int, optional
            The new model's order: by default this model's, or else a lower one.
        storage : str, optional
            "both", "index" or "trie", as in `train`. The default is this model's.
        output : path, optional
            The file to write the new model to, as in `train`.
        cutoffs : list of int, optional
            Drop the n-grams that occur at most this often, as in `train`.
        quantize : int, optional
            Round the probabilities and back-offs to this many bits, as in `train`.
        encoding : str
            The encoding of `tune_on`, as in `train`.
        text_field : str or None
            The column that holds the text of `tune_on`, if that is a table.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        memory : int or str, optional
            The most memory to use, as in `train`.
        temp_dir : path, optional
            The folder for what does not fit in memory, as in `train`.
        **settings
            The smoothing's own options, as in `train`.

        Returns
        -------
        Model
            A new model.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"], order=3).resmooth("witten-bell", order=2)
        <Model: witten-bell word 2-gram>
        """
        from _ngram_core.store.rebuilding import resmoothed

        job = Job.of(threads, progress, memory, temp_dir, output)
        reader = Reader(encoding, output=output, text_field=text_field)
        container = self._parts().container
        with self._output(output, job, storage, quantize) as out:
            out.write(resmoothed(container, order, smoothing, cutoffs, settings, reader, job))
        return Model(out.open_model())

    def extend(
        self,
        source: Source,
        output: FilePath | None = None,
        *,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Return the model that this one's text and some more would together have given.

        The counts must be complete: without cut-offs, pruning or a limit on the vocabulary.

        Parameters
        ----------
        source : path or file or iterable
            The text: files, sentences or a table, as in `train`.
        output : path, optional
            The file to write the new model to, as in `train`.
        encoding : str
            The encoding of the files, as in `train`.
        text_field : str or None
            The column that holds a table's text, as in `train`.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        memory : int or str, optional
            The most memory to use, as in `train`.
        temp_dir : path, optional
            The folder for what does not fit in memory, as in `train`.

        Returns
        -------
        Model
            A new model, with this one's order, smoothing and storage.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"]).extend(["the cat ran"]).count("the cat")
        2
        """
        from _ngram_core.store.rebuilding import extended

        job = Job.of(threads, progress, memory, temp_dir, output)
        reader = Reader(encoding, output=output, text_field=text_field)
        with self._output(output, job, None, self._smoothing.quantized) as out:
            out.write(extended(self._parts().container, source, reader, job))
        return Model(out.open_model())

    def prune(
        self,
        threshold: float | None = None,
        size: int | None = None,
        storage: str | None = None,
        output: FilePath | None = None,
        *,
        quantize: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Make a smaller model by dropping the n-grams that matter least, by relative entropy.

        It needs a back-off model, so not add-one, add-k, MLE or stupid back-off. Give `threshold`,
        `size` or both.

        Parameters
        ----------
        threshold : float, optional
            Drop each n-gram whose loss raises perplexity by at most this fraction, such as 1e-8.
        size : int, optional
            Keep at most this many n-grams. That includes the unigrams, which always stay.
        storage : str, optional
            "both", "index" or "trie", as in `train`. The default is this model's.
        output : path, optional
            The file to write the new model to, as in `train`.
        quantize : int, optional
            Round the numbers to this many bits, as in `train`. The default is this model's.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        memory : int or str, optional
            The most memory to use, as in `train`.
        temp_dir : path, optional
            The folder for what does not fit in memory, as in `train`.

        Returns
        -------
        Model
            A new model, whose probabilities again sum to 1.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], 2, "witten-bell")
        >>> model.info()["ngrams"], model.prune(size=12).info()["ngrams"]
        ([9, 9], [9, 3])
        """
        from _ngram_core.store.rebuilding import whole_table
        from _ngram_core.table.pruning import prune

        if threshold is None and size is None:
            raise OptionError("prune needs a threshold, such as 1e-8, or a size in n-grams")
        threshold = None if threshold is None else options.number("threshold", threshold, 0, 1e9)
        size = None if size is None else options.integer("size", size, 1)
        job = Job.of(threads, progress, memory, temp_dir, output)
        with self._output(output, job, storage, quantize or self._smoothing.quantized) as out:
            out.write(prune(whole_table(self._parts().container, job), threshold, size, job))
        return Model(out.open_model())

    def convert(
        self,
        storage: str | None = None,
        output: FilePath | None = None,
        *,
        quantize: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Return the same model in another storage, or with its numbers rounded.

        The result is in the newest file format, so with no arguments this upgrades an old file.
        A mixture or a class model has each of its components converted.

        Parameters
        ----------
        storage : str, optional
            "both", "index" or "trie", as in `train`. The default is this model's.
        output : path, optional
            The file to write the new model to, as in `train`.
        quantize : int, optional
            Round the probabilities and back-offs to this many bits, as in `train`.
        threads : int, optional
            How many threads to use, as in `train`.
        progress : callable, optional
            A function that is told how far the work is, as in `train`.
        memory : int or str, optional
            The most memory to use, as in `train`.
        temp_dir : path, optional
            The folder for what does not fit in memory, as in `train`.

        Returns
        -------
        Model
            A new model. Unless it is quantised, it gives the same scores.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> ng.train(["the cat sat"]).convert("trie").storage
        'trie'
        """
        from _ngram_core.query.converting import converted

        job = Job.of(threads, progress, memory, temp_dir, output)
        sources.refuse_same(output, self._path)
        return Model(converted(self._parts(), output, storage, quantize, job))

    def _output(
        self, path: FilePath | None, job: Job, storage: str | None, quantize: int | None
    ) -> "Output":
        from _ngram_core.store.output import Output

        sources.refuse_same(path, self._path)
        return Output(path, job, storage or self.storage, quantize)

    # Closing and pickling.

    def close(self) -> None:
        """Let go of the file. Calls that are running finish or raise, and later ones raise.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat"])
        >>> model.close()
        >>> model.score("the cat")
        Traceback (most recent call last):
            ...
        ngram_fast.UnsupportedError: the model is closed
        """
        self._open = None
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        container = self._parts().container
        container.file.check()
        if self._path is not None and container.is_stored_at(self._path):
            return _from_path, (self._path, self._fingerprint, container.is_private)
        data = bytes(container.data)
        container.file.check()
        return _from_bytes, (data,)

    def __repr__(self) -> str:
        where = f" at {self._path!r}" if self._path else ""
        return f"<Model: {self.smoothing} {self.unit} {self.order}-gram{where}>"


def _in_place(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return rows that the core can read as structs."""
    rows = np.ascontiguousarray(rows)
    if rows.dtype == object:
        raise TypeError("several states must be rows from pack_states")
    return rows if rows.flags.aligned else rows.copy()


# Stored pickles name these two functions, so they keep their names and their module.
def _from_bytes(data: bytes) -> Model:
    return Model(Written(Container.copy_of(data, "the pickled model"), None))


def _from_path(path: str, fingerprint: str, private: bool = False) -> "Model | LostModel":
    try:
        return _reopened(path, fingerprint, private)
    except Error as error:
        import multiprocessing  # Slow to import.

        if multiprocessing.parent_process() is None:
            raise
        return LostModel(Model, f"{error}; it changed after the model was sent to this process")


def _reopened(path: str, fingerprint: str, private: bool) -> Model:
    with sources.open_file(path, hints=False) as file:
        if os.fstat(file.fileno()).st_size:
            opened = Container.read if private else Container.map
            model = Model(Written(opened(file, path), path))
            if model.fingerprint == fingerprint:
                return model
    raise ModelFileError(f"{path} now holds another model than the one that was pickled")


@dataclass(frozen=True)
class LostModel:
    """Stands in for a model whose file went away on its way to a worker, and raises when used.

    A pool's worker that fails to unpickle its task dies unheard, and the pool waits for ever.
    """

    stands_for: type
    reason: str

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        def fail(*_: object, **__: object) -> NoReturn:
            raise ModelFileError(self.reason)

        if name.startswith("__"):
            raise AttributeError(name)
        # Unpickling a bound method looks it up, so only calling it may raise.
        return fail if callable(getattr(self.stands_for, name, None)) else fail()
