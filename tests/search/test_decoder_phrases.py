"""Hotwords and lexicons, against plain string matching on every text of an unpruned search."""

import re

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder
from tests.corpora import train
from tests.recognisers import AZ, BLURRED, LABELS, LETTERS, TEXT, UNPRUNED, frames_for, noisy

CODES = ["<blank>", " ", *AZ.upper(), *"0123456789-"]


def random_phrases(random, letters, count):
    texts = ("".join(random.choice(list(letters), random.integers(1, 5))) for _ in range(count))
    return sorted({" ".join(text.split()) for text in texts} - {""})


@pytest.mark.parametrize("letters", ["ab ", "a, ", "我们在", "ab"])
@pytest.mark.parametrize("seed", range(8))
def test_a_text_gains_the_weight_of_each_whole_phrase_in_it(letters, seed):
    random = np.random.default_rng(seed)
    weights = {phrase: random.uniform(-6, 9) for phrase in random_phrases(random, letters, 6)}
    decoder = CTCDecoder(["<blank>", *letters], hotwords=weights, **UNPRUNED)
    found = decoder.decode_nbest(random.dirichlet([1] * (len(letters) + 1), 7), 10_000)

    def occurrences(phrase, text):
        before, after = (" " in letters and phrase[end] != "," for end in (0, -1))
        return len(re.findall("(?<![ab])" * before + f"(?={phrase}{'(?![ab])' * after})", text))

    assert len(found) > 30
    for each in found:
        bonus = sum(weight * occurrences(phrase, each.text) for phrase, weight in weights.items())
        assert each.score - each.acoustic == pytest.approx(bonus, abs=1e-4), each.text


@pytest.mark.parametrize("unit", ["word", "char"])
def test_hotwords_with_a_model(unit):
    model = train(TEXT, 3, "witten-bell", unit=unit)
    decoder = CTCDecoder(LABELS, model, hotwords=["Eat"], hotword_bonus=10)
    frames = frames_for(BLURRED)
    assert decoder.decode(frames) == "the eat sat"
    for hotwords, text in [
        ([], "the cat sat"),
        (["the eat"], "the eat sat"),
        (["a eat", "eat the", "ea", "eats"], "the cat sat"),
        ({"cat sat": -np.inf}, "the eat sat"),
        ({"eat": 0}, "the cat sat"),
    ]:
        assert decoder.with_hotwords(hotwords).decode(frames) == text
    decoder.hotword_bonus = 0
    assert decoder.decode(frames) == "the cat sat"


def test_a_heavy_phrase_that_fails_pushes_nothing_out():
    frames = frames_for([*"new ", {"y": 0.01, "f": 0.99}, *"ork is big"], LETTERS)
    decoder = CTCDecoder(LETTERS, hotwords={"new york city": 150})
    assert decoder.decode(frames) == "new fork is big"


def test_a_name_is_not_charged_for_its_spelling():
    words = [a + b + c for a in "bcdklm" for b in "aeiou" for c in "nt"]
    model = train([*TEXT, *words, "ask ken"], 2, "witten-bell")
    frames = frames_for([*"ask ", {"x": 0.5, " ": 0.5}, {"q": 0.5, " ": 0.5}, *"ken"], LETTERS)
    decoder = CTCDecoder(LETTERS, model)
    assert decoder.decode(frames) == "ask ken"
    assert decoder.with_hotwords(["xqken"]).decode(frames) == "ask xqken"


def test_only_a_whole_hotword_overrules_the_recogniser_on_a_foreign_symbol():
    model = train(TEXT, 2, "witten-bell")
    decoder = CTCDecoder(CODES, model, hotwords=["A2B", "SAT"])
    for steps, text in [
        (["A", {"2": 0.3, "T": 0.7}, "B"], "A2B"),
        (["A", {"2": 0.3, "T": 0.7}, "E"], "ATE"),
        (["A", {"2": 0.3, "T": 0.7}], "AT"),
        ([{"5": 0.7, "S": 0.3}, *"AT"], "SAT"),
        ([{"5": 0.7, "S": 0.3}, *"AC"], "5AC"),
    ]:
        assert decoder.decode(frames_for(steps, CODES)) == text


def test_hotwords_in_pieces_bytes_and_other_cases():
    labels = ["<blk>", "▁New", "▁Y", "▁F", "ork", "'", "s", *(f"<0x{n:02X}>" for n in range(256))]
    decoder = CTCDecoder(labels, hotwords=["new york", "𠮷"])
    start = ["▁New", {"▁Y": 0.3, "▁F": 0.7}, "ork"]
    assert decoder.decode(frames_for([*start, "<0x2C>"], labels)) == "New York,"
    assert decoder.decode(frames_for([*start, "'", "s"], labels)) == "New Fork's"
    steps = ["ork", "<0xF0>", "<0xA0>", "<0xAE>", {"<0xB7>": 0.3, "<0xB6>": 0.7}, "s"]
    assert decoder.decode(frames_for(steps, labels)) == "ork𠮷s"


def test_bad_phrases():
    with pytest.warns(UserWarning, match="cannot spell the hotword 'R2D2', nor 1 more"):
        CTCDecoder(LABELS, hotwords=["R2D2", "cat", "dog"])
    for options, message in [
        ({"hotwords": "cat"}, "must be a list"),
        ({"hotwords": [("cat", 2)]}, "map each text"),
        ({"hotwords": {"cat": "much"}}, "weight of 'cat'"),
        ({"hotwords": {"cat": np.nan}}, "weight of 'cat'"),
        ({"hotwords": ["a" * 1001]}, "1,000 characters"),
        ({"lexicon": "words.txt"}, "must be a list"),
        ({"lexicon": []}, "no entry"),
        ({"lexicon": ["123"]}, "no entry"),
    ]:
        with pytest.raises(ng.OptionError, match=message):
            CTCDecoder(LABELS, **options)


@pytest.mark.parametrize("letters", ["ab ", "我们在", "ab"])
@pytest.mark.parametrize("seed", range(8))
def test_a_lexicon_keeps_exactly_the_texts_of_its_entries(letters, seed):
    random = np.random.default_rng(seed)
    entries, labels = random_phrases(random, letters, 4), ["<blank>", *letters]
    frames = random.dirichlet([1] * len(labels), 6)
    entry = f"({'|'.join(entries)})"
    allowed = {"ab ": f"({entry}( {entry})*)?", "我们在": f"{entry}*", "ab": f"{entry}?"}[letters]
    free, held = (
        {h.text: h.score for h in CTCDecoder(labels, **UNPRUNED, **x).decode_nbest(frames, 9999)}
        for x in ({}, {"lexicon": entries})
    )
    expected = {text: score for text, score in free.items() if re.fullmatch(allowed, text)}
    assert held == pytest.approx(expected)


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize(
    ("seen", "text"),
    [
        ("RVY-204", "RVY-204"),
        ("RVY-2O4", "RVY-204"),
        ("PVY-204 ABC-1", "RVY-204 ABC-1"),
        ("RVY -204", "RVY-204"),
        ("ABC-1 RVY", "ABC-1"),
        ("RV", ""),
        ("RVQ ABC-1 WWWW RVY-2045", "ABC-1 RVY-2045"),
    ],
)
def test_product_codes(with_model, seen, text):
    model = train(TEXT, 2, "witten-bell") if with_model else None
    decoder = CTCDecoder(CODES, model, lexicon=["RVY-204", "RVY-2045", "abc-1", "RVX-999"])
    assert decoder.decode(frames_for(seen, CODES)) == text


@pytest.mark.parametrize("beam", [1, 3, 100])
@pytest.mark.parametrize("seed", range(5))
def test_no_entry_is_ever_cut_off(beam, seed):
    entries = ["cat", "cattle", "the", "theatre", "rat"]
    decoder = CTCDecoder(LETTERS, train(TEXT, 2), beam=beam, lexicon=entries)
    stream, words = decoder.stream(3), []
    for frame in noisy("the catt theat dog rat the ra" * 2, LETTERS, seed):
        words += [word.text for word in stream.feed([frame]).commit()]
        for text in stream.text(), *(found.text for found in stream.hypotheses()):
            assert set(text.split()) <= set(entries)
    assert words
    assert set(words) <= set(entries)


def test_impossible_frames_with_a_lexicon():
    exact = np.exp(frames_for("ZZ ABC-1 AB", CODES)).round()
    assert CTCDecoder(CODES, lexicon=["ABC-1"]).decode(exact) == "ABC-1"


def test_a_long_list_favours_only_what_the_model_finds_unlikely():
    model = train([*TEXT * 99, "the eat"], 2, "witten-bell")
    others = [f"{a}{b} {c}" for a in AZ for b in AZ for c in "xyz"]

    def gain(hotwords, text):
        frames = frames_for(text, LETTERS)
        plain, favoured = (
            CTCDecoder(LETTERS, model, hotwords=x).decode_nbest(frames, 1)[0]
            for x in ([], hotwords)
        )
        return pytest.approx(favoured.score - plain.score, abs=1e-4)

    assert gain(["the cat", *others[:99]], "the cat") == 5
    assert gain(["the cat", *others], "the cat") == 0
    assert gain({"the cat": 5} | dict.fromkeys(others), "the cat") == 5
    assert gain(["sat eat eat eat", *others], "sat eat eat eat") == 5


def test_turkish_rules_follow_the_labels_and_not_one_name():
    blurred = [{"e": 0.6, "i": 0.4}, *"van"]
    decoder = CTCDecoder(LETTERS, hotwords=["Ivan", "İzmir"])
    assert decoder.decode(frames_for(blurred, LETTERS)) == "ivan"
    turkish = [*LETTERS, *"çğıöşü"]
    frames = frames_for([{"i": 0.6, "ı": 0.4}, *"şık"], turkish)
    assert CTCDecoder(turkish, hotwords=["Işık"]).decode(frames) == "ışık"


def test_a_lexicon_writes_its_own_case():
    labels = [*CODES, *AZ]
    decoder = CTCDecoder(labels, lexicon=["the", "RVY-204", "New York"])
    (best,) = decoder.decode_nbest(frames_for("THE Rvy-204 new york", labels), 1)
    assert best.text == " ".join(word.text for word in best.words) == "the RVY-204 New York"
    frames = frames_for([{"m": 0.1, "M": 0.9}, {"a": 0.1, "A": 0.9}, "y"], labels)
    assert CTCDecoder(labels, lexicon=["may", "May"]).decode(frames) == "May"
