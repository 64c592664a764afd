"""A reader that knows only docs/format.md gives the library's answers."""

import math
import random
import struct
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

import ngram_fast as ng
from tests import page_reader
from tests.corpora import WORDS, train, zipf_corpus
from tests.page_reader import UnreadableError
from tests.specimens import KINDS, TEXT, put, specimen
from tests.stored_models import RECIPES, each_word_once, text_of

FORMAT_1 = Path(__file__).parents[1] / "data" / "format1"
STORAGES = ["index", "trie", "both"]
SENTENCES = [line.split() for line in TEXT]
CHARACTERS = [list(line.replace(" ", "_")) for line in TEXT]


def verify(file):
    for position in range(len(file.sections)):
        file.checked(position)


def opened(path):
    reader = page_reader.read(path.read_bytes())
    verify(reader.file)
    return ng.load(path), reader


def saved(model, folder):
    model.save(folder / "model.ngf")
    return opened(folder / "model.ngf")


def some(items, count):
    return items[:: len(items) // count + 1]


def ngrams_of(sentence, order):
    tokens = ["<s>", *sentence, "</s>"]
    return [tokens[i : i + n] for n in range(1, order + 1) for i in range(len(tokens) - n + 1)]


def with_unseen(sentences):
    """Add sentences that back off, and that have markers and unknown words inside them."""
    draw = random.Random(0)
    tokens = [token for sentence in sentences for token in sentence]
    odd = [[*s[:2], draw.choice(["<s>", "</s>", "<unk>", "never"]), *s] for s in sentences]
    return [*sentences, *odd, *(draw.choices(tokens, k=6) for _ in sentences), []]


def assert_agreement(model, reader, sentences):
    assert reader.file.fingerprint == model.fingerprint
    words = [word.decode() for word in reader.vocabulary.words]
    assert words == list(model.vocabulary)
    assert reader.ids(some(words, 500)) == tuple(some(range(len(words)), 500))
    for sentence in with_unseen(sentences):
        expected = [score.logprob for score in model.token_scores(sentence)]
        assert reader.logprobs(sentence) == pytest.approx(expected, abs=1e-9), sentence
        for *context, word in ngrams_of([*sentence[:2], "</s>"], 3):
            found = reader.logprob(reader.ids(context), *reader.ids([word]))
            assert found == pytest.approx(model.logprob(word, context), abs=1e-9), (context, word)
        with suppress(ng.UnsupportedError):
            for ngram in ngrams_of(sentence, model.order):
                if page_reader.UNKNOWN not in reader.ids(ngram):
                    assert model.count(ngram) == reader.count(reader.ids(ngram)), ngram


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(kind, storage, tmp_path):
    model, reader = opened(put(tmp_path / "model.ngf", specimen(kind, storage)))
    assert_agreement(model, reader, SENTENCES[-8:])


@pytest.mark.parametrize("storage", ["index", "trie"])
@pytest.mark.parametrize(
    ("order", "smoothing", "options"),
    [
        (1, "add-one", {}),
        (1, "witten-bell", {}),
        (3, "mle", {}),
        (3, "mle", {"cutoffs": [0, 1]}),
        (3, "add-one", {"cutoffs": [0, 0, 99]}),
        (4, "stupid-backoff", {"min_count": 2}),
        (4, "stupid-backoff", {"cutoffs": [0, 1], "alpha": 0.3}),
        (3, "stupid-backoff", {"quantize": 4}),
        (3, "good-turing", {"quantize": 12}),
        (3, "interpolated", {}),
    ],
    ids=str,
)
def test_every_rule(order, smoothing, options, storage, tmp_path):
    model = train(TEXT, order, smoothing, storage, **options)
    assert_agreement(*saved(model, tmp_path), SENTENCES[-6:])


@pytest.mark.parametrize("kind", ["cut-off", "quantised", "pruned", "imported"])
def test_what_the_page_promises_about_the_stored_ngrams(kind):
    index, trie = (page_reader.read(specimen(kind, storage)) for storage in ("index", "trie"))
    seen = {index.ids(ngram) for line in SENTENCES for ngram in ngrams_of(line, index.order)}
    stored = {ids for ids in seen if index.numbers(ids)} | {(page_reader.UNKNOWN,)}
    assert stored - {(page_reader.UNKNOWN,)} == {ids for ids in seen if trie.numbers(ids)}
    assert Counter(map(len, stored)) == dict(enumerate(index.spec["ngrams"], 1))
    for ids in (ids for ids in stored if len(ids) > 1):
        assert {ids[1:], ids[:-1]} <= stored
        assert str(index.numbers(ids[:-1])[1]) != "0.0"


@pytest.mark.parametrize("storage", ["index", "trie"])
def test_words_of_every_length(storage, tmp_path):
    sentences = [WORDS, ["x" * length for length in range(1, 42)], ["é" * 8, "語" * 100]]
    assert_agreement(*saved(train(sentences, 2, "add-one", storage), tmp_path), sentences)


def test_a_mixture_of_mixtures(tmp_path):
    classes, mixture = (KINDS[kind]("trie", tmp_path) for kind in ("classes", "mixture"))
    model = ng.mix([classes, mixture, train(TEXT[:3], 4, "kneser-ney")], [0.2, 0.5, 0.3])
    assert_agreement(*saved(model, tmp_path), SENTENCES[-6:])


def test_overflow_tables(tmp_path):
    text = zipf_corpus(sentences=1500, words=3000, seed=1)
    model, reader = saved(train(text, 3, "kneser-ney", "index"), tmp_path)
    assert all(len(table.sizes) > 1 for table in (reader.vocabulary.table, reader.index.levels[2]))
    assert_agreement(model, reader, [line.split() for line in some(text, 60)])


def test_shards_long_codes_and_dense_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("_ngram_core.store.trie_sections.NGRAMS_PER_SHARD", 3000)
    text = zipf_corpus(sentences=500, words=1000, seed=1) + each_word_once(26_000)
    model, reader = saved(train(text, 3, "kneser-ney", "trie"), tmp_path)
    sentences = [line.split() for line in some(text, 25)]
    ids = [word for sentence in sentences for word in reader.ids(sentence)]
    assert {len(page_reader.code_of(word)) for word in ids} == {1, 2, 3}
    assert len(reader.trie.first_keys) > 10
    assert_agreement(model, reader, sentences)

    shard = reader.trie.shard(0)
    assert {fields >> 45 & 1 for fields, *_ in shard.blocks} == {0, 1}
    zeros = [bit for bit, value in enumerate(shard.shape) if value == "0"]
    for node in range(len(shard.labels)):
        assert shard.children(node) == range(zeros[node] - node, zeros[node + 1] - node - 1)


def test_shards_that_start_inside_a_context(tmp_path, monkeypatch):
    monkeypatch.setattr("_ngram_core.store.trie_sections.NGRAMS_PER_SHARD", 20)
    model, reader = saved(train(TEXT, 4, "kneser-ney", "trie"), tmp_path)
    assert max(map(len, reader.trie.first_keys)) > 2
    assert_agreement(model, reader, SENTENCES)


def test_suffix_links(tmp_path):
    sentences = CHARACTERS * 3
    model, reader = saved(train(sentences, 8, "witten-bell", "index", unit="char"), tmp_path)
    levels = reader.index.levels
    assert ["suffix_links" in level.spec for level in levels] == [False] * 2 + [True] * 6
    assert_agreement(model, reader, CHARACTERS[-3:])
    ngrams = {reader.ids(ngram) for line in CHARACTERS[:15] for ngram in ngrams_of(line, 8)}
    for ids in (ids for ids in ngrams if len(ids) >= 3):
        level = levels[len(ids) - 1]
        assert level.linked_slot(ids) == level.below.slot_of(ids[1:])
    assert any(link >= 16 for level in levels[2:] for link in level.links)


GAPPY_ARPA = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=2

\\1-grams:
-2 <unk>
-1.5 <s> -0.25
-1 </s>
-0.5 a -0.125
-0.75 b -0.375

\\2-grams:
-0.25 <s> a -0.5
-3 a <s>

\\3-grams:
-0.125 a b a
-0.0625 <s> a a

\\end\\
"""


@pytest.mark.parametrize("storage", ["index", "trie"])
def test_placeholders_and_numbers_for_the_start_marker(storage, tmp_path):
    (tmp_path / "lm.arpa").write_text(GAPPY_ARPA)
    model, reader = saved(ng.load(tmp_path / "lm.arpa", storage=storage), tmp_path)
    assert math.isnan(reader.numbers(reader.ids("ab"))[0])
    assert_agreement(model, reader, [list("abab"), list("aaba"), list("bba")])
    start = reader.file.header["start"]
    records = [(["<s>"], -1.5), (["a", "<s>"], -3)]
    assert reader.file.checked(start["section"]) == b"".join(
        struct.pack(f">{len(ngram)}I", *reader.ids(ngram)).ljust(4 * start["order"], b"\0")
        + struct.pack("<f", logprob)
        for ngram, logprob in records
    )


@pytest.mark.parametrize("name", RECIPES)
def test_format_1(name):
    model, reader = opened(FORMAT_1 / f"{name}.ngf")
    lines = some(text_of(RECIPES[name][0]), 6)
    if model.unit != "char":
        lines = [line.split(" ") if isinstance(line, str) else map(str, line) for line in lines]
    # The reader does not normalise, and the vocabulary's own words need none.
    known = {word.decode() for word in reader.vocabulary.words}
    sentences = [[token for token in line if token in known][:12] for line in lines]
    assert any(sentences)
    assert_agreement(model, reader, sentences)


@pytest.mark.parametrize(("name", "widest"), [("floats-trie", 32), ("wide-counts-trie", 43)])
def test_wide_numbers_in_blocks(name, widest, tmp_path):
    model, reader = saved(ng.load(FORMAT_1 / f"{name}.ngf").convert("trie"), tmp_path)
    assert max((fields >> 46) % 64 for fields, *_ in reader.trie.shard(0).blocks) == widest
    assert_agreement(model, reader, [line.split() for line in some(text_of("pairs")[:1000], 9)])


def flipped(data, *offsets):
    damaged = bytearray(data)
    for offset in offsets:
        damaged[offset] ^= 4
    return bytes(damaged)


def read_everything(data):
    reader = page_reader.read(data)
    for sentence in with_unseen(SENTENCES):
        reader.logprobs(sentence)


@pytest.mark.parametrize(
    ("offset", "fault"),
    [(1, "frame"), (8, "version"), (24, "frame"), (40, "header"), (-9, "header")],
)
def test_damage_to_the_frame_or_header_is_noticed(offset, fault):
    with pytest.raises(UnreadableError, match=fault):
        page_reader.read(flipped(specimen("add-one", "index"), offset))


@pytest.mark.parametrize("storage", ["index", "trie"])
@pytest.mark.parametrize("kind", ["kneser-ney", "mixture"])
def test_damage_to_any_section_is_noticed_in_use_and_by_its_hash(kind, storage):
    data = specimen(kind, storage)
    for _, offset, size, _ in page_reader.File(data).header["sections"]:
        # Only a bucket that is read is checked, and most of a hash table's first ones are read.
        with pytest.raises(UnreadableError):
            read_everything(flipped(data, *range(offset, offset + min(size, 640), 64)))
        with pytest.raises(UnreadableError, match="section"):
            verify(page_reader.File(flipped(data, offset + size - 1)))


@pytest.mark.parametrize(("name", "fault"), [("shards", "shard"), ("word trie", "section")])
def test_damage_to_format_1_is_noticed_in_use(name, fault):
    data = (FORMAT_1 / "cutoffs-trie.ngf").read_bytes()
    offsets = {listed[0]: listed[1] for listed in page_reader.File(data).header["sections"]}
    with pytest.raises(UnreadableError, match=fault):
        read_everything(flipped(data, offsets[name] + 100))
