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
from _ngram_core.query.frontend import Frontend, adopt_hot_methods
from _ngram_core.query.id_space import TokenizerIds, ids_of, tokens_of
from _ngram_core.query.opening import OpenModel
from _ngram_core.query.perplexity import summarise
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
from _ngram_core.text.normalization import normalizer
from _ngram_core.text.sources import Block, FilePath, Reader, Source
from ngram_fast.evaluation import Evaluation

if TYPE_CHECKING:
    from _ngram_core.store.output import Output


@adopt_hot_methods
class Model(Frontend):
    """A language model, from `train` or `load`. Scores are log10. Threads may share it.

    It never changes: `resmooth`, `extend`, `prune` and `convert` return a new model, which is
    mapped from `output` if that is given.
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
        """The length of the longest n-gram."""
        return self._order

    @property
    def unit(self) -> str:
        """What a string is split into: "word" or "char"."""
        return self._tokenizer.unit

    @property
    def smoothing(self) -> str:
        """The smoothing's name, such as "kneser-ney"."""
        return self._smoothing.name

    @property
    def storage(self) -> str:
        """Which stores it has: "both", "trie" or "index". A mixture gives its first model's."""
        return self._parts().storage

    @property
    def path(self) -> str | None:
        """The model file that this was loaded from or last saved to, if any."""
        return self._path

    @property
    def fingerprint(self) -> str:
        """A hash of the model file's whole content."""
        return self._fingerprint

    @property
    def weights(self) -> list[float] | None:
        """A mixture's weight for each model, or linear interpolation's for each order."""
        return list(self._smoothing.weights or []) or None

    def classes(self) -> dict[str, str]:
        """Return a class model's class for each word."""
        return self._parts().word_classes()

    def token_ids(self) -> NDArray[np.int64]:
        """Return the integer for each entry of `distribution`, or -1 if the model lacks it."""
        columns = self._tokenizer_ids.columns()
        return np.where(columns == UNK, -1, np.arange(len(columns)))

    def info(self) -> dict[str, Any]:
        """Describe the model, in values that JSON can hold."""
        return self._parts().info()

    def verify(self) -> None:
        """Check the whole file now. Otherwise each section is checked when it is used."""
        self._parts().container.verify()

    # Scoring, predicting and sampling. `score`, `step` and the other quick calls are compiled.

    def count(self, ngram: Sentence) -> int:
        """Return how often an n-gram occurs in the training text; `<s>` and `</s>` are literal."""
        counter = self._parts().counter
        ids = self._word_ids(ngram := list(ngram) if isinstance(ngram, Iterator) else ngram)
        if not 1 <= len(ids) <= self.order:
            raise OptionError(f"this model counts 1 to {self.order} tokens, not {len(ids)}")
        unknown = ids.tolist().count(UNK)
        if unknown and unknown != tokens_of(self, ngram, literally=True).count("<unk>"):
            return 0
        return int(counter.stored_value(ids) or 0)

    def score_batch(
        self,
        sentences: Iterable[Sentence],
        threads: int | None = None,
        *,
        bos: bool = True,
        eos: bool = True,
        text_field: str = "text",
    ) -> NDArray[np.float64]:
        """Return `score` of each sentence. By default a large batch uses every core.

        A data frame or an Arrow table gets a score for each row, of its column `text_field`.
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
        """Score a source of any size, yielding arrays with a row for each line, blank or not.

        The fields are `logprob`, `known_logprob`, `tokens` and `unknown`. With one thread, a line
        from a pipe is answered as soon as it arrives; more threads read ahead. A Dask `client`
        has its workers do it. A table's row gets one row: the sum over the lines of its text.
        """
        reader = Reader(encoding, text_field=text_field, storage_options=storage_options)
        return self._score_lines(LineScoring(reader, bos, eos), source, threads, client)

    def _score_lines(
        self, scoring: LineScoring, source: Source, threads: int | None, client: Any
    ) -> Iterator[Any]:
        if not scoring.reader.is_on_cluster(client):
            return scoring.run(self, source, threads)
        from _ngram_core.cluster.score_tasks import on_cluster  # It needs the dask extra.

        return on_cluster(client, self, source, scoring.reader, scoring.run)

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
        """Return a text's perplexity with and without unknown words, and its counts."""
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
        """Return a text's perplexity over its words and one `</s>` a sentence."""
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
        """Return states as the rows of an array. Equal states have equal rows."""
        return pack_states(self, list(states))

    def unpack_states(self, rows: NDArray[np.uint64]) -> list[State]:
        """Return the states that `pack_states` or `step_batch` put in these rows."""
        return unpack_states(self, _in_place(rows))

    def step_batch(
        self, states: State | NDArray[np.uint64], words: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """Return `step` for each of these words or ids: their log10s, and the states packed.

        `states` is one state for all the words, or a packed one for each.
        """
        return self._steps(states, words, True)

    def score_candidates(self, state: State, words: ArrayLike) -> NDArray[np.float64]:
        """Return the log10 probability of each of these words or ids after one state."""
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
        """Return log10 P(word | context) for every id. The context is some words, or a state.

        Entry i is what `step` gives for the id i, and -inf for `<s>`. On a model of a tokenizer's
        integers, `size` is the number of entries; by default they end at its largest integer.
        """
        state = context if isinstance(context, State) else self._state_after(context)
        logprobs: NDArray[np.float64] = self.distribution_batch([state], size=size)[0]
        return logprobs

    def distribution_batch(
        self, states: Iterable[State] | NDArray[np.uint64], *, size: int | None = None
    ) -> NDArray[np.float64]:
        """Return a row with the `distribution` after each state. The states may be packed."""
        rows = states if isinstance(states, np.ndarray) else self.pack_states(states)
        columns = None
        if self._tokenizer.integers or size is not None:
            size = None if size is None else options.integer("size", size, 0)
            columns = self._tokenizer_ids.columns(size)
        return distribution_rows(self, _in_place(rows), columns)

    def predict(
        self, context: Sentence = (), k: int = 10, prefix: str = ""
    ) -> list[tuple[str, float]]:
        """Return the `k` likeliest next words that start with `prefix`, each with its log10.

        Start the context with `<s>` for the start of a sentence. `<unk>` is never suggested.
        """
        parts = self._parts()
        k = min(options.integer("k", k, 0), len(parts.vocabulary))
        normalize = normalizer(tuple(s for s in self._tokenizer.normalize if s != "punctuation"))
        if not isinstance(prefix, str):
            raise TypeError(f"prefix must be a string, not {type(prefix).__name__}")
        prefix = normalize(prefix) if normalize else str(prefix)
        return parts.scorer.predict(self._word_ids(context), parts.vocabulary, k, prefix)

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
        """Return `n` random sentences, each the prompt and up to `max_length` further tokens.

        `<unk>` is left out and the rest renormalised, unless `unknown` is set.
        """
        sentences = self.sample_tokens(
            n, prompt, seed, temperature, top_k, top_p, max_length, unknown=unknown
        )
        return list(map(self.join, sentences))

    def join(self, tokens: Iterable[str]) -> str:
        """Return tokens as text: with spaces between words, and nothing between characters."""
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
        """Like `sample`, but yield each sentence as a list of tokens."""
        from _ngram_core.search.sampling import sample_tokens

        return sample_tokens(self, n, prompt, seed, temperature, top_k, top_p, max_length, unknown)

    # Making files and other models.

    def save(self, path: FilePath) -> None:
        """Write the model file. Any file at `path` stays whole until the new one replaces it."""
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
        """Write an ARPA file, compressed if the path ends in .gz, .bz2, .xz or .zst."""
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
        """Write each n-gram, a tab and its count, compressed as in `to_arpa`."""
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
        """Estimate again from the stored counts, at the same order or a lower one."""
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
        """Return the model that training on its own text and on `source` would have given."""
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
        """Drop the n-grams whose loss raises perplexity by a fraction of at most `threshold`.

        Or keep only the `size` that matter most, unigrams included.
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
        """Return the same model in another storage, or with its numbers in `quantize` bits."""
        from _ngram_core.store.rebuilding import whole_table

        job = Job.of(threads, progress, memory, temp_dir, output)
        with self._output(output, job, storage, quantize) as out:
            out.write(whole_table(self._parts().container, job))
        return Model(out.open_model())

    def _output(
        self, path: FilePath | None, job: Job, storage: str | None, quantize: int | None
    ) -> "Output":
        from _ngram_core.store.output import Output

        sources.refuse_same(path, self._path)
        return Output(path, job, storage or self.storage, quantize)

    # Closing and pickling.

    def close(self) -> None:
        """Let go of the file. Calls that are running finish or raise; later ones raise."""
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
