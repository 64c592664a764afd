"""Scoring and filtering documents."""

import datetime
import gzip
import io
import json
import math
import operator

import numpy as np
import pytest

import ngram_fast as ng
from _ngram_core.text.sources import Reader
from tests import command
from tests.corpora import train
from tests.interfaces import Refusal, call
from tests.text.test_tables import FILES, parquet, records, saved


@pytest.fixture
def model(corpus, tmp_path):
    return train(corpus, 3, "kneser-ney", output=tmp_path / "model", normalize="lower")


def score(model, text, *arguments, **options):
    return call("score", model.path, "--jsonl", *arguments, stdin=text.encode(), **options)


def test_each_document_gets_its_perplexity(model, held_out, tmp_path):
    texts = ["\n".join(held_out[i : i + i % 5 + 1]) for i in range(150)]
    texts += ["W1 é\r\n\r\nw2\rw3\n", "w1 \u2028 w2"]
    documents = [{"id": i, "text": text, "more": {"a": [1]}} for i, text in enumerate(texts)]
    lines = "\r\n\r\n".join(json.dumps(document, ensure_ascii=False) for document in documents)
    (path := tmp_path / "crawl.jsonl.gz").write_bytes(gzip.compress(lines.encode("utf-8-sig")))
    expected = [model.perplexity(text.replace("\r", "\n").split("\n")) for text in texts]
    found = list(map(json.loads, call("score", model.path, path)))
    assert [document.pop("perplexity") for document in found] == pytest.approx(expected)
    unknown = [model.evaluate(text.replace("\r", "\n").split("\n")).unknown for text in texts]
    assert [document.pop("unknown_words") for document in found] == unknown
    assert found == documents

    least, most = sorted(expected)[30] + 1e-6, sorted(expected)[90] + 1e-6
    kept = score(model, lines, min_perplexity=least, max_perplexity=most)
    ids = [i for i, value in enumerate(expected) if least <= value <= most]
    assert [json.loads(line)["id"] for line in kept] == ids


def test_the_rest_is_passed_on_as_written(model):
    line = '{"n": 1.10000000000000000001,"body":"w1 \\ud800"}'
    (found,) = score(model, line, text_field="body", perplexity_field="ppl")
    assert found.startswith(line[:-1] + ', "ppl": ')
    assert json.loads(found)["ppl"] == pytest.approx(model.perplexity(["w1 unknown"]))


def test_scoring_again_replaces_the_perplexity(model):
    (found,) = score(model, '{"perplexity": 1, "text": "w1", "unknown_words": 7}')
    perplexity = pytest.approx(model.perplexity(["w1"]))
    expected = [("text", "w1"), ("perplexity", perplexity), ("unknown_words", 0)]
    assert json.loads(found, object_pairs_hook=list) == expected


def test_a_document_without_words_has_none_and_passes_no_limit(model):
    for opening in '{"text": " \\n"', '{"text": null':
        assert score(model, opening + "}") == [
            opening + ', "perplexity": null, "unknown_words": 0}'
        ]
    assert score(model, '{"text": ""}', max_perplexity=1e9) == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "w1"', "not one JSON object"),
        ('["w1"]', "--text-field"),
        ('{"text": 7}', "--text-field"),
        ("[" * 100_000, "recursion"),
    ],
    ids=range(4),
)
def test_bad_documents(model, line, message):
    with pytest.raises(Refusal, match=f"line 3: .*{message}"):
        score(model, f'{{"text": "w1"}}\n\n{line}\n')


def test_a_limit_keeps_plain_lines_as_they_are(model):
    limit = model.perplexity(["w1 w2"]) + 1
    stdin = b"qq zz\n\nW1  w2\r\nw1 w2"
    assert call("score", model.path, stdin=stdin, max_perplexity=limit) == ["W1  w2", "w1 w2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--perplexity-field=ppl"], "--jsonl"),
        (["--unknown-field=Text"], "different fields"),
        (["--max-perplexity=9", "--json"], "leave out --json"),
        (["--max-perplexity=9", "--no-eos"], "whole documents"),
        (["--max-difference=0"], "--general-model"),
        (["--normalize=lower"], "--sentencepiece"),
    ],
)
def test_options_that_do_not_fit(model, options, message):
    with pytest.raises(Refusal, match=message):
        call("score", model.path, *options, stdin=b"w1")


def test_the_library_takes_documents_in_every_form(model, held_out, tmp_path):
    texts = ["\n".join(held_out[i : i + i % 5 + 1]) for i in range(100)] + ["w1\rw2", " ", None]
    rows = [{"body": text} for text in texts]
    path = saved(tmp_path, "a.jsonl", FILES["a.jsonl"](rows))
    printed = [json.loads(line) for line in call("score", model.path, path, text_field="body")]
    for source in texts, iter(texts), rows, path, [path]:
        scores = ng.score_documents(model, source, text_field="body")
        assert scores["perplexity"][:-2].tolist() == [row["perplexity"] for row in printed[:-2]]
        assert scores["unknown"].tolist() == [row["unknown_words"] for row in printed]
        assert np.isnan(scores["perplexity"][-2:]).all()
    lines = ng.score_documents(model, io.StringIO("\n".join(["", *held_out])))
    assert lines["logprob"] == pytest.approx(model.score_batch(["", *held_out]))
    assert ng.score_documents(model, [])["perplexity"].shape == (0,)
    with pytest.raises(TypeError, match="a document is a string"):
        ng.score_documents(model, [["w1", "w2"]])
    with pytest.raises(TypeError, match="from train or load"):
        ng.score_documents(model, texts, general_model=model.path)


def test_documents_are_read_as_they_are_scored(model):
    read, lags = [], []

    def documents():
        for _ in range(50_000):
            read.append(None)
            yield "w1"

    def progress(stage, done, total):
        lags.append(len(read) - done)

    assert len(ng.score_documents(model, documents(), threads=2, progress=progress)) == 50_000
    assert max(lags) < 25_000


def test_scoring_again_leaves_the_rest_as_written(model):
    rest = '"text":"w1 é", "n" : [1e999, {"perplexity": 0.10000000000000000001}], "m":' + "9" * 5000
    (found,) = score(model, f'{{ "perplexity" : 1 ,{rest}, "perplexity": {{}} }}')
    assert found.startswith(f'{{{rest}, "perplexity": ')
    with pytest.raises(Refusal, match="must be a number"):
        score(model, "", max_perplexity="nan")


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_table_gives_json_lines(model, name, tmp_path):
    texts = ["w1 w2\nw3", 'w2, "é"', "w4"]
    data = FILES[name](records(texts=texts))
    lines = call("score", model.path, saved(tmp_path, name, data))
    assert call("score", model.path, stdin=data) == lines
    for number, (text, found) in enumerate(zip(texts, map(json.loads, lines), strict=True)):
        expected = model.evaluate(text.split("\n"))
        assert (int(found["id"]), found["text"], found["url"]) == (number, text, "x y")
        assert found["perplexity"] == pytest.approx(expected.perplexity)
        assert found["unknown_words"] == expected.unknown


def test_parquet_values_that_json_lacks(model):
    row = {"text": b"w1", "day": datetime.date(2020, 1, 2), "raw": b"\xff", "more": [math.nan]}
    (found,) = call("score", model.path, stdin=parquet([row]))
    assert found.startswith('{"text": "w1", "day": "2020-01-02", "raw": "/w==", "more": [null], ')


def test_the_command_says_how_many_it_kept(model):
    stdin = b'{"text": "w1 w2"}\n{"text": "qq zz"}\n{"text": null}\n'
    limit = model.perplexity(["w1 w2"]) + 1
    result = command.run("score", model.path, "--max-perplexity", limit, stdin=stdin)
    assert len(result.stdout.splitlines()) == 1
    assert result.stderr.splitlines() == [b"ngram-fast: note: kept 1 of 3 documents"]


def test_tables_and_plain_text_are_not_mixed(model, tmp_path):
    table, text = saved(tmp_path, "a.csv", b"text\nw1\n"), saved(tmp_path, "a.txt", b"w1\n")
    with pytest.raises(Refusal, match="score them apart"):
        call("score", model.path, table, text)
    with pytest.raises(Refusal, match="are for plain text"):
        call("score", model.path, table, "--no-eos")


@pytest.mark.parametrize("item", ["w1 " * 100_000, ["w1"] * 300_000], ids=["text", "tokens"])
def test_long_items_are_read_a_few_at_a_time(item):
    items = iter([item] * 21)
    blocks = Reader().blocks(items)
    assert len(next(blocks)) == 2
    assert operator.length_hint(items) >= 18
    assert sum(map(len, blocks)) == 19


def test_a_missing_document_has_no_perplexity(model):
    scores = ng.score_documents(model, [math.nan, "w1", None])
    assert np.isnan(scores["perplexity"]).tolist() == [True, False, True]


def test_limits_that_nothing_could_pass(model):
    with pytest.raises(Refusal, match="above --max-perplexity"):
        score(model, '{"text": "w1"}', "--min-perplexity", "5", "--max-perplexity", "2")
