import pickle
from pathlib import Path

import pytest

import ngram_fast as ng
from _ngram_core.store.container import ContainerWriter
from tests.corpora import train, zipf_corpus
from tests.reference import SMOOTHINGS

STORED = Path(__file__).parents[1] / "data"
OTHER_KINDS = {
    "cutoffs": lambda text: train(text, cutoffs=[0, 1], unit="char", normalize="lower"),
    "integers": lambda _: train([[5, 7, 7], [7, 5]], 3, "stupid-backoff", "index"),
    "mixture": lambda text: ng.mix(
        [
            train(text[:9], 2, "witten-bell", "index"),
            ng.train_classes(text, 2, {"w1": "a", "w2": "a"}, storage="index"),
        ]
    ),
}


def answers(model, sentences):
    return (
        model.score_batch(sentences).tolist(),
        list(model.vocabulary),
        model.distribution(sentences[0]).tolist(),
        model.sample(3, seed=0),
        model.count("w1 w7") if model.storage != "index" else None,
    )


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_format_1_still_opens(smoothing, storage):
    """These files were written by the first release. Never make them again."""
    text = [line.split() for line in (STORED / "format1.txt").read_text("utf-8").splitlines()]
    reference = SMOOTHINGS[smoothing][1](text, 3)
    model = ng.load(STORED / f"format1-{smoothing}-{storage}.ngf")
    model.verify()
    assert list(model.vocabulary) == reference.vocabulary
    asked = text + [sentence[::-1] for sentence in text]
    assert model.score_batch(asked) == pytest.approx(list(map(reference.score, asked)), abs=1e-4)
    assert model.predict("w1", k=1)[0][1] == pytest.approx(model.distribution("w1")[1:].max())
    if storage != "index":
        assert all(model.count(ngram) == count for ngram, count in reference.counts.items())


def test_format_1_of_other_kinds_still_opens():
    text = (STORED / "format1.txt").read_text("utf-8").splitlines()
    for name, make in OTHER_KINDS.items():
        stored, fresh = ng.load(STORED / f"format1-{name}.ngf"), make(text)
        stored.verify()
        asked = [*text, "W1 never w2 w1"] if name != "integers" else [[7, 5, 7], [5, 9]]
        assert stored.score_batch(asked) == pytest.approx(fresh.score_batch(asked), abs=1e-5)
        assert list(stored.vocabulary) == list(fresh.vocabulary)


def test_saving_and_loading(storage, corpus, held_out, tmp_path):
    model = train(corpus, 3, "kneser-ney", storage)
    assert model.path is None
    model.save(tmp_path / "saved")
    train(corpus, 3, "kneser-ney", storage, tmp_path / "direct")
    assert (tmp_path / "saved").read_bytes() == (tmp_path / "direct").read_bytes()
    loaded = ng.load(tmp_path / "saved")
    assert (loaded.order, loaded.smoothing, loaded.storage) == (3, "kneser-ney", storage)
    assert answers(loaded, held_out) == answers(model, held_out)


def test_bytes_depend_on_neither_threads_nor_line_order():
    text = zipf_corpus(sentences=90_000, words=20_000, seed=4)
    models = [train(text, 3, "kneser-ney", threads=threads) for threads in (1, 3)]
    models.append(train(text[::-1], 3, "kneser-ney"))
    assert len({pickle.dumps(model) for model in models}) == 1


def test_a_failure_leaves_the_old_file(tmp_path):
    def failing():
        yield "a b"
        raise KeyboardInterrupt

    train(["old"], output=tmp_path / "model")
    with pytest.raises(KeyboardInterrupt):
        train(failing(), output=tmp_path / "model")
    assert [ng.load(path).vocabulary[3] for path in tmp_path.iterdir()] == ["old"]


def test_overwriting_does_not_disturb_a_mapped_model(corpus, held_out, tmp_path):
    old = train(corpus, output=tmp_path / "model")
    train(["other text"], output=tmp_path / "model")
    assert answers(old, held_out) == answers(train(corpus), held_out)


def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    train(["a b"]).save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert "a" in ng.load(tmp_path / "real").vocabulary


def test_bad_outputs_are_refused(tmp_path):
    (text := tmp_path / "text").write_text("a b\n")
    with open(text) as opened:
        for source in text, [text], opened:
            with pytest.raises(ng.OptionError, match="also an input"):
                train(source, output=text)
    with pytest.raises(ng.OptionError, match="also an input"):
        train(text, output=f"{tmp_path}/missing/../text")
    text = text.rename(tmp_path / "text.txt")
    with pytest.raises(ng.OptionError, match="holds no model"):
        train(["a"], output=text)
    for output in tmp_path, tmp_path / "missing/model", "", f"{tmp_path}/new/":
        with pytest.raises(ng.OptionError, match="cannot write"):
            train(text, output=output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a b\n"]


def test_a_file_above_4_gib(storage, corpus, held_out, tmp_path, monkeypatch):
    """A hole before the first section takes no disk, and pushes every offset past 2^32."""
    expected, start = (
        answers(train(corpus, 3, "kneser-ney", storage), held_out),
        ContainerWriter.__init__,
    )

    def leave_a_hole(writer, file, seed):
        start(writer, file, seed)
        file.seek(2**32 + 2**20)

    monkeypatch.setattr(ContainerWriter, "__init__", leave_a_hole)
    model = train(corpus, 3, "kneser-ney", storage, tmp_path / "model")
    assert model.info()["bytes"] > 2**32
    assert answers(model, held_out) == expected
