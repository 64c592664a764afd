"""Importing KenLM's binaries, against `build_binary` making them, and past memory."""

import subprocess
from itertools import islice

import pytest

import ngram_fast as ng
from benchmarks import corpus
from benchmarks.test_scale import CAP, OURS, watched
from ngram_fast.compat import kenlm as layer

TYPES = {
    "probing": (),
    "trie": ("trie",),
    "8-bit trie": ("-a", "22", "-q", "8", "-b", "8", "trie"),
}
# The types that are also imported at ten times the size.
FAMILIES = "probing", "trie"
SCORED_LINES = 10_000


@pytest.mark.parametrize("kind", TYPES)
def test_against_build_binary(builds, figure, kind):
    kenlm = pytest.importorskip("kenlm")
    peer = builds.build_binary("train", 5, *TYPES[kind])
    ours = builds.command(f"from {kind}.ngf", "convert", peer.warm())
    ratio = f"{ours.seconds / peer.seconds:.2f} times"
    figure(f"Importing a 5-gram's {kind} binary", *ours.cells(peer)[:2], ratio)

    models = layer.Model(ours.path), kenlm.Model(str(peer.path))
    with open(builds.texts / "heldout.txt", encoding="utf-8") as lines:
        difference = max(
            abs(mine[0] - theirs[0])
            for line in islice(lines, SCORED_LINES)
            for mine, theirs in zip(*(model.full_scores(line) for model in models), strict=True)
        )
    figure(f"Largest difference from KenLM in a token's score, {kind}", f"{difference:.0e}")
    assert difference <= 1e-5
    ours.path.unlink()


def large_binary(texts, kind):
    """Return a 5-gram of large.txt. Making it is not timed, so it is kept."""
    if not (path := texts / f"large-5-{kind}.bin").exists():
        if not (texts / "large.txt").exists():
            corpus.enlarge(texts)
        arpa, unfinished = texts / "large-5.arpa", texts / "unfinished.bin"
        ng.train_arpa(texts / "large.txt", arpa, 5, "kneser-ney", memory="6G")
        subprocess.run(["build_binary", "-S", "4G", kind, arpa, unfinished], check=True)
        unfinished.rename(path)
        arpa.unlink()
    return path


@pytest.mark.parametrize("kind", FAMILIES)
def test_importing_in_fixed_memory(builds, figure, kind):
    def convert(binary):
        output = builds.folder / "bounded.ngf"
        run = watched(builds.folder, 3600, *OURS, "convert", binary, "--memory=2G", "-o", output)
        run["ngrams"] = sum(ng.load(output).info()["ngrams"])
        output.unlink()
        return run

    small = convert(builds.build_binary("train", 5, *TYPES[kind]).warm())
    large = convert(large_binary(builds.texts, kind))
    if kind == FAMILIES[0]:
        figure("Cap on memory and page cache", f"{CAP / 1e9} GB" if large["capped"] else "none")
    times = [run["seconds"] / run["ngrams"] * 1e9 for run in (large, small)]
    sizes = f"{large['ngrams'] / 1e6:.0f} million, against {small['ngrams'] / 1e6:.0f} million"
    cells = *(f"{ns:.0f} ns" for ns in times), f"{times[0] / times[1]:.2f} times"
    figure(f"Time per n-gram for a {kind} binary of {sizes}", *cells)
    figure(
        f"Peak of memory that cannot be reclaimed, {kind}", f"{large['peak_bytes'] / 1e9:.2f} GB"
    )
