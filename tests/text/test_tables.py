"""Tables as sources: files, data frames and Arrow's tables."""

import csv
import gzip
import io
import json
import lzma
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from _ngram_core.text import files
from _ngram_core.text.sources import Reader
from tests.interfaces import Refusal, both, call

TEXTS = ['she said, "café"', "the cat\nsat; on\tthe mat", None, "the cat"]
LINES = ['she said, "café"', "the cat", "sat; on the mat", "the cat"]
MODEL = ng.train(LINES)


def records(field="text", texts=TEXTS):
    return [{"id": number, field: text, "url": "x y"} for number, text in enumerate(texts)]


def columns(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def delimited(rows, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()


def parquet(rows):
    pyarrow, out = pytest.importorskip("pyarrow"), io.BytesIO()
    table = pyarrow.Table.from_pylist(rows)
    pytest.importorskip("pyarrow.parquet").write_table(table, out, row_group_size=3)
    return out.getvalue()


FILES = {
    "a.jsonl": json_lines,
    "a.NDJSON.gz": lambda rows: gzip.compress(json_lines(rows)),
    "lines.json": json_lines,
    "array.json": lambda rows: json.dumps(rows).encode(),
    "array.jsonl": lambda rows: json.dumps(rows).encode(),
    "indented.json": lambda rows: json.dumps(rows, indent=2).encode("utf-8-sig"),
    "joined.json": lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows).encode(),
    "a.csv": delimited,
    "excel.csv": lambda rows: b"\xef\xbb\xbf" + delimited(rows, delimiter=";"),
    "joined.csv": lambda rows: delimited(rows[:2]) + b"\xef\xbb\xbf" + delimited(rows[2:]),
    "quoted.csv.xz": lambda rows: lzma.compress(delimited(rows, quoting=csv.QUOTE_ALL)),
    "a.tsv": partial(delimited, delimiter="\t"),
    "a.parquet": parquet,
    "a.parquet.gz": lambda rows: gzip.compress(parquet(rows)),
}


def saved(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def texts_of(source):
    return [row.text for rows in Reader().blocks_and_rows(source) for row in rows.rows]


@both
@pytest.mark.parametrize("field", ["text", "TEXT", "body"])
@pytest.mark.parametrize("name", FILES)
def test_a_table_reads_as_its_text(via, name, field, tmp_path):
    data = FILES[name](records(field))
    options = {} if field.lower() == "text" else {"text_field": field}
    for source in saved(tmp_path, name, data), saved(tmp_path, "part-0", data), data:
        assert via.train(source, **options).fingerprint == MODEL.fingerprint
        assert via.evaluate(MODEL, source, **options) == pytest.approx(vars(MODEL.evaluate(LINES)))


@pytest.mark.parametrize("name", FILES)
def test_each_row_gets_one_score(name, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 11)
    path = saved(tmp_path, name, FILES[name](records(texts=[*TEXTS, "\n \r\ncat\r"])))
    for eos in True, False:
        score = partial(MODEL.score, eos=eos)
        expected = [score(LINES[0]), score(LINES[1]) + score(LINES[2]), score("")]
        found = np.concatenate(list(MODEL.score_stream(path, eos=eos)))
        assert found["logprob"] == pytest.approx([*expected, score("the cat"), score("cat")])


@both
@pytest.mark.parametrize("name", FILES)
def test_a_missing_column_lists_the_columns(via, name, tmp_path):
    path = saved(tmp_path, name, FILES[name](records("body")))
    plain = "" if "parquet" in name else r".*text_field=None \(--plain\)"
    with pytest.raises(ng.InputError, match=f"'id', 'body', 'url'.*--text-field{plain}"):
        via.train(path)


@both
@pytest.mark.parametrize("make", [json_lines, delimited])
def test_a_piped_table_without_the_column(via, make):
    with pytest.raises(ng.InputError, match="the columns are 'id', 'body', 'url'"):
        via.train(make(records("body")))


@both
@pytest.mark.parametrize("delimiter", "\t,;|")
@pytest.mark.parametrize(
    "table",
    [
        "id,body\n1,hello\n2,good day\n",
        '"id","review text"\n1,"good, and\nlong"\n',
        ",client_id,satz\n0,7,guten Tag\n",
        "id,sentence\n",
    ],
)
def test_a_piped_table_in_any_dialect_is_not_plain_text(via, table, delimiter):
    with pytest.raises(ng.InputError, match="there is no column 'text'"):
        via.train(table.replace(",", delimiter).encode())


@pytest.mark.parametrize(
    "text",
    [
        "Yes,sir\nI will go,he said\nand then left\n",
        "Text|Home|About\nwelcome to our site\n",
        "text\tme\nwhen you land\n",
        "hello\tbonjour\ngood day\tbon jour\nthe cat\tle chat\na dog\tun chien\n",
        "the\tbody\nwas found\tthere\nat dawn\nby a dog\n",
        '{"text": "hi"} he typed\nand left\n',
    ],
)
def test_prose_under_a_line_like_a_header(text):
    assert ng.train(io.StringIO(text)).fingerprint == ng.train(text.splitlines()).fingerprint


def test_any_file_can_be_read_as_plain_text(tmp_path):
    lines = ['{"text": "a b"}', "c, d"]
    path = saved(tmp_path, "a.jsonl", "\n".join(lines).encode())
    model = ng.train(path, text_field=None, output=tmp_path / "model")
    assert model.fingerprint == ng.train(lines).fingerprint
    call("train", path, "--plain", output=tmp_path / "again")
    assert ng.load(tmp_path / "again").fingerprint == model.fingerprint
    for flag in "--plain", "--no-jsonl":
        scores = list(map(float, call("score", model.path, path, flag)))
        assert scores == pytest.approx(model.score_batch(lines))


@pytest.mark.parametrize(
    "first_line",
    [
        "text",
        "text, speech, vision",
        "{laughs} well",
        '["a"] b',
        "[{x}]",
        '{"a"} b',
        "a;b",
        "yes,no",
        "{",
    ],
)
def test_sentences_that_resemble_a_table(first_line):
    lines = [first_line, "the cat"]
    assert ng.train(io.StringIO("\n".join(lines))).fingerprint == ng.train(lines).fingerprint


@pytest.mark.parametrize(
    "value",
    [
        TEXTS,
        columns(records()),
        {name: dict(enumerate(cells)) for name, cells in columns(records()).items()},
        {"text": "\n".join(LINES)},
    ],
    ids=["strings", "columns", "pandas", "one document"],
)
def test_other_shapes_of_json(value, tmp_path):
    path = saved(tmp_path, "a.json", json.dumps(value).encode())
    assert ng.train(path).fingerprint == MODEL.fingerprint


@given(
    texts=st.lists(st.text('ab ,;"\\\n[]{}é\U0001f600'), min_size=1, max_size=6),
    name=st.sampled_from([name for name in FILES if "joined" not in name and "parq" not in name]),
    block_bytes=st.sampled_from([7, 1 << 19]),
)
def test_the_standard_librarys_tables_read_back(texts, name, block_bytes):
    file = io.BytesIO(FILES[name](records(texts=texts)))
    file.name = name
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", block_bytes)
        assert [text.strip() for text in texts_of(file)] == [text.strip() for text in texts]


def test_quotes_are_text_in_a_tsv_file_that_does_not_quote(tmp_path):
    texts = ['"Stop," he said', '"It goes on', "and on", 'and ends."', 'a 5" nail', '"unclosed']
    for header, row in ("id\ttext\n", "1\t{}\n"), ("text\tid\n", "{}\t1\n"):
        data = header + "".join(map(row.format, texts))
        assert texts_of(saved(tmp_path, "a.tsv", data.encode())) == texts


@pytest.mark.parametrize("name", ["a.jsonl", "array.json", "a.csv", "a.tsv"])
def test_a_document_of_many_blocks(name, tmp_path):
    texts = ["a b\n" * 500_000, "c"]
    assert texts_of(saved(tmp_path, name, FILES[name](records(texts=texts)))) == texts


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_table_in_another_encoding(encoding, tmp_path):
    path = saved(tmp_path, "a.csv", delimited(records()).decode().encode(encoding))
    with pytest.raises(ng.InputError, match=r"line \d: .*encoding="):
        ng.train(path)
    assert ng.train(path, encoding=encoding).fingerprint == MODEL.fingerprint


@both
@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "a.csv",
            b"id,text\n1,a\n2,b, c\n",
            "line 3: the header has 2 columns, but this row has 3",
        ),
        ("a.csv", b'id,text\n1,"a\nb"\nc\n', "line 4: the header has 2 columns"),
        ("a.csv", b'id,text\n1,a\n2,"b\n3,c\n', "line 3: this row's quotes do not pair up"),
        ("a.csv", b"text,text\na,b\n", "two columns 'text'"),
        ("a.csv", b"the cat sat\nthe dog\n", "the columns are 'the cat sat'.*--plain"),
        ("a.tsv", b"id\ttext\n1\ta\tb\n", "line 2: the header has 2 columns"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": 5}\n', "line 3: 'text' holds 5"),
        ("a.jsonl", b'{"text": ["a", "b"]}\n', "line 1: .* is not a string"),
        ("a.jsonl", b'{"text": "a"}\n{"body": "b"}\n', "line 2: there is no column 'text'"),
        ("a.json", b'[{"text": "a"},\n{"text": "b"}', "line 2: this is not valid JSON"),
        ("a.json", b'[{"text": "a"},\n{"text": "b"},\n', "line 3: this is not valid JSON"),
        ("a.json", b'[\n{"text": "a"},\n{"text": b}]', "line 3: this is not valid JSON"),
        ("a.json", b'{"data": [{"text": "a"}]}', "the columns are 'data'"),
        ("a.json", b"[]", "empty"),
    ],
)
def test_bad_tables(via, name, data, message, tmp_path):
    with pytest.raises(ng.InputError, match=message):
        via.train(saved(tmp_path, name, data))


def test_parquet_that_cannot_be_read(tmp_path, monkeypatch):
    data = parquet(records())
    with pytest.raises(ng.InputError, match="cut cannot be read as Parquet"):
        ng.train(saved(tmp_path, "cut", data[:-20]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ng.UnsupportedError, match=r"ngram-fast\[parquet\]"):
        ng.train(saved(tmp_path, "whole", data))


def pandas_frame(rows, **options):
    return pytest.importorskip("pandas").DataFrame(rows, **options)


def arrow_table(rows):
    return pytest.importorskip("pyarrow").Table.from_pylist(rows)


FRAMES = {
    "pandas": pandas_frame,
    "pandas with NA": lambda rows: pandas_frame(rows).convert_dtypes(),
    "pandas with odd labels": lambda rows: pandas_frame(rows, index=[7, 7, 1, 0]).assign(read=1),
    "arrow": arrow_table,
    "arrow batch": lambda rows: arrow_table(rows).to_batches()[0],
    "numpy": lambda rows: np.array(
        [tuple(row.values()) for row in rows], [(name, object) for name in rows[0]]
    ),
}
IN_PIECES = {
    "dicts": iter,
    "arrow reader": lambda rows: arrow_table(rows).to_reader(2),
    "pandas chunks": lambda rows: pytest.importorskip("pandas").read_csv(
        io.BytesIO(delimited(rows)), chunksize=2
    ),
}


@pytest.mark.parametrize("kind", FRAMES | IN_PIECES)
def test_tables_in_memory(kind):
    make = (FRAMES | IN_PIECES)[kind]
    assert ng.train(make(records())).fingerprint == MODEL.fingerprint
    found = MODEL.perplexity(make(records("Body")), text_field="body")
    assert found == pytest.approx(MODEL.perplexity(LINES))
    with pytest.raises(ng.InputError, match="the columns are 'id', 'body', 'url'"):
        ng.train(make(records("body")))
    with pytest.raises(ng.InputError, match="row 1: 'id' holds"):
        ng.train(make(records()), text_field="id")


@pytest.mark.parametrize("kind", [kind for kind in FRAMES if kind != "numpy"])
def test_a_column_holds_sentences_and_null_is_none(kind):
    table = FRAMES[kind](records(texts=["a b", None, "the cat", "c"]))
    assert ng.train(table["text"]).fingerprint == ng.train(["a b", "the cat", "c"]).fingerprint
    expected = MODEL.score_batch(["a b", "", "the cat", "c"])
    assert MODEL.score_batch(table["text"]) == pytest.approx(expected)
    assert MODEL.score_batch(table) == pytest.approx(expected)


@pytest.mark.parametrize("make", [pandas_frame, arrow_table])
def test_a_table_is_never_read_as_the_names_of_its_columns(make):
    table = make(records("text"))
    with pytest.raises(ng.OptionError, match="must be a list"):
        ng.train(["a b"], vocabulary=table)
    for ask in MODEL.score, MODEL.predict, lambda item: MODEL.score_batch([item]):
        with pytest.raises(TypeError, match=r"table|Table"):
            ask(table)


def test_every_call_takes_the_text_field(tmp_path):
    table = saved(tmp_path, "a.csv", delimited(records("body")))
    other = ng.train(["the cat"])
    for make in (
        lambda text, **field: ng.train(text, 2, "interpolated", tune_on=text, **field),
        lambda text, **field: ng.train_classes(text, 2, 2, **field),
        lambda text, **field: ng.mix([MODEL, other], tune_on=text, **field),
        lambda text, **field: ng.merge([MODEL, other], "interpolated", tune_on=text, **field),
        lambda text, **field: other.resmooth("interpolated", tune_on=text, **field),
        other.extend,
    ):
        assert make(table, text_field="body").fingerprint == make(LINES).fingerprint
    compare = partial(ng.compare, smoothings=["add-one"])
    assert compare(table, table, text_field="body") == compare(LINES, LINES)
    sizes = ng.train_arpa(table, tmp_path / "lm.arpa", 2, "witten-bell", text_field="body")
    assert sizes == ng.train_arpa(LINES, tmp_path / "lm.arpa", 2, "witten-bell")


@pytest.mark.parametrize(
    "verb",
    [
        "train TEXT -o OUT --classes=2",
        "compare TEXT --test TEXT --smoothings=add-one",
        "perplexity MODEL TEXT",
        "score MODEL TEXT",
        "bench MODEL TEXT --seconds=0",
        "extend MODEL TEXT -o OUT",
        "resmooth MODEL -o OUT --smoothing=interpolated --tune-on TEXT",
        "merge MODEL MODEL -o OUT --smoothing=interpolated --tune-on TEXT",
        "mix MODEL MODEL -o OUT --tune-on TEXT",
    ],
)
def test_every_verb_takes_the_text_field(verb, tmp_path):
    names = {name: tmp_path / name for name in ("MODEL", "OUT")}
    names["TEXT"] = saved(tmp_path, "a.csv", delimited(records("body")))
    ng.train(LINES, output=names["MODEL"])
    arguments = [names.get(word, word) for word in verb.split()]
    with pytest.raises(Refusal, match="no column 'text'"):
        call(*arguments)
    assert call(*arguments, text_field="body")
