"""Bytes that are wrong, under checksums that are right, give an answer or an error.

They never crash or hang a reader. `make sanitize` and `make fuzz` also see any read out of bounds.
"""

import os
import random
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import ngram_fast as ng
from _ngram_core.store import trie_sections
from tests.corpora import train, zipf_corpus
from tests.raw_files import RawFile
from tests.specimens import SEED, put

CASES = 4 * int(os.environ.get("NGRAM_FAST_EXAMPLES", 30))
FORMAT_1 = Path(__file__).parents[1] / "data/format1"
TEXT = zipf_corpus(sentences=300, words=400, seed=3) + [f"w1 w{i}" for i in range(400)]
MODELS = {
    "add-one": lambda: train(TEXT, 3, "add-one", "trie"),
    "kneser-ney": lambda: train(TEXT, 4, "kneser-ney", "trie"),
    "beside an index": lambda: train(TEXT, 3, "kneser-ney", "both"),
    "characters": lambda: train(TEXT, 8, "kneser-ney", "index", unit="char"),
    "format 1, counts": lambda: ng.load(FORMAT_1 / "cutoffs-trie.ngf"),
    "format 1, codes": lambda: ng.load(FORMAT_1 / "quantised-4-trie.ngf"),
}


@cache
def sound(name):
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(trie_sections, "NGRAMS_PER_SHARD", 700)
        MODELS[name]().save(path := Path(folder, "model"))
        return path.read_bytes()


def scramble(data, rng):
    # The sizes and the first nodes come first, and a fault there reaches every query.
    at = int(len(data) * rng.random() ** rng.choice([1, 3]))
    size = len(data[at : at + rng.choice([1, 1, 2, 8, 64])])
    new = [rng.randbytes(size), bytes(size), b"\xff" * size, bytes([data[at] ^ 1 << at % 8])]
    new = rng.choice(new)
    data[at : at + len(new)] = new


def forged(name, rng):
    raw = RawFile(sound(name))
    if "trie" not in raw.model:
        links = rng.choice(raw.model["index"][2:])["suffix_links"]
        scramble(raw.sections[links["section"]], rng)
        raw.seal_buckets(links)
        return raw.sealed()
    trie, words = raw.model["trie"], raw.model["vocabulary"]
    if rng.random() < 0.25:
        numbers = [trie["table"], trie["first_keys"], words.get("section", trie["table"])]
        scramble(raw.sections[rng.choice(numbers)], rng)
        return raw.sealed()
    shard = rng.choice(raw.shards())
    for part in rng.choices([shard, *raw.pieces(shard)], k=rng.choice([1, 1, 5])):
        scramble(part, rng)
    raw.seal_shards()
    return raw.sealed()


def with_any_state(model, rng):
    rows = model.pack_states([model.start()] * 8)
    rows[:, 1:] = np.random.default_rng(rng.randrange(99)).choice(
        np.array([0, 1, 3, 2**32 + 5, 5 << 32, 2**40, 9000 << 32, 2**64 - 1], np.uint64),
        rows[:, 1:].shape,
    )
    return model.step_batch(rows, list(range(8))), model.distribution_batch(rows)


READINGS = [
    lambda model, _: model.score_batch(TEXT, 1),
    lambda model, _: [model.count(line.split()[:3]) for line in TEXT[::9]],
    lambda model, _: [model.predict(line.split()[:2]) for line in TEXT[::25]],
    lambda model, _: model.sample(5, seed=0, max_length=9),
    lambda model, _: list(model.vocabulary),
    lambda model, _: model.convert("index", threads=1),
    with_any_state,
]


@pytest.mark.parametrize("name", MODELS)
def test_forged_bytes(name, watchdog, tmp_path):
    outcomes = Counter()
    for case in range(CASES):
        watchdog()
        rng = random.Random(f"{name} {SEED} {case}")
        try:
            model = ng.load(put(tmp_path / "model", forged(name, rng)))
        except ng.ModelFileError:
            continue
        for read in READINGS:
            try:
                read(model, rng)
                outcomes["answer"] += 1
            except (ng.Error, UnicodeDecodeError):
                outcomes["error"] += 1
    # If the checksums were wrong, hardly any forged byte would reach a reader.
    assert outcomes["answer"] > outcomes["error"]
