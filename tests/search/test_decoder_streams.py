"""Streams, and the timings and confidences of words."""

from itertools import pairwise

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder
from tests.corpora import train
from tests.recognisers import BLURRED, LABELS, LETTERS, TEXT, frames_for, noisy


@pytest.fixture(scope="module")
def model():
    return train(TEXT, 3, "witten-bell")


def in_full(words):
    return [(*word, word.labels, pytest.approx(word.confidence)) for word in words]


def test_chunks_give_the_result_of_the_whole(model):
    decoder, frames = CTCDecoder(LABELS, model), frames_for(BLURRED)
    stream = decoder.stream(3)
    assert stream.feed(frames[:7]).text() == "the"
    with pytest.raises(ng.InputError, match="NaN"):
        stream.feed(np.vstack([frames[7:9], frames[:1] * np.nan]))
    with pytest.raises(ng.InputError, match="10 columns, the first 11"):
        stream.feed(frames[7:, :-1])
    stream.feed(frames[7:8]).feed([]).feed(frames[8:])
    assert stream.hypotheses() == decoder.decode_nbest(frames, 3)


def test_a_word_ends_where_its_last_label_does(model):
    frames = frames_for("the|cat|").repeat([2, 1, 1, 1, 3, 5, 2, 1, 1, 1, 1, 1, 4, 2, 1, 1], axis=0)
    for stop in None, 25:
        first, second = CTCDecoder(LABELS, model).decode_nbest(frames[:stop])[0].words
        assert (first, second) == (("the", 0, 8), ("cat", 16, 24))
        assert [LABELS[column] for column in second.labels] == [*"cat"]


@pytest.mark.parametrize("seed", range(5))
def test_timings_are_in_order_and_within_the_frames(model, seed):
    frames = noisy(" ".join(TEXT), LETTERS, seed)
    for found in CTCDecoder(LETTERS, model).decode_nbest(frames, 5):
        bounds = [0, *(frame for word in found.words for frame in word[1:]), len(frames)]
        assert bounds == sorted(bounds)
        for word in found.words:
            assert word.end - word.start >= len(word.labels)
            assert "".join(LETTERS[column] for column in word.labels) == word.text


@pytest.mark.parametrize("with_model", [False, True])
def test_a_blurred_word_has_less_confidence(model, with_model):
    decoder = CTCDecoder(LABELS, model if with_model else None)
    first, blurred, last = decoder.decode_nbest(frames_for(BLURRED))[0].words
    assert 0 < blurred.confidence < min(first.confidence, last.confidence) < 1
    assert first.confidence > 0.95


@pytest.mark.parametrize("labels", [LETTERS, ["<blk>", "▁the", "▁c", "▁s", "at", "▁a", "▁", "e"]])
@pytest.mark.parametrize("nbest", [1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_committed_words_are_those_of_the_whole(model, labels, nbest, seed):
    steps = "the cat sat " if labels is LETTERS else ["▁the", "▁c", "at", "▁s", "at"]
    decoder, frames = CTCDecoder(labels, model), noisy(steps * 250, labels, seed, 2.3)
    whole = decoder.decode_nbest(frames, nbest)[0]
    stream, words = decoder.stream(nbest), []
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(frames), 60))
    for start, stop in pairwise([0, *cuts, len(frames)]):
        words += stream.feed(frames[start:stop]).commit()
    assert len(words) > len(whole.words) - (15 if nbest == 1 else 700)
    assert " ".join([*(word.text for word in words), stream.text(finished=True)]) == whole.text
    assert in_full(words + stream.commit(finished=True)) == in_full(whole.words)
    assert stream.feed(frames[:40]).hypotheses() == decoder.decode_nbest(frames[:40], nbest)


def test_a_tie_does_not_hold_up_the_words_after_it():
    stream = CTCDecoder(LETTERS).stream(nbest=2)
    stream.feed(frames_for([{"a": 0.5, "b": 0.5}, *" so on" * 600], LETTERS))
    assert len(stream.commit()) > 1000


@pytest.mark.parametrize("text", ["我们在公园散步", "ฉันกินข้าว", "ACGT"])
def test_text_without_spaces_is_committed_in_parts(text):
    labels = ["<blank>", *set(text)]
    stream, words = CTCDecoder(labels).stream(), []
    for _ in range(5):
        words += stream.feed(frames_for(text, labels)).commit()
    words += stream.commit(finished=True)
    assert "".join(word.text for word in words) == text * 5
    assert [word.continues for word in words] == [False] + [True] * 5
    assert all(word.text[0].isalpha() for word in words)


@pytest.mark.parametrize("seed", range(12))
def test_timings_stay_in_order_in_sheer_noise(model, seed):
    labels = ["<b>", "▁", "▁the", "▁a", "▁c", "at", "s", "▁he", *"ethaon"]
    frames = np.random.default_rng(seed).normal(size=(300, len(labels))) * 2
    frames[:, 0] += 3
    words = CTCDecoder(labels, model).decode_nbest(frames, 1)[0].words
    assert all(word.start < word.end <= later.start for word, later in pairwise(words))
    assert words[0]._replace(start=9).confidence == words[0].confidence
