"""What labels mean, and which column is the blank."""

import io
import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder, Labels
from tests.corpora import train
from tests.interfaces import both
from tests.recognisers import AZ, BLURRED, LABELS, LETTERS, TEXT, frames_for

SCRIPTS = {
    "latin": ["the café is open", "we paid £25 at the café, didn't we?", "the shop is shut."],
    "cyrillic": ["Мама мыла раму", "ёжик съел ещё 3 яблока", "Привет, мир!"],
    "chinese": ["我们在公园散步", "他们在学校上课。", "今天有 3 个人"],
    "devanagari": ["मैं हिन्दी बोलता हूँ", "यह किताब अच्छी है।", "क्षमा कीजिए"],
}
UNSEEN = "𠮷 naïve Щ 😀"


@cache
def model():
    return train(TEXT, 3, "witten-bell")


def sentencepiece_tokenizer(lines, **options):
    spm = pytest.importorskip("sentencepiece")
    size = len(set("".join(lines))) + 12 + 256 * options.get("byte_fallback", False)
    spm.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 20),
        model_writer=(saved := io.BytesIO()),
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    tokenizer = spm.SentencePieceProcessor(model_proto=saved.getvalue())
    return tokenizer, tokenizer.encode, tokenizer.decode


def hugging_face_tokenizer(lines, name, **options):
    tokenizer = getattr(pytest.importorskip("tokenizers"), name)(**options)
    tokenizer.train_from_iterator(lines * 20, vocab_size=330, show_progress=False)

    def decode(ids):
        # Transformers, which calls this library, then closes up apostrophes.
        return tokenizer.decode(ids).replace(" ' ", "'" if "Bert" in name else " ' ")

    return tokenizer, lambda text: tokenizer.encode(text).ids, decode


TOKENIZERS = {
    "unigram": sentencepiece_tokenizer,
    "characters": lambda lines: sentencepiece_tokenizer(lines, model_type="char"),
    "bytes": lambda lines: sentencepiece_tokenizer(lines, model_type="bpe", byte_fallback=True),
    "suffix": lambda lines: sentencepiece_tokenizer(lines, treat_whitespace_as_suffix=True),
    "gpt-2": lambda lines: hugging_face_tokenizer(lines, "ByteLevelBPETokenizer"),
    "bert": lambda lines: hugging_face_tokenizer(lines, "BertWordPieceTokenizer", lowercase=False),
    "</w>": lambda lines: hugging_face_tokenizer(lines, "CharBPETokenizer"),
}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("kind", TOKENIZERS)
def test_sure_frames_give_what_the_tokenizer_decodes(kind, script):
    lines = SCRIPTS[script]
    tokenizer, encode, decode = TOKENIZERS[kind](lines)
    names = [label.name for label in Labels(tokenizer)]
    models = [
        None,
        train(lines, 3, "witten-bell"),
        train(lines[:2], 2, normalize="lower,punctuation"),
        train(lines[:1], 4, "witten-bell", unit="char"),
        train([encode(line) for line in lines], 3, "witten-bell"),
        train([[names[n] for n in encode(line)] for line in lines[:2]], 3, "witten-bell"),
    ]
    for each in models:
        decoder = CTCDecoder(tokenizer, each)
        for line in [*lines, *[UNSEEN] * (kind in ("bytes", "gpt-2"))]:
            frames = frames_for(encode(line), [*names, "blank"], blank=-1)
            if kind == "bert":
                frames = frames_for(encode(line), names)
            (best,) = decoder.decode_nbest(frames, 1)
            assert best.text == decoder.decode(frames) == decode(encode(line)).strip()
            assert [word.text for word in best.words] == best.text.split()


@both
@pytest.mark.parametrize(
    "name",
    ["<pad>", "[PAD]", "", "<blank>", "<blk>", "<ctc>", "<ctc_blank>", "[CTCblank]", "blank"],
)
def test_a_named_blank_is_found_in_any_column(via, name):
    for column in 0, 4, len(AZ) + 1:
        labels = [" ", *AZ]
        labels.insert(column, name)
        frames = frames_for("a cat see", labels, column)
        assert via.decode(model(), labels, frames) == "a cat see"


@pytest.mark.parametrize("name", ["_", "-", "ε", "∅", "0", "ж", "的", "क"])
def test_what_could_be_text_is_the_blank_only_if_stated(name):
    for column, stated in (0, 0), (len(AZ) + 1, -1), (len(AZ) + 1, len(AZ) + 1):
        labels = [" ", *AZ]
        labels.insert(column, name)
        frames = frames_for("a cat see", labels, column)
        assert CTCDecoder(labels, model(), stated).decode(frames) == "a cat see"
        if column or name not in "_-ε∅":
            with pytest.raises(ng.InputError, match="blank="):
                CTCDecoder(labels, model()).decode(frames)


def test_a_leading_dash_is_the_blank_only_where_nothing_else_can_be():
    labels = ["-", "|", *AZ]
    decoder = CTCDecoder(labels)
    assert decoder.decode(frames_for("a|cat", labels)) == "a cat"
    assert decoder.decode(frames_for("a-cat", [*labels, ""], -1)) == "a-cat"
    assert CTCDecoder([*labels, "<b>"]).decode(frames_for("a-b", [*labels, ""], -1)) == "a-b"
    for last in "_", "$":
        with pytest.raises(ng.InputError, match="'-' could be text"):
            CTCDecoder([*labels, last]).decode(frames_for("a-b", [*labels, last], -1))


@pytest.mark.parametrize("text", ["2020", "1002", "9 99"])
def test_a_blank_without_a_label_is_found_first_or_last(text):
    labels = list("0 123456789")
    first = frames_for(text, ["", *labels])
    last = frames_for(text, [*labels, ""], -1)
    decoder = CTCDecoder(labels)
    if text != "9 99":
        assert decoder.decode(first) == text
    assert decoder.decode(np.pad(last, [(0, 50), (0, 0)])) == text
    assert CTCDecoder(labels, blank=0).decode(first) == text
    for stated in -1, len(labels):
        assert CTCDecoder(labels, blank=stated).decode(last) == text


def test_frames_that_fit_two_readings_are_refused():
    """This is "000" with the blank last, and "999" with the blank first."""
    decoder, frames = CTCDecoder("0123456789"), frames_for("000", "0123456789-", -1)
    for decode in decoder.decode, decoder.decode_nbest:
        with pytest.raises(ng.InputError, match="blank=0 or blank=10"):
            decode(frames)


def test_a_stream_waits_for_frames_that_show_the_blank():
    labels, text = [" ", *AZ], "the cat sat " * 20
    stream, words = CTCDecoder(labels, model()).stream(), []
    for frame in frames_for(" " + text, [*labels, ""], -1):
        words += stream.feed([frame]).commit()
    assert words
    assert [word.text for word in words + stream.commit(finished=True)] == text.split()


def test_a_padding_label_beside_a_blank_column():
    labels = ["<unk>", "<pad>", "▁the", "▁c", "at"]
    frames = frames_for(labels[2:], [*labels, ""], -1)
    assert CTCDecoder(labels, model()).decode(frames) == "the cat"
    with pytest.raises(ng.InputError, match="6 columns, but there are 5 labels"):
        CTCDecoder(labels, model()).decode(frames_for(labels[2:], [*labels, ""], 1))


@pytest.mark.parametrize(
    "control",
    ["<unk>", "<sos/eos>", "[unk]", "⁇", " ⁇ ", "<en-US>", "<|endoftext|>", "[laughter]", "#0"],
)
def test_control_labels_never_reach_the_text(control):
    labels = [*LETTERS, control]
    decoder = CTCDecoder(labels, model())
    assert decoder.decode(frames_for([control, *"a c", control, *"at"], labels)) == "a cat"
    assert decoder.decode(frames_for("a cat", LETTERS)) == "a cat"


@pytest.mark.parametrize(
    ("convention", "pieces", "others"),
    [
        ("sentencepiece", ["▁the", "▁c", "at", "▁", "sat"], []),
        ("sentencepiece", ["the▁", "c", "at▁", "sat▁"], []),
        ("sentencepiece", ["▁the▁cat", "▁sat"], ["▁a"]),
        ("byte-level", ["the", "Ġc", "at", "Ġ", "sat"], ["Ġa"]),
        ("wordpiece", ["the", "c", "##at", "sat"], ["#", "##"]),
        ("@@", ["the", "c@@", "at", "sat"], ["@"]),
        ("</w>", ["the</w>", "c", "at", "</w>", "sat</w>"], []),
        ("words", ["the", "cat", "sat"], ["a"]),
        ("characters", ["th", "e", "|", "c", "at", "|", "s", "at"], [*"ath"]),
        ("characters", [*"the", "<space>", *"cat", "<space>", *"sat"], ["|"]),
        ("characters", [" the", " c", "at", " sat"], [" ", *"acehst"]),
    ],
)
def test_conventions(convention, pieces, others):
    labels = ["<blank>", *dict.fromkeys(pieces + others)]
    assert Labels(labels).convention == convention
    assert CTCDecoder(labels, model()).decode(frames_for(pieces, labels)) == "the cat sat"


@pytest.mark.parametrize("odd", ["▁", "Ġ", "##s", "▁x", "a@@", "x</w>", "|", "ff"])
def test_one_odd_label_among_thousands_is_text(odd):
    characters = [*map(chr, range(0x21, 0x7C)), *map(chr, range(0x4E00, 0x5E00))]
    labels = ["blank", *characters, odd]
    assert CTCDecoder(labels).decode(frames_for(["a", odd, "一"], labels)) == f"a{odd}一"


@pytest.mark.parametrize(
    ("phonemes", "others"), [("HH AH L OW", ["|", "AA", "SH"]), ("h ə l oʊ", [*"ptkbdɡʃ"])]
)
def test_phonemes_stand_apart(phonemes, others):
    labels = ["<pad>", *phonemes.split(), *others]
    assert CTCDecoder(labels).decode(frames_for(phonemes.split(), labels)) == phonemes


def test_wordpiece_contractions_are_scored_as_words():
    labels = ["[PAD]", "we", "don", "won", "do", "'", "t", "n't", "know", "##s", "."]
    decoder = CTCDecoder(labels, train(["we don't know .", "we won"] * 3, 3, "witten-bell"))
    for middle in [{"don": 0.4, "won": 0.6}, "'", "t"], ["do", "n't"]:
        assert decoder.decode(frames_for(["we", *middle, "know", "."], labels)) == "we don't know."


@both
def test_literal_and_stated_delimiters(via):
    assert via.decode(model(), LABELS, frames_for([*"||a_", "<s>", *"c||at|"])) == "a_c at"
    assert via.decode(model(), LABELS, frames_for("a|c_at"), delimiter="_") == "a|c at"
    assert via.decode(model(), LABELS, frames_for("a|c_at"), delimiter="") == "a|c_at"
    labels = [*LABELS, " "]
    frames = frames_for("a|c at", labels)
    assert via.decode(model(), labels, frames) == "a|c at"
    assert via.decode(model(), labels, frames, delimiter="|") == "a c at"


def test_the_reading_can_be_printed_and_overruled():
    names = ["<blk>", "▁a", "[noise]", "<0xC3>", "sil"]
    assert str(CTCDecoder(names).labels).splitlines() == [
        "5 labels: sentencepiece, with the blank in column 0",
        "     0  '<blk>'      writes nothing",
        "     1  '▁a'         writes ' a'",
        "     2  '[noise]'    writes nothing",
        "     3  '<0xC3>'     writes '\\\\xc3'",
        "     4  'sil'        writes 'sil'",
    ]
    frames = frames_for(["▁a", "[noise]", "sil"], names)
    stated = Labels(names, meanings={"[noise]": " [noise] ", "sil": ""})
    assert CTCDecoder(stated).decode(frames) == "a [noise]"
    assert CTCDecoder(names, convention="characters").decode(frames) == "▁asil"
    with pytest.raises(ng.OptionError, match="'sp', which is not among"):
        Labels(names, meanings={"sp": ""})
    with pytest.raises(ng.OptionError, match="to Labels"):
        CTCDecoder(stated, blank=0)
    with pytest.raises(ng.OptionError, match="blank=0 is 'a'; you probably mean blank=2"):
        Labels(["a", "b", "[PAD]"], blank=0)


def test_bytes_that_are_no_character_read_as_python_reads_them():
    labels = ["<blk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    decoder, random = CTCDecoder(labels, label_threshold=1), np.random.default_rng(0)
    for _ in range(200):
        data = bytes(random.choice(list("a é我😀".encode() + b"\xff"), 6).tolist())
        (best,) = decoder.decode_nbest(frames_for([byte + 1 for byte in data], labels), 1)
        assert [word.text for word in best.words] == data.decode(errors="replace").split()


COLUMNS = {label: column for column, label in enumerate(LABELS)}
LABEL_FILES = {
    "list.json": json.dumps(LABELS, indent=1),
    "vocab.json": json.dumps(COLUMNS, sort_keys=True),
    "nested.json": json.dumps({"eng": COLUMNS}),
    "from-1.json": json.dumps({label: n for label, n in COLUMNS.items() if n}),
    "alphabet.json": json.dumps({"labels": ["", " ", *LABELS[2:]], "is_bpe": False}),
    "tokenizer.json": json.dumps(
        {
            "added_tokens": [{"id": 10, "content": "<s>"}],
            "model": {"vocab": [[label, -1.5] for label in LABELS[:-1]]},
        }
    ),
    "tokens.txt": "".join(f"{label} {n}\n" for label, n in COLUMNS.items()) + "#0 11\n#1 12\n",
    "spaced.txt": "".join(f"{label.replace('|', ' ')} {n}\n" for label, n in COLUMNS.items()),
    "syms.txt": "".join(f"{x.replace('|', '<space>')}\t{n}\n" for x, n in sorted(COLUMNS.items())),
    "pieces.vocab": "".join(f"{label}\t-{n}.5\n" for label, n in COLUMNS.items()),
    "vocab.txt": "\n".join(LABELS),
    "alphabet.txt": "# One label a line.\n" + "\n".join(LABELS).replace("|", " ") + "\n",
}


@pytest.mark.parametrize("name", LABEL_FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_label_files(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text(LABEL_FILES[name], encoding, newline=newline)
    for path in tmp_path / name, str(tmp_path / name):
        assert CTCDecoder(path, model()).decode(frames_for(BLURRED)) == "the cat sat"


@pytest.mark.parametrize("space", [[" "], []])
def test_a_paddleocr_dictionary(tmp_path, space):
    """Its columns are the blank, the dictionary's lines, and perhaps the space."""
    characters = [*map(chr, range(0x21, 0x7F)), *"▁Ġ\u2028我们"]
    (tmp_path / "dict.txt").write_text("\n".join(characters) + "\n", "utf-8")
    text = "a|b▁我" + " cat" * len(space)
    frames = frames_for(text, ["", *characters, *space])
    assert CTCDecoder(tmp_path / "dict.txt", model()).decode(frames) == text


def test_a_processor_and_its_tokenizers_delimiter():
    tokenizer = SimpleNamespace(get_vocab=lambda: COLUMNS, word_delimiter_token="_")
    decoder = CTCDecoder(SimpleNamespace(tokenizer=tokenizer))
    assert decoder.decode(frames_for("a_c|t")) == "a c|t"


@pytest.mark.parametrize("names", [["_", "|", *AZ, "<pad>"], ["<unk>", "_", "|", *AZ]])
def test_a_sign_that_behaves_like_the_blank_is_not_written(names):
    decoder, frames = CTCDecoder(names), frames_for("a|cat", names, names.index("_"))
    for decode in decoder.decode, decoder.decode_nbest:
        with pytest.raises(ng.InputError, match=f"blank={names.index('_')} for '_'"):
            decode(frames)
    silent = next(column for column, name in enumerate(names) if len(name) > 1)
    assert decoder.decode(frames_for("a_b_c", names, silent)) == "a_b_c"


def test_a_label_that_lasts_long_is_not_the_blank():
    frames = frames_for("000120", "0123456789-", -1).repeat([3, 1] * 6, axis=0)
    assert CTCDecoder("0123456789").decode(frames) == "000120"


def test_a_tokenizer_names_its_padding():
    names = ["|", *AZ, "PAD"]
    tokenizer = SimpleNamespace(
        get_vocab=lambda: {x: names.index(x) for x in names}, pad_token="PAD"
    )
    assert CTCDecoder(tokenizer).decode(frames_for("a|cat", names, -1)) == "a cat"


@pytest.mark.parametrize(
    ("names", "steps", "text"),
    [
        (
            [*map(chr, range(0x4E00, 0x5E00)), "hello", "world"],
            ["一", "丁", "hello", "world"],
            "一丁 hello world",
        ),
        ([*"abdefghiklmnoprstuvwxyzɖɛƒɣŋɔʋ"], "ɖevi", "ɖevi"),
        (["x@@", " ", *AZ], "a cat", "a cat"),
        (["@@UNKNOWN@@", "[s]", " ", *AZ], ["a", "[s]", "@@UNKNOWN@@", "t"], "at"),
        ([*map(chr, range(0x21, 0x7F))], "a|b", "a|b"),
    ],
    ids=["words and Chinese", "Ewe", "one mark", "controls", "all signs"],
)
def test_mixed_and_unusual_label_sets(names, steps, text):
    labels = ["[CTCblank]", *names]
    assert CTCDecoder(labels).decode(frames_for(steps, labels)) == text


def test_a_string_with_a_letter_twice_is_a_path(tmp_path):
    (tmp_path / "tokens.lst").write_text("<blk>\n|\na\n")
    assert len(Labels(str(tmp_path / "tokens.lst"))) == 3
    with pytest.raises(FileNotFoundError):
        Labels("facebook/wav2vec2-base")
