"""The CTC decoder."""

import copy
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from _ngram_core.base.arrays import F32
from _ngram_core.base.errors import InputError
from _ngram_core.decode.search import Search
from ngram_fast import options
from ngram_fast.casing import case_of
from ngram_fast.decode.error_rates import cer, wer
from ngram_fast.decode.frames import as_logits, as_probabilities
from ngram_fast.decode.guiding import favouring, is_subword_model, make_guide
from ngram_fast.decode.labels import read_labels
from ngram_fast.decode.results import Hypothesis, words_of
from ngram_fast.decode.tuning import Weights, best_weights
from ngram_fast.job import Job, slices, thread_count
from ngram_fast.model import Model

# Between these, Ctrl-C can get through.
FRAMES_AT_ONCE = 2000


class CTCDecoder:
    """Prefix beam search with an open vocabulary. Threads may share it.

    A text scores its acoustic log-probability, plus `alpha` times the model's, plus `beta` for each
    word, less `unknown_penalty` for each unknown word, plus `hotword_bonus` for each hotword.
    Hypotheses that are `threshold` below the best, and labels that are `label_threshold` below the
    frame's best, are dropped. The input's logs are divided by `temperature`, and each blank costs
    `blank_penalty`. All scores are natural logs, and all these may be changed at any time.
    """

    def __init__(
        self,
        labels: Sequence[str] | Mapping[str, int],
        model: Model,
        blank: int = 0,
        delimiter: str | None = None,
        beam: int = 100,
        *,
        alpha: float = 0.5,
        beta: float = 1.0,
        temperature: float = 1.0,
        blank_penalty: float = 0.0,
        unknown_penalty: float = 0.0,
        hotwords: Iterable[str] = (),
        hotword_bonus: float = 5.0,
        threshold: float = 10.0,
        label_threshold: float = 8.0,
    ) -> None:
        self.model, self.beam = model, beam
        self.alpha, self.beta, self.unknown_penalty = alpha, beta, unknown_penalty
        self.temperature, self.blank_penalty = temperature, blank_penalty
        self.hotword_bonus = hotword_bonus
        self.threshold, self.label_threshold = threshold, label_threshold
        self._labels = read_labels(labels, blank, delimiter)
        self._blank = blank
        self._match = case_of(model)
        self._subwords = is_subword_model(self._labels, model)
        self._plain_guide = make_guide(self._labels, model, self._subwords)
        self._favour(hotwords)
        self.stream()

    def _favour(self, hotwords: Iterable[str]) -> None:
        self._guide = favouring(
            hotwords, self._plain_guide, self._labels, self.model, self._subwords
        )

    def with_hotwords(self, hotwords: Iterable[str]) -> "CTCDecoder":
        """Return a decoder with these hotwords instead, far sooner than a new one is made."""
        decoder = copy.copy(self)
        decoder._favour(hotwords)
        return decoder

    def _stream(self, tuned: Weights, nbest: int) -> "Stream":
        temperature = options.number("temperature", tuned.temperature, 0.1, 10)
        options.number("blank_penalty", tuned.blank_penalty, -20, 20)
        weights = {
            "alpha": options.number("alpha", tuned.alpha, 0, 10),
            "beta": options.number("beta", tuned.beta, -50, 50),
            "unknown": options.number("unknown_penalty", self.unknown_penalty, -50, 100),
            "hotword": options.number("hotword_bonus", self.hotword_bonus, -50, 100),
        }
        # A higher temperature brings all scores closer, so the thresholds follow.
        search = Search(
            self._guide,
            weights,
            options.integer("beam", self.beam, 1, 1_000_000),
            options.number("threshold", self.threshold, 0, 500) / max(temperature, 1),
            options.number("label_threshold", self.label_threshold, 0, 500) / max(temperature, 1),
            nbest == 1,
        )
        return Stream(self, search, tuned, nbest)

    def stream(self, nbest: int = 1) -> "Stream":
        """Start an utterance that arrives in chunks."""
        tuned = Weights(self.alpha, self.beta, self.temperature, self.blank_penalty)
        return self._stream(tuned, options.integer("nbest", nbest, 1))

    def decode(self, frames: Any) -> str:
        """Return the best text for a row of scores for each frame."""
        return self.stream().feed(frames).text(finished=True)

    def decode_nbest(self, frames: Any, n: int = 10) -> list[Hypothesis]:
        """Return up to `n` different texts, the best first, with scores and word timings."""
        return self.stream(n).feed(frames).hypotheses()

    def decode_batch(self, batch: Iterable[Any], threads: int | None = None) -> list[str]:
        return list(Job(thread_count(threads)).stream(self.decode, batch))

    def tune(
        self, batch: Iterable[Any], transcripts: Iterable[str], threads: int | None = None
    ) -> float:
        """Set `alpha`, `beta`, `temperature` and `blank_penalty`; return the word error rate."""
        items = [as_logits(frames, len(self._labels)) for frames in batch]
        references = [str(text) for text in options.items("transcripts", transcripts)]
        if len(items) != len(references):
            raise InputError(f"there are {len(references)} transcripts for {len(items)} inputs")
        alphabet, letters = set(" ".join(x.text or "" for x in self._labels)), "".join(references)
        if 2 * sum(letter not in alphabet for letter in letters) > len(letters):
            raise InputError("the labels cannot spell the transcripts; are they in another case?")

        def texts(weights: Weights) -> list[str]:
            return [self._stream(weights, 1)._take(item).text(finished=True) for item in items]

        def errors(weights: Weights) -> float:
            found = texts(weights)
            return wer(references, found) + cer(references, found)

        best = best_weights(errors, Job(thread_count(threads)))
        self.alpha, self.beta, self.temperature, self.blank_penalty = best
        return wer(references, texts(best))


class Stream:
    """One utterance. Feeding it in chunks gives the same result as feeding it whole."""

    def __init__(self, decoder: CTCDecoder, search: Search, tuned: Weights, nbest: int) -> None:
        self._decoder, self._search, self._nbest = decoder, search, nbest
        self._acoustics = tuned.temperature, decoder._blank, tuned.blank_penalty
        self._lock = threading.Lock()

    def feed(self, frames: Any) -> "Stream":
        return self._take(as_logits(frames, len(self._decoder._labels)))

    def _take(self, logits: F32) -> "Stream":
        with self._lock:
            for span in slices(len(logits), FRAMES_AT_ONCE):
                self._search.feed(as_probabilities(logits[span], *self._acoustics))
        return self

    def text(self, finished: bool = False) -> str:
        """Return the best text so far; or with `finished`, the best if the utterance ends here."""
        with self._lock:
            path = self._search.path(self._search.ranking(finished)[0][2])
        return " ".join(word.text for word in words_of(path, self._decoder._labels))

    def hypotheses(self) -> list[Hypothesis]:
        """Return the best texts if the utterance ends here."""
        decoder, found = self._decoder, dict[str, Hypothesis]()
        with self._lock:
            for score, acoustic, node in self._search.ranking(True):
                path = self._search.path(node)
                words = words_of(path, decoder._labels)
                text = " ".join(word.text for word in words)
                if text not in found:
                    pieces = [decoder._match(decoder._labels[label].name) for label, _ in path]
                    log10 = decoder.model.score(
                        pieces if decoder._subwords else decoder._match(text)
                    )
                    found[text] = Hypothesis(text, score, acoustic, log10 * math.log(10), words)
                if len(found) == self._nbest:
                    break
        return list(found.values())
