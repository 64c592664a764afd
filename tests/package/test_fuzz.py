"""Mangled input for each parser that we wrote: it gives ng.Error or a model that works.

`make fuzz` runs many more cases under the sanitizers. Hypothesis draws each case's seed, and a
target returns whether its input was accepted. Faults that were found have tests at the end.
"""

import json
import math
import os
import random
import re
import tracemalloc
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest, xxh3_128_digest

import ngram_fast as ng
from _ngram_core.formats.parser import LineParser
from _ngram_core.store.container import MAGIC, PREAMBLE
from _ngram_core.text.collector import WordCollector
from tests.corpora import train
from tests.kenlm_binaries import TEXT as BINARY_TEXT
from tests.kenlm_binaries import TYPES, WITHOUT_WORDS, tiny
from tests.reference import words_of
from tests.specimens import KINDS, QUERIES, READINGS, REWORKINGS, SEED, TEXT, put, specimen

CASES = 5 * int(os.environ.get("NGRAM_FAST_EXAMPLES", 60))
STORAGES = "both", "trie", "index"
pytestmark = [pytest.mark.usefixtures("watchdog"), pytest.mark.filterwarnings("ignore")]

NUMBERS = b"0 -0 1 -1 -99 .5 1e 1e- -1e-46 -1e39 9e7 -9e7 1e999 -inf inf nan 0x1 1,5 + - .".split()
NUMBERS += [b"%d" % n for n in (128, 129, 2**24 + 1, 2**32, 2**53 - 1, 2**53, 2**64, 10**400)]
PIECES = [
    *NUMBERS,
    *b"<s> </s> <unk> <UNK> <S> w1 w2".split(),
    *b"\\ \\end\\ \\data\\ \\2-grams: \\128-grams: \\0-grams:".split(),
    *(bytes([byte]) for byte in b"\0 \t\n\r\v\f\x1f\x80\xc3\xf0\xff="),
    *map(str.encode, "\ufeff\u2420\u241b\u00e9\u0130\u0301\u2028\u00a0\U0001f600"),
    *(b"x" * size for size in (7, 8, 15, 16, 17, 63, 64, 65, 300)),
    *(b" w1" * size for size in (31, 32, 127, 128, 129, 300)),
    b"\nngram 4=0\n",
]


def mangle(data, rng):
    """Edit bytes, fields and lines; the larger units more often leave a file that loads."""
    for _ in range(rng.choice([1, 1, 1, 1, 2, 3, 8])):
        unit = rng.choice([rb"(?s).", rb"\s+|\S+", rb"\s+|\S+", rb".*\n|.+", rb".*\n|.+"])
        parts = re.findall(unit, data) or [b""]
        at, other = rng.randrange(len(parts)), rng.choice(parts)
        edits = [], [other], [other, parts[at]], [rng.choice(PIECES)], [rng.randbytes(1)]
        if re.fullmatch(rb"[-.\d]+", parts[at]):
            edits += ([rng.choice(NUMBERS)],) * 5
        parts[at : at + rng.choice([1] * 15 + [9, len(parts)])] = rng.choice(edits)
        data = b"".join(parts)
    return data


def exercise(model, rng, folder):
    for name in *QUERIES, *rng.sample(sorted(REWORKINGS), 2):
        if name != "kenlm" or model.path:
            with suppress(ng.Error):
                READINGS[name](model, folder)


@cache
def exported(method, order, folder):
    getattr(train(TEXT[-4:], order, "witten-bell"), method)(path := folder / f"{method}{order}")
    return path.read_bytes()


def arpa(rng, folder):
    path = put(folder / "input", mangle(exported("to_arpa", rng.randint(1, 4), folder), rng))
    try:
        model = ng.load(path, storage=rng.choice(STORAGES), threads=1)
    except ng.Error:
        return False
    model.verify()
    assert not np.isnan(model.score_batch(TEXT)).any()
    exercise(model, rng, folder)
    return True


def counts(rng, folder):
    order = rng.randint(1, 4)
    path = put(folder / "input", mangle(exported("to_counts", order, folder), rng))
    smoothing = rng.choice(["add-one", "mle", "witten-bell", "kneser-ney", "good-turing"])
    try:
        model = train(path, order, smoothing, rng.choice(STORAGES), counts=True, threads=1)
    except ng.Error:
        return False
    assert (10 ** model.distribution()).sum() == pytest.approx(1, abs=1e-3)
    assert not np.isnan(model.score_batch(TEXT)).any()
    exercise(model, rng, folder)
    return True


def kenlm_binary(rng, folder):
    data = bytearray(tiny(rng.choice([*TYPES, *WITHOUT_WORDS])).read_bytes())
    for _ in range(rng.choice([1, 1, 1, 2, 8])):
        # The header's fields decide where everything else is looked for.
        at = rng.randrange(88, 160) if rng.random() < 0.3 else rng.randrange(len(data))
        size, other = rng.choice([1, 4, 8, 12, 16]), rng.randrange(len(data))
        edit = rng.choice(
            [
                bytes([data[at] ^ 1 << rng.randrange(8)]),
                bytes([(data[at] + rng.choice([1, -1])) % 256]),
                rng.choice([b"\0", b"\xff"]) * size,
                rng.randbytes(size),
                data[other : other + size],
            ]
        )
        data[at : at + len(edit) * (rng.random() < 0.97)] = edit
    path, words = put(folder / "input", data), " ".join(BINARY_TEXT).split()
    try:
        model = ng.load(path, storage=rng.choice(STORAGES), vocabulary=words, threads=1)
    except ng.Error:
        return False
    model.verify()
    assert not np.isnan(model.score_batch(BINARY_TEXT)).any()
    exercise(model, rng, folder)
    return True


def numbers(rng, _):
    """What Python reads as a finite number, the parser reads as nearly the same."""
    field = b"".join(rng.choices([*NUMBERS, b"e", b"12345678901"], k=rng.randint(1, 3)))
    parser = LineParser(WordCollector(), field + b" word\n")
    parser.parse_arpa(1)
    found = parser.results()[1]["first"].tolist()
    with suppress(ValueError):
        if math.isfinite(expected := float(field)):
            assert found == pytest.approx([expected], rel=1e-12, abs=1e-280)
    return bool(found)


def tokeniser(rng, folder):
    data = b"".join(piece + rng.choice([b"", b" "]) for piece in rng.choices(PIECES, k=12))
    text = data.decode(errors="ignore")
    unit = rng.choice(["word", "char"])
    normalize = rng.choice([None, None, "lower,nfkc", "spaces,digits", "upper,punctuation"])
    path = put(folder / "input", data if rng.random() < 0.3 else text.encode())
    try:
        model = train(path, 2, storage=rng.choice(STORAGES), unit=unit, normalize=normalize)
    except ng.Error:
        return False
    assert model.evaluate(path).tokens == model.info()["tokens"]
    assert model.score(text) == pytest.approx(sum(s.logprob for s in model.token_scores(text)))
    if unit == "word" and not normalize and not text.startswith("\ufeff"):
        assert model.score(text) == model.score(words_of(text))
    return True


VALUES = [None, True, False, "", "x", [], {}, [[]], [0], {"x": 0}, 0.5, -0.5, 1e308, math.nan]
VALUES += [math.inf, -1, 0, 1, 2, 3, 4, 8, 16, 32, 64, 129, 2**31, 2**32 - 2, 2**32, 2**63, 2**64]
VALUES += ["backoff", "counting", "ngram", "mixture", "hashed", "marisa", "char"]
VALUES += ["counts", "logprobs", "classes", "counting with totals"]


def header_of(data):
    return json.loads(data[PREAMBLE.unpack_from(data)[2] :])


def with_header(data, header):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    offset = PREAMBLE.unpack_from(data)[2]
    preamble = PREAMBLE.pack(MAGIC, 1, offset, len(text), xxh3_128_digest(text))
    return preamble + data[PREAMBLE.size : offset] + text


def places(node):
    """Yield every (container, key) in some JSON."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def forge(data, rng):
    header = header_of(data)
    kind, offset, size, _ = last = header["sections"][-1]
    if kind == "model" and rng.random() < 0.5:
        inner = forge(data[offset : offset + size], rng)
        last[2:] = len(inner), xxh3_64_intdigest(inner)
        preamble = PREAMBLE.pack(MAGIC, 1, offset + len(inner), 0, b"")
        return with_header(preamble + data[PREAMBLE.size : offset] + inner, header)
    if rng.random() < 0.05:
        return with_header(data, mangle(json.dumps(header).encode(), rng))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        every = list(places(header if rng.random() < 0.3 else header.get("model") or header))
        (node, key), choice = rng.choice(every), rng.random()
        old = node[key]
        alike = [(n, k) for n, k in every if k == key or type(n[k]) is type(old) is dict]
        if choice < 0.1:
            del node[key]
        elif choice < 0.35:
            other, other_key = rng.choice(alike)
            pair = json.loads(json.dumps([other[other_key], old]))
            node[key], other[other_key] = pair
        elif choice < 0.7 and type(old) is int:
            # Changing its twins too gets past the checks that compare them.
            new = rng.choice([old - 1, old + 1, old // 2, old * 2, old + 64, 0])
            for n, k in every if old > 16 and choice < 0.6 else [(node, key)]:
                n[k] = new if n[k] == old else n[k]
        elif choice < 0.7 and type(old) is list:
            node[key] = rng.choice([old[:-1], old[::-1], old + old[-1:], [*old, 0]])
        else:
            node[key] = json.loads(json.dumps(rng.choice(VALUES)))
        if not isinstance(header.get("model"), dict):
            break
    return with_header(data, header)


def header(rng, folder):
    data = forge(specimen(rng.choice(sorted(KINDS)), rng.choice(STORAGES)), rng)
    tracemalloc.start()
    try:
        model = ng.load(put(folder / "input", data), mmap=rng.random() < 0.8)
        exercise(model, rng, folder)
    except ng.Error:
        return False
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 64 << 20
    return True


@pytest.mark.parametrize("target", [arpa, kenlm_binary, counts, numbers, tokeniser, header])
def test_fuzz(target, watchdog, tmp_path):
    accepted = []

    @seed(SEED)
    @settings(max_examples=CASES)
    @given(st.integers(0, 2**64))
    def check(case):
        watchdog()
        accepted.append(target(random.Random(case), tmp_path))

    check()
    # A target whose inputs are all refused tests little.
    assert sum(accepted) > len(accepted) // 50


def test_a_word_without_a_unigram_is_named_whatever_it_holds(tmp_path):
    text = exported("to_arpa", 2, tmp_path).replace(b"\\end", b"-1 w1 \x1f\n\\end")
    with pytest.raises(ng.ModelFileError, match=r"x1f' has no unigram"):
        ng.load(put(tmp_path / "input", text))


def resized(model, size):
    model["ngrams"][0] = model["vocabulary"]["size"] = size


FORGERIES = {
    "no markers": ("index", lambda m: resized(m, 1)),
    "a word less": ("index", lambda m: resized(m, m["ngrams"][0] - 1)),
    "a word less in a trie": ("trie", lambda m: resized(m, m["ngrams"][0] - 1)),
    "a huge vocabulary": ("trie", lambda m: resized(m, 2**31)),
    "longer words": ("trie", lambda m: m["vocabulary"].update(text_bytes=2**20)),
    "a huge order": ("index", lambda m: m["ngrams"].__setitem__(2, 2**32 - 2)),
    "too few in the trie": ("trie", lambda m: m["ngrams"].__setitem__(2, 1)),
    "too many in the trie": ("trie", lambda m: m["ngrams"].__setitem__(2, 999)),
    "other tiers": (
        "index",
        lambda m: m["index"][1].update(tiers=[1] * sum(m["index"][1]["tiers"])),
    ),
    "a column less": ("trie", lambda m: m["trie"]["columns"].pop(0)),
    "a section twice": ("both", lambda m: m["trie"].update(first_keys=m["trie"]["table"])),
    "a file as an option": ("both", lambda m: m["smoothing"].update(options={"tune_on": "text"})),
}


@pytest.mark.parametrize(("storage", "change"), FORGERIES.values(), ids=FORGERIES)
def test_a_header_that_belies_its_file(storage, change, tmp_path):
    forged = header_of(data := specimen("kneser-ney", storage))
    change(forged["model"])
    with pytest.raises(ng.ModelFileError, match="damaged"):
        ng.load(put(tmp_path / "input", with_header(data, forged))).convert("both")


@pytest.mark.parametrize("text", [b"[]", b"{}", b"\xff", b'{"sections":[0]}', b"[" * 9999], ids=len)
@pytest.mark.parametrize("mmap", [True, False])
def test_a_header_that_lists_no_sections(text, mmap, tmp_path):
    path = put(tmp_path / "input", with_header(specimen("add-one", "index"), text))
    with pytest.raises(ng.ModelFileError, match="header makes no sense"):
        ng.load(path, mmap=mmap)
