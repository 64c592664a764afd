"""KenLM's binaries: the tiny ones in tests/data/kenlm, and others that `build_binary` makes.

`python -m tests.kenlm_binaries` makes the tiny ones again, and records how KenLM scores them. That
takes a `build_binary` which was compiled for order 9.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.corpora import train, zipf_corpus

FOLDER = Path(__file__).parent / "data/kenlm"
TEXT = [*zipf_corpus(sentences=14, words=20, seed=7), "w1 naïve w2 sixteen-sixteen!"]
ASKED = [*TEXT, *zipf_corpus(sentences=10, words=24, seed=8), "w1 <s> w2 </s> <unk> w1"]
# The arguments of `build_binary`. REST stands for the models of the lower orders.
TYPES = {
    "probing": "probing",
    "rest-costs": "-r REST probing",
    "trie": "trie",
    "quantised-trie": "-q 4 -b 3 trie",
    "short-trie": "-a 255 trie",
    "quantised-short-trie": "-q 5 -b 4 -a 22 trie",
}
WITHOUT_WORDS = {
    f"{name}-no-words": f"-v {TYPES[name]}" for name in ("probing", "quantised-short-trie")
}
HIGH_ORDER = {"probing-order-9": "probing", "short-trie-order-9": "-a 22 trie"}


def high_order_model(path):
    train(TEXT[:4], 9, "witten-bell", output=path)
    return path


def tiny(name):
    return FOLDER / f"{name}.bin"


def recorded_scores(name):
    return json.loads((FOLDER / "scores.json").read_text())[name.removesuffix("-no-words")]


def token_scores(model, lines):
    """Ask KenLM's module, or our layer."""
    return [score for line in lines for score, _, _ in model.full_scores(line)]


def build(arpa, arguments, binary, rest=""):
    """Return the binary, or None if KenLM refuses the ARPA file."""
    if not shutil.which("build_binary"):
        pytest.skip("build_binary is not on PATH")
    words = [rest if word == "REST" else word for word in arguments.split()]
    result = subprocess.run(
        ["build_binary", "-S", "10M", *words, arpa, binary], capture_output=True
    )
    return None if result.returncode else binary


def lower_orders(text, order, folder):
    """Write the models from which rest costs come, and return the argument that names them."""
    paths = [folder / f"rest{n}.arpa" for n in range(1, order)]
    for n, path in enumerate(paths, 1):
        train(text, n, "kneser-ney", output=path)
    # KenLM wants this one without the empty section of bigrams that it needs in any other.
    paths[0].write_bytes(re.sub(rb"ngram 2=0\n|\\2-grams:\n\n", b"", paths[0].read_bytes()))
    return " ".join(map(str, paths))


if __name__ == "__main__":
    import kenlm

    train(TEXT, 4, "kneser-ney", output=FOLDER / "source.arpa")
    with TemporaryDirectory() as scratch:
        rest = lower_orders(TEXT, 4, Path(scratch))
        for name, arguments in (TYPES | WITHOUT_WORDS).items():
            assert build(FOLDER / "source.arpa", arguments, tiny(name), rest)
        for name, arguments in HIGH_ORDER.items():
            assert build(high_order_model(Path(scratch, "high.arpa")), arguments, tiny(name))
    scores = {name: token_scores(kenlm.Model(str(tiny(name))), ASKED) for name in TYPES}
    rounded = {name: [round(score, 6) for score in own] for name, own in scores.items()}
    (FOLDER / "scores.json").write_text(json.dumps(rounded) + "\n")
