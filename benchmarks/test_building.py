"""From text to a model file, against `lmplz` and then `build_binary`."""

import pytest

MODELS = {"a 5-gram": (5, "kneser-ney"), "an add-one trigram": (3, "add-one")}


@pytest.mark.parametrize("model", MODELS)
def test_text_to_model_file(builds, figure, model):
    peer, ours = builds.kenlm("train", MODELS[model][0]), builds.ours("train", *MODELS[model])
    figure(f"Training {model}, against KenLM", *ours.cells(peer))
    for what, mine, theirs in (
        ("Peak memory in training", ours.peak_bytes, peer.peak_bytes),
        ("File size of", ours.size, peer.size),
    ):
        sizes = (f"{size / 1e6:,.0f} MB" for size in (mine, theirs))
        figure(f"{what} {model}, against KenLM", *sizes, f"{mine / theirs:.2f} times")


def test_without_the_trie(builds, figure):
    ours = builds.ours("train", 5, "kneser-ney", "index")
    name = 'Training a 5-gram with `storage="index"`, against KenLM'
    figure(name, *ours.cells(builds.kenlm("train", 5)))
    ours.path.unlink()


def test_arpa_both_ways(builds, figure):
    options = builds.texts / "train.txt", "--order=5", "--smoothing=kneser-ney"
    arpa, ours = builds.lmplz("train", 5), builds.command("ours.arpa", "train", *options)
    figure("Training a 5-gram as ARPA, against `lmplz`", *ours.cells(arpa))
    ours.path.unlink()
    ours = builds.command("imported.ngf", "convert", arpa.warm())
    name = "Importing a 5-gram from ARPA, against `build_binary`"
    figure(name, *ours.cells(builds.build_binary("train", 5)))
    ours.path.unlink()
