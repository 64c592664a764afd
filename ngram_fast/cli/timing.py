"""Timing a user's own model on their own text."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, cast

from _ngram_core.query.id_space import tokens_of
from _ngram_core.runtime.errors import InputError
from _ngram_core.text.sources import FilePath, Reader
from ngram_fast.loading import load
from ngram_fast.model import Model

MOST_TEXT_BYTES = 1 << 23
CONTEXTS = 200


def time_model(
    path: FilePath, source: list[Any], reader: Reader, seconds: float
) -> dict[str, float]:
    """Return each call's best nanoseconds in about `seconds`. `source` lists files."""

    def best(work: Callable[[], int]) -> float:
        times, deadline = list[float](), time.perf_counter() + seconds
        while not times or time.perf_counter() < deadline:
            started = time.perf_counter_ns()
            calls = work()
            times.append((time.perf_counter_ns() - started) / calls)
        return round(min(times), 1)

    model, sentences = load(path), list(_sentences(source, reader))
    if not sentences:
        raise InputError("the text is empty: it has no line with a word in it")
    split = [[*tokens_of(model, sentence, literally=True), "</s>"] for sentence in sentences]
    tokens, seeds = sum(map(len, split)), count()
    contexts = [words[: len(words) // 2] for words in split[:CONTEXTS]]

    def each_token(work: Callable[[], object]) -> float:
        return best(lambda: (work(), tokens)[1])

    def sample() -> int:
        return sum(len(words) + 1 for words in model.sample_tokens(CONTEXTS, seed=next(seeds)))

    times = {
        "load": best(lambda: len([load(path)])),
        "score_per_token": each_token(lambda: deque(map(model.score, sentences), 0)),
        "score_batch_per_token": each_token(lambda: model.score_batch(sentences, 1)),
        "score_batch_on_every_core_per_token": each_token(lambda: model.score_batch(sentences)),
        "step": each_token(lambda: _step_through(model, split)),
        "predict": best(lambda: len(list(map(model.predict, contexts)))),
    }
    if model._parts().scorer.sums_to_one:
        times["sample_per_token"] = best(sample)
    return times


def _sentences(source: list[Any], reader: Reader) -> Iterator[str]:
    size = 0
    for block in cast(Iterator[bytes], reader.blocks(source)):
        yield from (line.decode() for line in block.split(b"\n") if line.strip())
        if (size := size + len(block)) > MOST_TEXT_BYTES:
            return


def _step_through(model: Model, sentences: list[list[str]]) -> None:
    for words in sentences:
        state = model.start()
        for word in words:
            _, state = model.step(state, word)
