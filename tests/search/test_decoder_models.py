"""Fitting models of words, characters and labels to what the labels write."""

import math
import unicodedata

import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder
from tests.corpora import train
from tests.interfaces import both
from tests.recognisers import AZ, BLURRED, LABELS, LETTERS, TEXT, frames_for

PIECES = ["<blk>", "▁the", "▁c", "▁e", "at", "▁s", "▁a", "▁r"]
IN_PIECES = ["▁the", {"▁c": 0.4, "▁e": 0.6}, "at", "▁s", "at"]
PIECE_TEXT = [["▁the", "▁c", "at", "▁s", "at"]] * 3 + [["▁e", "at"], ["▁a", "▁r", "at"]]


@pytest.fixture
def imported(tmp_path):
    """What another tool would make of sentences of tokens: an ARPA file that says nothing else."""

    def make(sentences, order=3):
        lines = [" ".join(map(str, tokens)) for tokens in sentences]
        train(lines, order, "witten-bell").to_arpa(tmp_path / "lm.arpa")
        return ng.load(tmp_path / "lm.arpa")

    return make


def mended(labels, model, steps):
    """Return the text, having checked that the recogniser alone would have given another."""
    frames = frames_for(steps, labels)
    text = CTCDecoder(labels, model).decode(frames)
    assert text != CTCDecoder(labels).decode(frames)
    return text


def blurred(text, right, wrong):
    """The text, with the recogniser leaning to a wrong label at the first `right`."""
    place = text.index(right)
    return [*text[:place], {right: 0.45, wrong: 0.55}, *text[place + 1 :]]


@pytest.mark.parametrize("space", ["|", "<space>", "<sp>", "▁", "_", "␣", "*", "<w>", ""])
@pytest.mark.parametrize("delimiter", [" ", "|"])
def test_another_tools_character_model(imported, space, delimiter):
    model = imported([[space if x == " " else x for x in line] for line in TEXT], 5)
    labels = ["<ctc>", delimiter, *AZ]
    steps = blurred("the cat sat".replace(" ", delimiter), "c", "e")
    assert mended(labels, model, steps) == "the cat sat"
    unsure_space = [*"the", {delimiter: 0.45, "<ctc>": 0.55}, *"cat"]
    expected = "the cat" if space else "thecat"
    assert CTCDecoder(labels, model).decode(frames_for(unsure_space, labels)) == expected


@pytest.mark.parametrize(
    "token", [str, PIECES.index, lambda x: chr(100 + PIECES.index(x))], ids=["name", "id", "nemo"]
)
def test_a_model_of_the_labels(imported, token):
    sentences = [list(map(token, pieces)) for pieces in PIECE_TEXT]
    for model in imported(sentences), train(sentences, 3, "witten-bell"):
        assert mended(PIECES, model, IN_PIECES) == "the cat sat"
        (best,) = CTCDecoder(PIECES, model).decode_nbest(frames_for(IN_PIECES, PIECES), 1)
        tokens = sentences[0] if model._tokenizer.integers else list(map(str, sentences[0]))
        assert best.language == pytest.approx(math.log(10) * model.score(tokens))


def test_models_of_words_and_characters_for_pieces(imported):
    by_character = [list(line.replace(" ", "▁")) for line in TEXT]
    for model in train(TEXT, 3), train(TEXT, 4, unit="char"), imported(by_character):
        assert mended(PIECES, model, IN_PIECES) == "the cat sat"
    upper = [piece.upper() for piece in PIECES]
    steps = ["▁THE", {"▁C": 0.4, "▁E": 0.6}, "AT"]
    assert mended(upper, train(PIECE_TEXT, 3, "witten-bell"), steps) == "THE CAT"


def test_a_model_of_phonemes(imported):
    model = imported([line.split() for line in ["HH AH L OW", "Y EH L OW", "HH AW S"] * 3])
    labels = ["<pad>", "AH", "AW", "EH", "HH", "L", "OW", "S", "Y"]
    assert mended(labels, model, ["HH", "AH", "L", {"AW": 0.55, "OW": 0.45}]) == "HH AH L OW"


def test_numbers_are_words_where_the_labels_spell_them(imported):
    model = imported([["10", "12"], ["10", "11"], ["10", "12"], ["3"]])
    assert mended(["<blank>", " ", *"0123456789"], model, blurred("10 12", "2", "7")) == "10 12"
    dates = train(["14/03/2021", "15/03/2021", "02/11/2020"], 2, "witten-bell")
    steps = [*"14/0", {"8": 0.9, "3": 0.1}, *"/2021"]
    assert mended(["<blank>", *"/0123456789"], dates, steps) == "14/03/2021"


UNSPACED = {
    "thai": (["ฉัน กิน ข้าว", "เขา กิน ข้าว", "ข่าว ดี มาก", "เขา อ่าน ข่าว"], "\u0e49", "\u0e48"),
    "chinese": (["我们 在 公园 散步", "他 是 公司 员工", "工人 在 工作"], "园", "员"),
    "japanese": (["私 は がっこう へ 行く", "かっこう が いい", "私 は 走る"], "が", "か"),
}


@pytest.mark.parametrize("script", UNSPACED)
def test_a_word_model_for_text_without_spaces(script, imported):
    lines, right, wrong = UNSPACED[script]
    text, letters = lines[0].replace(" ", ""), sorted(set("".join(lines)) - {" "})
    by_words = train(lines * 3, 3, "witten-bell")
    for labels in ["<blank>", *letters], ["<blank>", " ", *letters]:
        for model in by_words, imported([line.replace(" ", "") for line in lines * 3], 4):
            assert mended(labels, model, blurred(text, right, wrong)) == text
        (best,) = CTCDecoder(labels, by_words).decode_nbest(frames_for(text, labels), 1)
        assert best.language == pytest.approx(math.log(10) * by_words.score(lines[0]))


def test_pieces_may_span_the_words_of_a_model():
    model = train(UNSPACED["chinese"][0] * 3, 3, "witten-bell")
    labels = ["<blk>", "▁我", "们在公", "园散", "员散", "步", *"他是司工人作"]
    steps = ["▁我", "们在公", {"园散": 0.4, "员散": 0.6}, "步"]
    assert mended(labels, model, steps) == "我们在公园散步"


MODELS = {
    "words": {},
    "punctuation": {"normalize": "punctuation"},
    "characters": {"unit": "char", "order": 5},
}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("foreign", ["£", "7", "٣", "@", "°", "ж", "我"])
@pytest.mark.parametrize("other", ["a", "<blank>", " "])
def test_a_foreign_symbol_is_left_to_the_recogniser(kind, foreign, other):
    labels = [*LETTERS, foreign]
    model = train(TEXT, smoothing="witten-bell", **{"order": 3} | MODELS[kind])
    decoder = CTCDecoder(labels, model, alpha=1.5, beta=2)
    for before, after in ("the ", " cat sat"), ("the c", "t"), ("a cat", ""):
        for share in 0.55, 0.45:
            frames = frames_for([*before, {foreign: share, other: 1 - share}, *after], labels)
            assert (foreign in decoder.decode(frames)) == (share > 0.5)


@pytest.mark.parametrize("kind", MODELS)
def test_words_around_foreign_symbols_are_scored(kind):
    labels = [*LETTERS, *"£250(),"]
    model = train(TEXT, smoothing="witten-bell", **{"order": 3} | MODELS[kind])
    for text in "£250 the cat sat", "the (cat), sat £5", "the cat250":
        assert mended(labels, model, blurred(text, "c", "e")) == text
    plain, marked = (
        CTCDecoder(labels, model).decode_nbest(frames_for(text, labels), 1)[0]
        for text in ("the cat sat", "(the) £ cat, sat")
    )
    assert marked.score - marked.acoustic == pytest.approx(plain.score - plain.acoustic)


def test_a_stray_digit_or_sign_in_the_model_loses_none():
    model = train([*TEXT * 9, "the mp3 [cat]"], 3, "witten-bell", normalize="punctuation")
    labels, text = [*LETTERS, *"0123456789[]"], "the 2530 [3] cat]"
    frames = frames_for([{x: 0.95, "<blank>": 0.05} if x > " " else x for x in text], labels)
    assert CTCDecoder(labels, model).decode(frames) == text


def test_an_accent_that_the_model_lacks_is_left_to_the_recogniser():
    labels = [*LETTERS, "é"]
    decoder = CTCDecoder(labels, train(TEXT, 3, "witten-bell"))
    for share, text in (0.55, "thé cat"), (0.45, "the cat"):
        frames = frames_for([*"th", {"é": share, "e": 1 - share}, *" cat"], labels)
        assert decoder.decode(frames) == text


def test_case_and_attached_punctuation():
    text = ["The cat's hat, then.", "the cat, the hat", "The cat, then"] * 3
    model = train(text, 3, "witten-bell", normalize="lower,punctuation")
    labels = ["", " ", *"Tacehnst,.'|"]
    decoder = CTCDecoder(labels, model, alpha=1, beta=0)
    for end in "at, then.", "at's hat", "at' the":
        (best,) = decoder.decode_nbest(frames_for([*"The ", BLURRED[4], *end], labels), 1)
        assert best.text == f"The c{end}"
        if "' " not in end:
            assert best.language == pytest.approx(math.log(10) * model.score(best.text))
            assert best.score == pytest.approx(best.acoustic + best.language)


@both
@pytest.mark.parametrize("model_case", [str.lower, str.upper, str.capitalize])
@pytest.mark.parametrize("unit", ["word", "char"])
def test_labels_in_another_case_than_the_model(via, model_case, unit):
    model = train([model_case(line) for line in TEXT], 3, "witten-bell", unit=unit)
    upper = [label.upper() for label in LABELS]
    assert via.decode(model, LABELS, frames_for(BLURRED)) == "the cat sat"
    assert via.decode(model, upper, frames_for(BLURRED)) == "THE CAT SAT"


@pytest.mark.parametrize(
    ("lines", "text", "right", "wrong"),
    [
        (["ışık açık", "iyi günler"], "İyi günler", "İ", "I"),
        (["ışık açık", "iyi günler"], "Işık açık", "I", "İ"),
        (["ışık açık", "iyi günler"], "İYİ GÜNLER", "İ", "I"),
        (["IŞIK AÇIK", "İYİ GÜNLER"], "iyi günler", "i", "ı"),
        (["die straße ist", "der rest"], "DIE STRASSE IST", "A", "E"),
        (["DIE STRASSE IST", "DER REST"], "die straße ist", "a", "e"),
        (["ο λογος μας", "το γαλα"], "Ο ΛΟΓΟΣ ΜΑΣ", "Σ", "Τ"),
        (["ο λογος μας", "το γαλα"], "ο λογος μας", "ς", "σ"),
    ],
)
def test_case_in_other_languages(lines, text, right, wrong):
    others = "".join(lines)
    others = others.upper() if text.isupper() else others.lower().replace("\u0307", "")
    labels = ["<blank>", *sorted(set(text + wrong + others))]
    assert mended(labels, train(lines * 3, 2, "witten-bell"), blurred(text, right, wrong)) == text


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("model_form", ["NFC", "NFD"])
@pytest.mark.parametrize("label_form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "lines", [["tiếng việt", "tiềng", "vật tư"], ["한국 사람", "한극", "그 사과"]], ids=["vi", "ko"]
)
def test_unicode_forms(unit, model_form, label_form, lines):
    corpus = [unicodedata.normalize(model_form, line) for line in [lines[0]] * 5 + lines]
    text, other, _ = written = [unicodedata.normalize(label_form, line) for line in lines]
    place = next(n for n, pair in enumerate(zip(text, other, strict=False)) if len(set(pair)) > 1)
    steps = [*text[:place], {text[place]: 0.45, other[place]: 0.55}, *text[place + 1 :]]
    labels = ["<blank>", *sorted(set("".join(written)))]
    assert mended(labels, train(corpus, 4, "witten-bell", unit=unit), steps) == text


def test_letters_in_bytes_are_matched_to_the_models_case():
    labels = ["<blk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    model = train(["мир вам", "мор там", "мир вам"] * 3, 2, "witten-bell")
    steps = blurred([byte + 1 for byte in "Мир вам".encode()], 0xB8 + 1, 0xBE + 1)
    assert mended(labels, model, steps) == "Мир вам"


def test_models_that_cannot_guide_are_refused():
    with pytest.raises(ng.OptionError, match=r"MLE.*resmooth"):
        CTCDecoder(LABELS, train(TEXT, 2, "mle"))
    with pytest.raises(ng.OptionError, match="cannot spell most"):
        CTCDecoder(LABELS, train(["мама мыла раму"]))
    with pytest.raises(ng.OptionError, match="cannot spell most"):
        CTCDecoder(LABELS, train(PIECE_TEXT))
    with pytest.raises(ng.OptionError, match="tokens are numbers"):
        CTCDecoder(LABELS, train([[500, 501]]))
    with pytest.raises(TypeError, match="expected a model"):
        CTCDecoder(LABELS, "model.ngf")


@pytest.mark.parametrize("kind", ["words", "characters", "labels"])
def test_earlier_text_is_the_models_context(kind):
    lines = ["the cat", "a rat"] * 3
    pieces = [["▁the", "▁c", "at"], ["▁a", "▁r", "at"]] * 3
    unit = "char" if kind == "characters" else "word"
    decoder = CTCDecoder(PIECES, train(pieces if kind == "labels" else lines, 4, unit=unit))
    frames = frames_for([{"▁c": 0.5, "▁r": 0.5}, "at"], PIECES)
    assert decoder.decode(frames, context="THE") == "cat"
    assert decoder.stream(context="the rat " * 999 + "a\n").feed(frames).text(True) == "rat"
    (best,) = decoder.decode_nbest(frames, 1, context="the")
    assert best.words == [("cat", 0, 3)]


def test_a_long_name_for_the_space(imported):
    lines = [*TEXT, "quick brown fox"]
    model = imported([["SPACE" if x == " " else x for x in line] for line in lines], 5)
    assert mended(LETTERS, model, [*"the", {" ": 0.45, "<blank>": 0.55}, *"cat"]) == "the cat"


def test_a_model_of_years_is_no_model_of_ids():
    labels = ["<blank>", *map(chr, range(0x4E00, 0x5E00)), *"0123456789"]
    model = train(["1998", "1999", "2020"] * 5, 2, "witten-bell")
    assert mended(labels, model, [*"19", {"3": 0.55, "9": 0.45}, "8"]) == "1998"


def test_the_ids_of_another_tokenizer_are_refused():
    many = ["<blk>", *(f"▁{a}{b}" for a in AZ for b in AZ)]
    for labels, ids in (PIECES, [1, 2, 900, 50_000]), (many, list(range(128))):
        with pytest.raises(ng.OptionError, match="the recogniser's tokenizer"):
            CTCDecoder(labels, train([ids]))
