"""How the files in data/format1 and data/format2 were made, and the questions asked of them.

Running this file with a folder as its argument wrote them: release 0.3.0 those of format 1. They
are never written again, so nothing here may change what it generates or asks.
"""

import io
import json
import pickle
import random
import sys
from contextlib import chdir, suppress
from functools import cache
from pathlib import Path

import numpy as np

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer

START_MARKERS = Path(__file__).resolve().parent / "data/format1/start-markers.arpa"
# Later releases split such text differently in the models that they train.
AWKWARD = [
    "It weighs 5\u00a0kg, or 11\u202flb.",
    "a lone \u00a0 space and\u3000a wide\u2003one\u2028next\u0085line\u1680end",
    "दिन-रात काम, खाना-पीना अच्छा",
    "Cafe\u0301-bar and café-bar, cafe\u0301's Ｆｕｌｌ ﬁne STRASSE Straße",
    "In 1984, 3.5% (about 1,200) said “no”—twice.",
    "a-word-that-is-longer-than-fifteen-bytes unit\x1fseparator zero\u200bwidth",
]
AWKWARD_QUERIES = [
    *AWKWARD,
    "5 kg",
    "It\u00a0weighs 5\u00a0kg",
    "\u00a0",
    "खाना - पीना",
    "काम-दिन अच्छा-रात",
    "CAFE\u0301-BAR",
]


def generated(sentences, words, seed):
    """Only `random()` is promised to give the same numbers on every Python."""
    draw = random.Random(seed).random
    return [
        " ".join(f"w{int(words * draw() * draw() * draw() * draw())}" for _ in range(2 + i % 9))
        for i in range(sentences)
    ]


def each_word_once(words):
    return [" ".join(f"w{i + j}" for j in range(10)) for i in range(0, words, 10)]


def word_pairs():
    """More bigrams than a codebook has codes."""
    return [f"w{i // 260} w{i % 260}" for i in range(260 * 254)]


TEXTS = {
    "large": lambda: [f"w0 {line}" for line in generated(17_000, 300, 1)] + each_word_once(66_000),
    "medium": lambda: generated(1500, 2000, 2) + each_word_once(16_500),
    "small": lambda: generated(300, 200, 3),
    "digits": lambda: generated(700, 5000, 6),
    "pairs": word_pairs,
    "awkward": lambda: AWKWARD * 2 + AWKWARD[::2],
    "integers": lambda: [
        [7 * int(word[1:]) for word in line.split()] for line in generated(200, 100, 4)
    ],
}


@cache
def text_of(name):
    return TEXTS[name]()


def from_wide_counts(bigrams, storage):
    """Every bigram has a count of its own, which float32 cannot hold."""
    lines = [f"{pair}\t{2**24 + 100_003 * i}\n" for i, pair in enumerate(word_pairs()[:bigrams])]
    lines += [f"w{i}\t{2**42 + i}\n" for i in range(260)]
    return ng.train(io.BytesIO("".join(lines).encode()), 2, "add-one", storage, counts=True)


def trained(*arguments, **options):
    return lambda text: ng.train(text, *arguments, **options)


def from_arpa(sections, storage):
    header = [f"ngram {n}={len(lines)}" for n, lines in enumerate(sections, 1)]
    body = [f"\n\\{n}-grams:\n" + "\n".join(lines) for n, lines in enumerate(sections, 1)]
    (path := Path("imported.arpa")).write_text("\n".join(["\\data\\", *header, *body, "\\end\\"]))
    model = ng.load(path, storage=storage)
    path.unlink()
    return model


def imported(bigrams, storage):
    """Few numbers are alike. Some trigrams lack a context, which leaves placeholders."""
    draw, pairs = random.Random(5).random, word_pairs()[:bigrams]
    words = ["<unk>", "<s>", "</s>", *(f"w{i}" for i in range(260))]
    triples = [f"<s> {pair}" for pair in pairs[:9000:7]] + [
        f"{pair} </s>" for pair in pairs[:9000:5]
    ]
    sections = [[f"{-4 * draw():.8f}\t{ngram}" for ngram in ngrams] for ngrams in (words, pairs)]
    sections = [[f"{line}\t{-draw():.8f}" for line in lines] for lines in sections]
    return from_arpa([*sections, [f"{-draw():.8f}\t{ngram}" for ngram in triples]], storage)


def mixture(text):
    words = ng.train(text[:200], 3, "kneser-ney", "trie", quantize=6)
    return ng.mix([words, ng.train_classes(text, 2, 8, seed=0)], [0.7, 0.3])


# Each file's text, and how its model is made from that.
RECIPES = {
    "shards": ("large", trained(4, "add-one", "trie")),
    "tiers": ("medium", trained(3, "kneser-ney", "both")),
    "wide-counts-index": ("pairs", lambda _: from_wide_counts(66_000, "index")),
    "wide-counts-trie": ("pairs", lambda _: from_wide_counts(1000, "trie")),
    "floats-index": ("pairs", lambda _: imported(8500, "index")),
    "floats-trie": ("pairs", lambda _: imported(66_040, "trie")),
    "quantised-4-trie": ("small", trained(4, "kneser-ney", "trie", quantize=4)),
    "quantised-8-both": ("small", trained(5, "kneser-ney", "both", quantize=8)),
    "quantised-12-index": ("small", trained(3, "good-turing", "index", quantize=12)),
    "cutoffs-trie": ("small", trained(3, "add-k", "trie", k=0.1, cutoffs=[0, 1, 1])),
    "cutoffs-index": ("small", trained(3, "add-one", "index", cutoffs=[0, 1, 1])),
    "stupid-backoff": ("small", trained(3, "stupid-backoff", "trie", min_count=2)),
    "unigrams": ("small", trained(1, "witten-bell")),
    "pruned": ("small", lambda text: ng.train(text, 4, "kneser-ney").prune(size=900)),
    "imported": ("pairs", lambda _: imported(600, "trie")),
    "mixture": ("small", mixture),
    "integers": ("integers", trained(3, "absolute")),
    "spaces": ("awkward", trained(3, "witten-bell")),
    "spaces-trie": ("awkward", trained(2, "add-one", "trie")),
    "punctuation": ("awkward", trained(3, "witten-bell", normalize="punctuation")),
    "normalised": ("awkward", trained(3, "witten-bell", normalize="nfkc,lower,digits,punctuation")),
    "characters": ("awkward", trained(6, "witten-bell", unit="char")),
    "normalised-characters": ("awkward", trained(4, unit="char", normalize="nfc,spaces,upper")),
}
# Format 2 also has suffix links and numbers for <s>, and its blocks can hold three columns.
FORMAT_2_RECIPES = RECIPES | {
    "suffix-links": ("digits", trained(8, "kneser-ney", "index", unit="char")),
    "suffix-links-counts": ("digits", trained(7, unit="char")),
    "start-markers": ("small", lambda _: ng.load(START_MARKERS, storage="trie")),
    "three-columns": ("medium", trained(3, "kneser-ney", "trie")),
}


def answers(model, text_name):
    """Return what must never change. The totals reach every n-gram of the text."""
    text = text_of(text_name)
    asked = AWKWARD_QUERIES if text_name == "awkward" else text[:: len(text) // 12]
    space = " " if model.info()["splitting"] == "ascii" else None
    listed = [line.split(space) or [line] if isinstance(line, str) else line for line in asked]
    listed = list(map(list, asked)) if model.unit == "char" else listed
    asked = [*asked, *(words[::-1] for words in listed)]
    size = len(model.vocabulary)
    found = {
        "order": model.order,
        "words": [size, *model.vocabulary[:: size // 60 + 1]],
        "totals": [part.sum() for part in np.array_split(model.score_batch(text), 9)],
        "scores": [model.score(line, bos=False, eos=False) for line in asked],
        "tokens": [float(x) for line in asked for row in model.token_scores(line) for x in row],
        "next": [p for words in listed[:4] for _, p in model.predict(words[:1], k=5)],
        "steps": [model.step(model.start(), words[0])[0] for words in listed],
    }
    if text_name != "integers":
        found["successors"] = [p for words in listed[:4] for p in _moments(model, words[:1])]
    with suppress(ng.UnsupportedError):
        ngrams = [model.vocabulary[i : i + n] for i in range(1, 30) for n in (1, 2)]
        ngrams += [] if text_name == "awkward" else [words[:2] for words in listed]
        found["counts"] = [model.count(ngram[: model.order]) for ngram in ngrams if ngram]
    return found


def _moments(model, context):
    """Two sums that any missing or misplaced successor changes."""
    probabilities = 10 ** model.distribution(context)
    return probabilities @ probabilities, probabilities @ np.arange(len(probabilities))


def pickles():
    """Return what is pickled. A path is relative, so that it names the file in any checkout."""
    by_path, private = ng.load("pruned.ngf"), ng.load("pruned.ngf", mmap=False)
    by_path._path = private._path = "pruned.ngf"
    in_layer, layer_state = layer.Model("pruned.ngf"), layer.State()
    in_layer.path, in_layer._model._path = b"pruned.ngf", "pruned.ngf"
    in_layer.BaseScore(layer.State(), "w1", layer_state)
    in_memory = RECIPES["normalised"][1](text_of("awkward"))
    return {
        "by path": by_path,
        "private": private,
        "in memory": in_memory,
        "state": by_path.step(by_path.step(by_path.start(), "w0")[1], "w1")[1],
        "mixture state": ng.load("mixture.ngf").start(),
        "kenlm model": in_layer,
        "kenlm state": layer_state,
    }


def pickle_answers(objects):
    words = ["w0", "w1", "w2", "never", "</s>"]
    model, in_layer, mixed = objects["by path"], objects["kenlm model"], ng.load("mixture.ngf")
    return {
        "state": [model.step(objects["state"], word)[0] for word in words],
        "mixture state": [mixed.step(objects["mixture state"], word)[0] for word in words],
        "kenlm": [in_layer.BaseScore(objects["kenlm state"], w, layer.State()) for w in words],
    }


def write_everything():
    recorded = {}
    for name, (text_name, make) in FORMAT_2_RECIPES.items():
        make(text_of(text_name)).save(f"{name}.ngf")
        model = ng.load(f"{name}.ngf")
        recorded[name] = {"fingerprint": model.fingerprint, **answers(model, text_name)}
    Path("objects.pickle").write_bytes(pickle.dumps(objects := pickles()))
    recorded["objects"] = pickle_answers(objects)
    rows = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in recorded.items())
    Path("answers.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        write_everything()
