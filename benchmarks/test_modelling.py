"""ARPA both ways, the other estimators, quantisation and classes."""

import pytest

import ngram_fast as ng

orders = pytest.mark.parametrize("order", [3, 5])


@orders
def test_arpa_to_model_file(benchmark, builds, figure, order):
    peer, arpa = builds.build_binary("train", order), builds.lmplz("train", order).warm()
    ours = benchmark.pedantic(builds.command, (f"imported-{order}.ngf", "convert", arpa))
    figure(f"ARPA to model file, {order}-gram", *ours.cells(peer))
    ours.path.unlink()


@orders
def test_text_to_arpa(benchmark, builds, figure, order):
    options = builds.texts / "train.txt", "--order", order, "--smoothing", "kneser-ney"
    peer = builds.lmplz("train", order)
    ours = benchmark.pedantic(builds.command, (f"ours-{order}.arpa", "train", *options))
    figure(f"text to ARPA, {order}-gram", *ours.cells(peer))
    ours.path.unlink()


@pytest.mark.parametrize(
    "smoothing", ["good-turing", "witten-bell", "absolute", "interpolated", "stupid-backoff"]
)
@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
def test_estimators(texts, race, figure, smoothing):
    """Without the trie, whose build would hide any difference."""
    times = race(
        lambda: ng.train(texts / "train.txt", 3, smoothing, "index"),
        lambda: ng.train(texts / "train.txt", 3, "kneser-ney", "index"),
        rounds=2,
    )
    cells = *times.cells(1, "s")[:2], f"{times.ours / times.peer:.2f} of it"
    figure(f"training {smoothing}, against our Kneser-Ney", *cells)


def test_eight_bits(builds, race, figure):
    kenlm = pytest.importorskip("kenlm")
    peer = builds.build_binary("train", 5, "-a", "22", "-q", "8", "-b", "8", "trie")
    options = "--order=5", "--smoothing=kneser-ney", "--storage=trie", "--quantize=8"
    ours = builds.command("8-bit.ngf", "train", builds.texts / "train.txt", *options)
    sizes = (f"{build.size / 1e6:,.0f} MB" for build in (ours, peer))
    figure("8-bit 5-gram `trie`, size", *sizes, f"{ours.size / peer.size:.2f} of it")

    small, exact = ng.load(ours.warm()), ng.load(builds.ours("train", 5, "kneser-ney").warm())
    found, expected = (model.perplexity(builds.texts / "heldout.txt") for model in (small, exact))
    change = f"{found / expected - 1:+.2%}"
    figure("its perplexity, against unquantised", f"{found:.2f}", f"{expected:.2f}", change)

    theirs = kenlm.Model(peer.warm())
    sentences = (builds.texts / "heldout.txt").read_text(encoding="utf-8").splitlines()[:10_000]
    times = race(
        lambda: [small.score(sentence) for sentence in sentences],
        lambda: [theirs.score(sentence) for sentence in sentences],
        rounds=3,
    )
    figure("its `score`", *times.cells(exact.evaluate(sentences).tokens * 1e-9, "ns"))


def test_inducing_classes(texts, race, figure):
    text = texts / "penn-train.txt"
    times = race(lambda: ng.train_classes(text), lambda: ng.train(text, 5, "kneser-ney"), rounds=3)
    cells = *times.cells(1, "s")[:2], f"{times.ours / times.peer:.2f} of it"
    figure("200 classes on the Penn Treebank, against our 5-gram", *cells)


@pytest.mark.parametrize(
    "sizes", [(200,), (50, 200, 800), (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)], ids=len
)
def test_classes_in_a_mixture(benchmark, texts, figure, sizes):
    train, valid, test = (texts / f"penn-{part}.txt" for part in ("train", "valid", "test"))
    words = ng.train(train, 5, "kneser-ney", "index")

    def mixture():
        classes = [ng.train_classes(train, 5, n, storage="index", seed=n) for n in sizes]
        return ng.mix([words, *classes], tune_on=valid)

    found, alone = benchmark.pedantic(mixture).perplexity(test), words.perplexity(test)
    name = f"Penn Treebank perplexity with {len(sizes)} class 5-gram{'s' * (len(sizes) > 1)}"
    figure(name, f"{found:.1f}", f"{alone:.1f}", f"{found / alone - 1:+.1%}")
