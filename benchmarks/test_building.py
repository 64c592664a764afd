import pytest

import ngram_fast as ng


@pytest.mark.parametrize("storage", ["both", "index"])
@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
@pytest.mark.parametrize("order", [3, 5])
def test_text_to_model_file(benchmark, builds, figure, order, smoothing, storage):
    peer = builds.kenlm("train", order)
    ours = benchmark.pedantic(builds.ours, ("train", order, smoothing, storage))
    name = f"{order}-gram {smoothing}, `{storage}`"
    figure(f"text to model file, {name}", *ours.cells(peer))
    if storage == "index":
        ours.path.unlink()
    else:
        for what, mine, theirs in (
            ("peak memory", ours.peak_bytes, peer.peak_bytes),
            ("file size", ours.size, peer.size),
        ):
            sizes = (f"{size / 1e6:,.0f} MB" for size in (mine, theirs))
            figure(f"{what}, {name}", *sizes, f"{mine / theirs:.2f} of it")


@pytest.mark.parametrize("order", [3, 5])
def test_trie_size(benchmark, builds, figure, order):
    ours = benchmark.pedantic(builds.ours, ("train", order, "add-one", "trie"))
    ngrams = sum(ng.load(ours.path).info()["ngrams"])
    figure(f"bytes an n-gram, {order}-gram add-one, `trie`", f"{ours.size / ngrams:.2f}")
