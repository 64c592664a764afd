"""Models with long matches are scored by suffix links, and give what their tries give."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from tests.corpora import train


def letters(count, seed):
    """Lines of a few words, so that long runs of characters recur."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcé", k=rng.randint(1, 6))) for _ in range(30)]
    return [" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(count)]


TEXT = letters(600, 0)
MODELS = {
    "kneser-ney": lambda: train(TEXT, 9, "kneser-ney", unit="char"),
    "the lowest order": lambda: train(TEXT, 6, "witten-bell", unit="char"),
    "add-one": lambda: train(TEXT, 7, unit="char"),
    "with totals": lambda: train(TEXT, 8, "add-k", unit="char", cutoffs=[0] * 7 + [1]),
    "stupid back-off": lambda: train(TEXT, 30, "stupid-backoff", unit="char"),
    "quantised": lambda: train(TEXT, 8, "kneser-ney", unit="char", quantize=6),
}


def has_links(model):
    return model._parts().record.index[-1].suffix_links is not None


@pytest.mark.parametrize("name", MODELS)
def test_every_token_s_score_and_match(name):
    linked = MODELS[name]()
    trie = linked.convert("trie")
    assert has_links(linked)
    pieces = st.sampled_from([*TEXT[:9], *"abc \t", "x", " </s> ", " <s> ", " <unk> "])

    @given(st.lists(pieces, max_size=25).map("".join), st.booleans(), st.booleans())
    def check(sentence, bos, eos):
        assert linked.token_scores(sentence, bos, eos) == trie.token_scores(sentence, bos, eos)

    check()
    asked = [*TEXT, "", "a", *letters(200, 1)]
    assert linked.score_batch(asked).tolist() == trie.score_batch(asked).tolist()


def test_words_and_placeholders_get_none(corpus, tmp_path):
    assert not has_links(train(corpus, 6))
    MODELS["kneser-ney"]().to_arpa(path := tmp_path / "model.arpa")
    assert has_links(ng.load(path))
    lines = path.read_text("utf-8").splitlines()
    del lines[lines.index("\\5-grams:") + 1]
    path.write_text("\n".join(lines), "utf-8")
    with pytest.warns(UserWarning, match="header"):
        assert not has_links(ng.load(path))


@given(st.text("ab \t\r\n\x0b\x1c\0>", max_size=12), st.booleans(), st.booleans())
def test_ascii_text_is_split_as_any_other(text, bos, eos):
    """It has a quicker path, which one other character rules out."""
    model = train(["a b", "b é"], 1, unit="char")
    assert model.count("a") == model.count("é")
    found, expected = (
        model.token_scores(each, bos, eos) for each in (text, text.replace("a", "é"))
    )
    assert found == expected
