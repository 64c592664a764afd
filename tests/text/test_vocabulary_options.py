"""Word lists and limits, normalisation, and integer tokens."""

import gzip
import io
import math
from collections import Counter

import numpy as np
import pytest

import ngram_fast as ng
from tests.agreement import assert_sums_to_one
from tests.corpora import train
from tests.interfaces import both, call
from tests.reference import SMOOTHINGS


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_limits_equal_writing_unk_in_the_text(smoothing, corpus, held_out):
    counts = Counter(" ".join(corpus).split())
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    for options, known in (
        ({"min_count": 9}, {word for word in counts if counts[word] >= 9}),
        ({"max_vocabulary": 100}, set(ranked[:100])),
        ({"vocabulary": iter(ranked[::2])}, set(ranked[::2])),
    ):
        text = [[word if word in known else "<unk>" for word in line.split()] for line in corpus]
        found, expected = train(corpus, 3, smoothing, **options), train(text, 3, smoothing)
        assert list(found.vocabulary) == list(expected.vocabulary)
        assert found.score_batch(held_out).tolist() == expected.score_batch(held_out).tolist()


@pytest.mark.parametrize("smoothing", sorted(SMOOTHINGS.keys() - {"mle", "stupid-backoff"}))
def test_listed_words_that_never_occur_get_probability(smoothing, storage, corpus, tmp_path):
    (tmp_path / "words").write_bytes("\ufeffw1\r\nw2 \r\n\r\n<s>\r\nnever\r\nw1".encode())
    model = train(corpus, 3, smoothing, storage, vocabulary=tmp_path / "words")
    assert model.vocabulary[3:] == ["w1", "w2", "never"]
    assert -math.inf < model.logprob("never", "w1") < model.logprob("<unk>", "w1")
    assert_sums_to_one(model, ["w1 never w2 w2 w3"])


SAVED_LISTS = {
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "joined boms": lambda text: text.replace("\n", "\n\ufeff").encode(),
    "cr": lambda text: text.replace("\n", "\r").strip().encode(),
    "padded": lambda text: text.replace("\n", "\t\n \n ").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@both
@pytest.mark.parametrize("form", SAVED_LISTS)
def test_word_lists_as_people_save_them(via, form, tmp_path):
    (tmp_path / "words").write_bytes(SAVED_LISTS[form]("café\nnew␠york\ncafé\n"))
    model = via.train("café au lait".encode(), vocabulary=tmp_path / "words")
    assert model.vocabulary[3:] == ["café", "new york"]


@pytest.mark.parametrize("form", SAVED_LISTS)
def test_class_files_as_people_save_them(form, tmp_path):
    (path := tmp_path / "classes").write_bytes(SAVED_LISTS[form]("café\tN\nlait N\n"))
    expected = ng.train_classes(["café au lait"], classes={"café": "N", "lait": "N"}).fingerprint
    assert ng.train_classes(["café au lait"], classes=path).fingerprint == expected
    call("train", stdin="café au lait".encode(), classes=path, output=tmp_path / "model")
    assert ng.load(tmp_path / "model").fingerprint == expected


@pytest.mark.parametrize(
    "kind", [io.StringIO("a\nb\n"), io.BytesIO(b"a\nb\n")], ids=["str", "bytes"]
)
def test_a_word_list_may_be_an_open_file(kind):
    assert train(["a c"], vocabulary=kind).vocabulary[3:] == ["a", "b"]


@both
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\n\nb B IY\n", "words, line 3: .*one word a line.*'b B IY'; remove"),
        (b"a\ncaf\xe9\n", "words, line 2: .*encoding="),
        (b"\n", "words: .*empty"),
    ],
)
def test_bad_word_lists(via, content, message, tmp_path):
    (tmp_path / "words").write_bytes(content)
    with pytest.raises(ng.InputError, match=message):
        via.train(b"a b", vocabulary=tmp_path / "words")


def test_an_empty_list_of_words():
    with pytest.raises(ng.InputError, match="empty"):
        train(["a b"], vocabulary=[])


@both
@pytest.mark.parametrize("text", ["a,b", '"a"\n"b"', '[\n "a",\n "b"\n]', "<s>\nA\nB"])
def test_a_word_list_that_matches_nothing_warns(via, text, tmp_path):
    (tmp_path / "words").write_text(text)
    with pytest.warns(UserWarning, match="none of the listed words"):
        assert via.train(b"a b", vocabulary=tmp_path / "words").count("<unk>") == 2


def test_a_class_file_that_matches_nothing_warns(tmp_path):
    (tmp_path / "classes").write_text('"a"\t"X"\n"b"\t"X"\n')
    with pytest.warns(UserWarning, match="such as '\"a\"'"):
        ng.train_classes(["a b"], classes=tmp_path / "classes")


@pytest.mark.parametrize(
    ("steps", "text", "tokens"),
    [
        ("nfc", "cafe\u0301 ﬁn", "café ﬁn"),
        ("nfkc", "cafe\u0301 ﬁn", "café fin"),
        ("spaces", "a\xa0b\u2003c\x85d\u200be", "a b c d e"),
        ("lower", "The ÉTÉ", "the été"),
        ("upper", "<s> the <unk> été </s>", "THE <unk> ÉTÉ"),
        ("digits", "in 1984 ٣", "in 0000 0"),
        ("punctuation", '"Don\'t," co-op: $3.50_x.', '" Don\'t , " co-op : $ 3.50 _ x .'),
        ("punctuation", "<s> हिन्दी। <unk> <b> </s>", "हिन्दी । <unk> < b >"),
        ("digits,punctuation,lower", "Route 66!", "route 00 !"),
    ],
)
def test_normalisation_applies_everywhere(steps, text, tokens, tmp_path):
    train([text, "語"], 2, normalize=steps, output=tmp_path / "model")
    model, plain = ng.load(tmp_path / "model"), train([tokens, "語"], 2)
    assert list(model.vocabulary) == list(plain.vocabulary)
    assert (
        train(io.StringIO(f"\ufeff{text}\n語"), 2, normalize=steps).fingerprint == model.fingerprint
    )
    expected = pytest.approx(plain.score(tokens))
    assert model.score(text) == model.score(text.split(" ")) == expected
    assert model.score_batch([text])[0] == model.evaluate(io.StringIO(text)).logprob == expected

    words = [word for word in text.split(" ") if word not in ("<s>", "</s>")]
    state, total = model.start(), 0
    for word in [*words, "</s>"]:
        logprob, state = model.step(state, word)
        total += logprob
    assert total == expected
    assert model.predict(words) == plain.predict(tokens)
    assert model.sample(2, words, seed=0) == plain.sample(2, tokens, seed=0)


def test_normalised_counts_prefixes_and_lists():
    model = train(["The Cat", "the cow"], 2, normalize="lower", vocabulary=["THE", "Cat"])
    assert model.count("THE CAT") == 1
    assert [word for word, _ in model.predict("The", prefix="C")] == ["cat"]
    characters = train(["Ab C"], 3, unit="char", normalize="lower,spaces")
    assert (
        characters.score("AB\xa0c") == characters.score(list("aB\xa0C")) == characters.score("ab c")
    )


def test_a_text_model_takes_its_own_ids(storage, corpus):
    model = train(corpus, storage=storage)
    words = corpus[0].split()
    ids = np.array([model.vocabulary.index(word) for word in words])
    assert model.score(ids) == model.score(ids.tolist()) == model.score(words)
    assert model.score([1, *ids[:1], *words[1:], 2]) == model.score(words)
    assert model.score_batch(np.array([ids, ids], np.uint16)).tolist() == [model.score(words)] * 2
    assert model.count(ids[:2]) == model.count(words[:2])
    assert model.sample(2, ids[:1], seed=0) == model.sample(2, words[:1], seed=0)
    for bad in -1, len(model.vocabulary):
        with pytest.raises(ng.OptionError, match="no word has id"):
            model.score([3, bad])


def test_training_on_a_tokenisers_integers(storage, corpus, held_out, tmp_path):
    def integers(lines):
        return [np.array([int(word[1:]) * 10**10 for word in line.split()]) for line in lines]

    train([*integers(corpus), [0, 1, 2] * 50], 3, storage=storage, output=tmp_path / "model")
    model, words = ng.load(tmp_path / "model"), train([*corpus, "w0 x y " * 50], 3)
    assert model.score_batch(integers(held_out)).tolist() == words.score_batch(held_out).tolist()
    assert model.count([0, 1, 2]) == 50
    assert model.logprob(2, [0, 1]) == words.logprob("y", "w0 x")
    assert model.distribution([0, 1], size=10).argmax() == 2
    with pytest.raises(ng.InputError, match="padding"):
        model.score([0, -100])
    with pytest.raises(ng.InputError, match="integers"):
        model.extend(["some text"])
