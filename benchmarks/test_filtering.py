"""Filtering raw documents with a model made as CCNet's are, against kenlm and sentencepiece."""

import json
import re
import subprocess
import sys
import unicodedata
from itertools import islice

import pytest

import ngram_fast as ng
from tests import ccnet

kenlm = pytest.importorskip("kenlm")
sentencepiece = pytest.importorskip("sentencepiece")

TRAINING_LINES, PIECE_TRAINING_LINES, PIECES = 400_000, 30_000, 32_000
LINES_PER_DOCUMENT = 25
# The peer does not use the tests' slow reference, which would flatter us.
PUNCTUATION = str.maketrans(ccnet.IN_ASCII)
DIGIT, CONTROL = re.compile(r"\d"), re.compile(r"[\x00-\x1f\x7f-\x9f]")


def normalized(text):
    text = unicodedata.normalize("NFD", text.strip().lower())
    if not text.isascii():
        text = "".join([each for each in text if unicodedata.category(each) != "Mn"])
    return CONTROL.sub("", DIGIT.sub("0", text).translate(PUNCTUATION))


class Pipeline:
    """A SentencePiece model, and a 5-gram of its pieces in both tools' files."""

    def __init__(self, builds):
        with open(builds.texts / "train.txt", encoding="utf-8") as file:
            lines = list(map(normalized, islice(file, TRAINING_LINES)))
        self.pieces = ccnet.piece_model(
            lines[:PIECE_TRAINING_LINES],
            builds.folder / "sp.model",
            vocab_size=PIECES,
            hard_vocab_limit=False,
            num_threads=2,
        )
        self.processor = sentencepiece.SentencePieceProcessor(str(self.pieces))
        text = builds.folder / "pieces.txt"
        split = (" ".join(self.processor.encode_as_pieces(line)) for line in lines)
        text.write_text("\n".join(split) + "\n", "utf-8")
        lmplz = ["lmplz", "-o", 5, "-S", "1G", "--discount_fallback", "--text", text, "--arpa"]
        arpa = builds.run("pieces.arpa", lambda out: [*lmplz, out]).path
        binary = builds.run("pieces.bin", lambda out: ["build_binary", arpa, out])
        self.peer = kenlm.Model(binary.warm())
        self.model = ng.load(builds.command("pieces.ngf", "convert", binary.path).warm())

    def peer_perplexity(self, document):
        pieces = " ".join(self.processor.encode_as_pieces(normalized(document)))
        return 10 ** (-self.peer.score(pieces) / (len(pieces.split()) + 1))


@pytest.fixture(scope="module")
def pipeline(builds):
    return Pipeline(builds)


@pytest.fixture(scope="module")
def documents(texts):
    """Most web pages have some typographic punctuation, which takes Python's slower paths."""
    lines = (texts / "heldout.txt").read_text("utf-8").splitlines()
    starts = range(0, len(lines), LINES_PER_DOCUMENT)
    return ["\u201c" + "\n".join(lines[start : start + LINES_PER_DOCUMENT]) for start in starts]


@pytest.mark.parametrize("threads", [1, 2])
def test_score_documents(pipeline, documents, race, figure, threads):
    def ours():
        return ng.score_documents(
            pipeline.model, documents, sentencepiece=pipeline.pieces, threads=threads
        )

    def peer():
        return list(map(pipeline.peer_perplexity, documents))

    scores = ours()
    assert scores["perplexity"].tolist() == pytest.approx(peer(), 1e-4)
    cells = race(ours, peer, rounds=3).cells(scores["tokens"].sum() * 1e-9, "ns")
    figure(
        f"`score_documents`, time per piece, {'two threads' if threads > 1 else 'one thread'}",
        *cells,
    )


def test_the_command(pipeline, documents, race, figure, tmp_path):
    """Our time includes starting the command and loading the models, and the peer's does not."""
    crawl, kept, copies = tmp_path / "crawl.jsonl", tmp_path / "kept.jsonl", 8
    crawl.write_text("".join(json.dumps({"text": text}) + "\n" for text in documents) * copies)
    limit = sorted(map(pipeline.peer_perplexity, documents))[len(documents) // 3]
    command = [sys.executable, "-m", "ngram_fast", "score", pipeline.model.path, crawl]
    command += [f"--sentencepiece={pipeline.pieces}", f"--max-perplexity={limit}"]

    def ours():
        with open(kept, "w") as output:
            subprocess.run(command, stdout=output, check=True)

    def peer():
        with open(crawl) as lines, open(kept, "w") as output:
            for row in map(json.loads, lines):
                if (perplexity := pipeline.peer_perplexity(row["text"])) <= limit:
                    print(json.dumps(row | {"perplexity": perplexity}), file=output)

    name = (
        f"`ngram-fast score --sentencepiece` on {crawl.stat().st_size / 1e6:.0f} MB of JSON Lines"
    )
    figure(name, *race(ours, peer, rounds=3).cells(1, "s"))
