"""Putting questions to a model."""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import cached_property, partial
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _ngram_core.embed.batches import distribution_rows, pack_states, step_rows, unpack_states
from _ngram_core.query.frontend import Frontend
from _ngram_core.query.id_space import TokenizerIds
from _ngram_core.query.opening import OpenModel
from _ngram_core.query.ranking import UnknownWordCap
from _ngram_core.query.state import State
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import Sentence
from _ngram_core.runtime.errors import OptionError, UnsupportedError
from _ngram_core.runtime.job import Job, Progress, slices, thread_count
from _ngram_core.runtime.words import UNK
from _ngram_core.search.sampler import Sampler
from _ngram_core.table.smoothed import sums_to_one
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.frame_rows import column_names
from _ngram_core.text.normalization import normalizer
from _ngram_core.text.sources import Block, Reader, Source, sentences_of
from ngram_fast.evaluation import Evaluation, summarise
from ngram_fast.streaming import LineScoring

# Fewer sentences than this are scored sooner than a thread starts.
LEAST_SENTENCES_PER_TASK = 1024
MOST_SENTENCES_PER_TASK = 16384
# Below this, sampling is greedy.
LEAST_TEMPERATURE = 1e-9


def _in_place(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return rows that the core can read as structs."""
    rows = np.ascontiguousarray(rows)
    if rows.dtype == object:
        raise TypeError("several states must be rows from pack_states")
    return rows if rows.flags.aligned else rows.copy()


class Queries(Frontend):
    """The half of `Model` that scores, predicts and samples."""

    def __init__(self, parts: OpenModel) -> None:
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

    def _parts(self) -> OpenModel:
        if (parts := self._open) is None:
            raise UnsupportedError("the model is closed")
        return parts

    def _require_probabilities(self, action: str) -> None:
        if not sums_to_one(self._parts().description["smoothing"]):
            raise UnsupportedError(
                f"stupid back-off gives scores that do not sum to 1, so it has no {action}; "
                "resmooth it, for instance with kneser-ney"
            )

    @property
    def order(self) -> int:
        return self._order

    @property
    def unit(self) -> str:
        """What a string is split into: "word" or "char"."""
        return self._tokenizer.unit

    def count(self, ngram: Sentence) -> int:
        """Return how often an n-gram occurs in the training text; `<s>` and `</s>` are literal."""
        counter = self._parts().counter
        ids = self._word_ids(ngram := list(ngram) if isinstance(ngram, Iterator) else ngram)
        if not 1 <= len(ids) <= self.order:
            raise OptionError(f"this model counts 1 to {self.order} tokens, not {len(ids)}")
        unknown = ids.tolist().count(UNK)
        if unknown and unknown != self._tokens(ngram, literally=True).count("<unk>"):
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
        batch = sentences if type(sentences) is list else list(sentences_of(sentences))
        totals = np.empty(len(batch))
        job = self._job(threads)
        share = len(batch) // (8 * job.threads)
        step = min(max(share, LEAST_SENTENCES_PER_TASK), MOST_SENTENCES_PER_TASK)
        job.map(
            lambda span: self._score_into(batch[span], totals[span], bos, eos),
            slices(len(batch), step),
        )
        return totals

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
        return LineScoring(reader, bos, eos).run_anywhere(self, source, threads, client)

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
        blocks = LineScoring(reader, skip_blank=True).run_anywhere(self, source, threads, client)
        return summarise(blocks, Job(progress=progress))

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
        if (has_unknown := scores["unknown"] > 0).any():
            parts, tokens = self._parts(), scores["tokens"]
            encoder = self._tokenizer.encoder(parts.vocabulary, len(parts.vocabulary))
            # The encoder adds `<s>`, and leaves out blank lines, whose only token is `</s>`.
            is_wanted = np.repeat(has_unknown, np.where(tokens > 1, tokens + 1, 0))
            ids = encoder.encode_block(block)[is_wanted]
            logprobs = self._unknown_word_cap.logprobs(parts.scorer, ids)
            starts = np.cumsum(tokens[has_unknown]) - tokens[has_unknown]
            scores["logprob"][has_unknown] = np.add.reduceat(logprobs, starts)
        return scores

    def pack_states(self, states: Iterable[State]) -> NDArray[np.uint64]:
        """Return states as the rows of an array. Equal states have equal rows."""
        return pack_states(self, list(states))

    def unpack_states(self, rows: NDArray[np.uint64]) -> list[State]:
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
        return step_rows(self, _in_place(rows), self._vocabulary_ids(words), keep_states)

    def _vocabulary_ids(self, words: Any) -> NDArray[np.int64]:
        """Return a new array with the id of each word, which is given as `step` takes it."""
        # Numpy would first copy strings into an array as wide as the longest.
        has_strings = isinstance(words, list | tuple) and any(map(isinstance, words, repeat(str)))
        given = words if has_strings else np.asarray(words)
        if has_strings or (given.ndim == 1 and given.dtype.kind == "U"):
            ids = self._word_ids(given)
            if len(ids) != len(given):
                raise OptionError("normalising splits one of these words; give its tokens in turn")
            return ids.astype(np.int64)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError("words must be a list or an array of words or of ids")
        numbers: NDArray[np.int64] = given.astype(np.int64)
        return self._tokenizer_ids.vocabulary_ids(numbers) if self._tokenizer.integers else numbers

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
        parts = self._parts()
        self._require_probabilities("sampling")
        size = len(parts.vocabulary)
        n = options.integer("n", n, 0)
        max_length = min(options.integer("max_length", max_length, 0), sys.maxsize)
        greedy = options.number("temperature", temperature, 0, 1e9) < LEAST_TEMPERATURE
        top_k = 0 if top_k is None else min(options.integer("top_k", top_k, 1), size)
        seed = None if seed is None else options.integer("seed", seed, 0)
        sampler = Sampler(
            parts.scorer,
            parts.vocabulary,
            seed=random.Random(seed).getrandbits(64),
            temperature=1 if greedy else temperature,
            top_k=1 if greedy else top_k,
            top_p=1 if top_p is None else options.number("top_p", top_p, 0, 1),
            with_unknown=unknown,
        )
        start = self._tokens(prompt, literally=False)
        if start[-1] == "</s>":
            raise OptionError("the prompt ends with </s>, so nothing can follow it")
        ids = self._ids(start)
        return (start[1:] + sampler.complete(ids, max_length) for _ in range(n))

    def _tokens(self, text: Sentence, *, literally: bool) -> list[str]:
        """Split a context, or else the start of a sentence, keeping words the model lacks."""
        words = WordCollector()
        encoder = self._tokenizer.encoder(words)
        if not isinstance(text, str) and not self._tokenizer.integers:
            self._ids(text := text if isinstance(text, Sized) else list(text))
            text = [word if isinstance(word, str) else self.vocabulary[word] for word in text]
        ids = encoder.encode_literally(text) if literally else encoder.encode_prompt(text)
        return [words[word] for word in ids.tolist()]

    def _job(self, threads: int | None) -> Job:
        count = thread_count(threads)
        return Job(1 if self._parts().scorer.needs_gil else count)
