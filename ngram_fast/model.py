"""The model that users hold."""

import copy
import os
import random
import struct
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.errors import ModelFileError, OptionError, UnsupportedError, damaged
from _ngram_core.base.words import UNK
from _ngram_core.query.frontend import Frontend, adopt_hot_methods
from _ngram_core.query.sampler import Sampler
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.encoder import Encoder
from ngram_fast import options
from ngram_fast.evaluation import Evaluation, summarise
from ngram_fast.job import Job, Progress, slices, thread_count
from ngram_fast.store.atomic import replacing
from ngram_fast.store.container import Container
from ngram_fast.store.model_file import OpenModel, open_model
from ngram_fast.text.sources import FilePath, Reader, Sentence, Source

# Fewer sentences than this are scored sooner than a thread starts.
LEAST_SENTENCES_PER_TASK = 1024
MOST_SENTENCES_PER_TASK = 16384
# Below this, sampling is greedy.
LEAST_TEMPERATURE = 1e-9


@adopt_hot_methods
class Model(Frontend):
    """An n-gram language model, from `train` or `load`. Scores are log10. Threads may share it."""

    def __init__(self, container: Container, path: FilePath | None) -> None:
        try:
            parts = open_model(container)
            self._unit: str = container.header["tokenizer"]["unit"]
        except (ValueError, LookupError, TypeError, OverflowError, struct.error) as error:
            raise damaged(container.name, f"its header is inconsistent: {error}") from error
        identity = int.from_bytes(container.fingerprint[:8], "little")
        super().__init__(parts.scorer, parts.vocabulary, self._unit == "char", identity)
        self._open: tuple[Container, OpenModel] | None = container, parts
        self._description = container.header["model"]
        self._fingerprint = container.fingerprint.hex()
        self._path = None if path is None else os.path.realpath(path)

    def _parts(self) -> tuple[Container, OpenModel]:
        if (parts := self._open) is None:
            raise UnsupportedError("the model is closed")
        return parts

    @property
    def order(self) -> int:
        return len(self._description["ngrams"])

    @property
    def unit(self) -> str:
        """What a string is split into: "word" or "char"."""
        return self._unit

    @property
    def smoothing(self) -> str:
        return str(self._description["smoothing"]["name"])

    @property
    def storage(self) -> str:
        stores = [store for store in ("trie", "index") if store in self._description]
        return "both" if len(stores) == 2 else stores[0]

    @property
    def path(self) -> str | None:
        """Where the model was loaded from or last saved, if anywhere."""
        return self._path

    @property
    def fingerprint(self) -> str:
        """A hash of the model file's whole content."""
        return self._fingerprint

    def info(self) -> dict[str, Any]:
        """Describe the model, in values that JSON can hold."""
        container, parts = self._parts()
        parameters = copy.deepcopy(self._description["smoothing"])
        return {
            "order": self.order,
            "smoothing": parameters.pop("name"),
            "parameters": parameters,
            "unit": self.unit,
            "storage": self.storage,
            "vocabulary": len(parts.vocabulary),
            "ngrams": list(self._description["ngrams"]),
            "sentences": self._description["sentences"],
            "tokens": self._description["tokens"],
            "bytes": len(container.data),
            "format_version": container.version,
            "fingerprint": self.fingerprint,
        }

    def count(self, ngram: Sentence) -> int:
        """Return how often an n-gram occurs in the training text; `<s>` and `</s>` are literal."""
        counter = self._parts()[1].counter
        if counter is None:
            raise UnsupportedError('this model has no counts; train it with storage="both"')
        tokens = self._tokens(ngram, literally=True)
        if not 1 <= len(tokens) <= self.order:
            raise OptionError(f"this model counts 1 to {self.order} tokens, not {len(tokens)}")
        ids = self._ids(tokens)
        if tokens.count("<unk>") != np.count_nonzero(ids == UNK):
            return 0
        return int(counter.stored_value(ids) or 0)

    def score_batch(
        self,
        sentences: Iterable[Sentence],
        threads: int | None = None,
        *,
        bos: bool = True,
        eos: bool = True,
    ) -> NDArray[np.float64]:
        """Return `score` of each sentence. By default a large batch uses every core."""
        if isinstance(sentences, str):
            raise TypeError("score_batch takes a list of sentences; score takes one")
        batch = sentences if type(sentences) is list else list(sentences)
        totals = np.empty(len(batch))
        job = self._job(threads)
        share = len(batch) // (8 * job.threads)
        step = min(max(share, LEAST_SENTENCES_PER_TASK), MOST_SENTENCES_PER_TASK)
        job.run(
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
        threads: int | None = 1,
    ) -> Iterator[NDArray[Any]]:
        """Score a source of any size, yielding arrays with a row for each line, blank or not.

        The fields are `logprob`, `known_logprob`, `tokens` and `unknown`. With one thread, a line
        from a pipe is answered as soon as it arrives; more threads read ahead.
        """
        blocks = Reader(encoding).blocks(source)
        return self._job(threads).stream(lambda b: self._score_block(b, bos, eos, False), blocks)

    def evaluate(
        self,
        source: Source,
        *,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Evaluation:
        """Return a text's perplexity with and without unknown words, and its counts."""
        job, blocks = self._job(threads, progress), Reader(encoding).blocks(source)
        return summarise(job.stream(lambda b: self._score_block(b, True, True, True), blocks), job)

    def perplexity(
        self, source: Source, *, encoding: str = "utf-8", threads: int | None = None
    ) -> float:
        """Return a text's perplexity over its words and one `</s>` a sentence."""
        return self.evaluate(source, encoding=encoding, threads=threads).perplexity

    def distribution(self, context: Sentence = ()) -> NDArray[np.float64]:
        """Return log10 P(word | context) for every id in the vocabulary; -inf for `<s>`."""
        parts = self._parts()[1]
        return parts.scorer.layer_after(self._ids(context)).dense(len(parts.vocabulary))

    def predict(
        self, context: Sentence = (), k: int = 10, prefix: str = ""
    ) -> list[tuple[str, float]]:
        """Return the `k` likeliest next words that start with `prefix`, each with its log10.

        Start the context with `<s>` for the start of a sentence. `<unk>` is never suggested.
        """
        parts = self._parts()[1]
        k = min(options.integer("k", k, 0), len(parts.vocabulary))
        layer = parts.scorer.layer_after(self._ids(context))
        return layer.best(parts.vocabulary, k, prefix.encode())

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
        return ("" if self._unit == "char" else " ").join(tokens)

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
        parts = self._parts()[1]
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
        encoder = Encoder(words, self.unit == "char")
        ids = encoder.encode_literally(text) if literally else encoder.encode_prompt(text)
        return [words[word] for word in ids.tolist()]

    def _job(self, threads: int | None, progress: Progress | None = None) -> Job:
        count = thread_count(threads)
        return Job(1 if self._parts()[1].scorer.needs_gil else count, progress)

    def verify(self) -> None:
        """Check the whole file now. Otherwise each part is checked when it is used."""
        self._parts()[0].verify()

    def save(self, path: FilePath) -> None:
        """Write the model file. Any file at `path` stays whole until the new one replaces it."""
        container = self._parts()[0]
        with replacing(path) as file:
            container.verify()
            file.write(container.data)
        self._path = os.path.realpath(path)

    def close(self) -> None:
        """Let go of the file. Calls that are running finish first; later ones raise."""
        self._open = None
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        container = self._parts()[0]
        if self._path is None:
            return _from_bytes, (bytes(container.data),)
        return _from_path, (self._path, self._fingerprint)

    def __repr__(self) -> str:
        where = f" at {self._path!r}" if self._path else ""
        return f"<Model: {self.smoothing} {self.unit} {self.order}-gram{where}>"


def load(path: FilePath) -> Model:
    """Map a model file. This is instant at any size, and processes share the pages."""
    return Model(Container.map(path), path if os.path.isfile(path) else None)


def _from_bytes(data: bytes) -> Model:
    return Model(Container.copy_of(data, "the pickled model"), None)


def _from_path(path: str, fingerprint: str) -> Model:
    model = load(path)
    if model.fingerprint != fingerprint:
        raise ModelFileError(f"{path} now holds another model than the one that was pickled")
    return model
