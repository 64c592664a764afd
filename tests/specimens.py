"""A small model of every kind, and every way of reading one."""

import os
import pickle
import warnings
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder
from tests.c_api import CModel
from tests.corpora import train, zipf_corpus

SEED = int(os.environ.get("NGRAM_FAST_SEED", 0))
TEXT = [*zipf_corpus(sentences=40, words=60, seed=5), "w1 w12345678901234567890 w2"]
ASKED = [*TEXT[-4:], "w2 never w1"]
LABELS = "-|w0123456789"
FRAMES = np.log(np.random.default_rng(0).dirichlet([0.3] * len(LABELS), 8))


def imported(storage, folder):
    train(TEXT, 3, "witten-bell", output=folder / "lm.arpa")
    return ng.load(folder / "lm.arpa", storage=storage)


KINDS = {
    "add-one": lambda storage, _: train(TEXT, 3, "add-one", storage),
    "kneser-ney": lambda storage, _: train(TEXT, 3, "kneser-ney", storage),
    "cut-off": lambda storage, _: train(TEXT, 3, "add-k", storage, cutoffs=[0, 0, 1]),
    "quantised": lambda storage, _: train(TEXT, 3, "kneser-ney", storage, quantize=4),
    "pruned": lambda storage, _: train(TEXT, 4, "kneser-ney").prune(size=200, storage=storage),
    "imported": imported,
    "mixture": lambda storage, _: ng.mix(
        [train(TEXT[:20], 3, "witten-bell", storage), train(TEXT[20:], 2, "add-one", storage)]
    ),
    "classes": lambda storage, _: ng.train_classes(TEXT, 3, 5, "witten-bell", storage, seed=0),
}


@cache
def specimen(kind, storage):
    """Return the bytes of a model file."""
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ng.DiscountWarning)
        KINDS[kind](storage, Path(folder)).save(path := Path(folder, "model"))
        return path.read_bytes()


def put(path, data):
    """Replace a file, since rewriting it would pull the pages from under any mapping."""
    path.unlink(missing_ok=True)
    path.write_bytes(data)
    return path


def through_c(model, _):
    with CModel(model) as opened:
        return list(map(opened.scores, ASKED))


def through_kenlm(model, _):
    model, state, after = layer.Model(model.path), layer.State(), layer.State()
    model.BeginSentenceWrite(state)
    return model.BaseScore(state, "w1", after), [list(model.full_scores(line)) for line in ASKED]


def in_batches(model, _):
    words = np.arange(len(model.vocabulary))
    first, rows = model.step_batch(model.start(), words)
    return first.tolist(), model.step_batch(rows, words[::-1])[0].tolist()


def written(method):
    def write(model, folder):
        (path := folder / "written").unlink(missing_ok=True)
        getattr(model, method)(path, threads=1)
        return path.read_bytes()

    return write


QUERIES = {
    "score": lambda model, _: model.score_batch(TEXT + ASKED).tolist(),
    "words": lambda model, _: list(model.vocabulary),
    "predict": lambda model, _: (model.predict("<s> w1"), model.distribution("w2").tolist()),
    "sample": lambda model, _: [model.sample(2, seed=0, top_p=p, max_length=9) for p in (1, 0.9)],
    "count": lambda model, _: [model.count(line.split()[:2]) for line in ASKED],
    "info": lambda model, _: (model.info(), model.weights, model.smoothing, model.storage),
    "classes": lambda model, _: model.classes(),
    "C API": through_c,
    "kenlm": through_kenlm,
    "step_batch": in_batches,
}
# These cost far more, so a trial takes only some.
REWORKINGS = {
    "decode": lambda model, _: CTCDecoder(LABELS, model, beam=4).decode_nbest(FRAMES, 2),
    "to_arpa": written("to_arpa"),
    "to_counts": written("to_counts"),
    "resmooth": lambda model, _: model.resmooth("witten-bell", threads=1).fingerprint,
    "extend": lambda model, _: model.extend(ASKED, threads=1).fingerprint,
    "prune": lambda model, _: model.prune(size=100, threads=1).fingerprint,
    "convert": lambda model, _: model.convert("both", threads=1).fingerprint,
    "mix": lambda model, _: ng.mix([model, model]).fingerprint,
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)).score(ASKED[0]),
}
READINGS = QUERIES | REWORKINGS
