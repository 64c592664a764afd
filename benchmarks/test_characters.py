"""Character models, whose matches are long. KenLM is given the characters already set apart."""

import pytest

import ngram_fast as ng
from benchmarks.peers import kenlm_model, one_by_one, require_same_scores

# The kenlm package is compiled for no higher order.
PEER_ORDER = 6
TRAINING_CHARACTERS, SCORED_CHARACTERS = 5_000_000, 500_000
# How our ARPA files spell a space.
SPACE = "\u2420"
TEXTS = {"penn-train": "the Penn Treebank", "train": "mixed English"}
pytestmark = pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")


@pytest.mark.parametrize("text", TEXTS)
def test_score(builds, race, figure, tmp_path, text):
    with open(builds.texts / f"{text}.txt", encoding="utf-8") as file:
        lines = file.readlines(TRAINING_CHARACTERS)
    held_out = "\n".join(builds.held_out(text))[:SCORED_CHARACTERS]
    sentences = [" ".join(line.split()) for line in held_out.splitlines()]
    spaced = [" ".join(line.replace(" ", SPACE)) for line in sentences]
    ng.train_arpa(lines, tmp_path / "peer.arpa", PEER_ORDER, "kneser-ney", unit="char")
    binary = builds.run(
        f"{text}-characters", lambda out: ["build_binary", tmp_path / "peer.arpa", out]
    )
    peer = kenlm_model(binary.path)
    for order, storage in (PEER_ORDER, "both"), (12, "both"), (PEER_ORDER, "trie"):
        ours = ng.train(lines, order, "kneser-ney", storage, unit="char")
        if order == PEER_ORDER:
            require_same_scores(ours, peer, sentences, spaced)
        times = race(lambda m=ours: one_by_one(m, sentences), lambda: one_by_one(peer, spaced))
        kind = f"{order}-gram{' trie' * (storage == 'trie')}"
        name = f"`score` with a character {kind} of {TEXTS[text]}, against KenLM's 6-gram"
        figure(name, *times.cells(ours.evaluate(sentences).tokens * 1e-9, "ns"))
