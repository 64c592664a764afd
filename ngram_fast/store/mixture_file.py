"""Writing mixtures and class models: whole n-gram files inside another, with links to words."""

from typing import BinaryIO

from ngram_fast.store.container import ContainerWriter
from ngram_fast.store.layout import Json
from ngram_fast.store.scorers import Part
from ngram_fast.store.vocabulary import write_hashed_vocabulary
from ngram_fast.text.spellings import Spellings
from ngram_fast.text.tokenizer import Tokenizer


def write_mixture(
    file: BinaryIO, spellings: Spellings, tokenizer: Tokenizer, parts: list[Part], smoothing: Json
) -> None:
    writer = ContainerWriter(file, repr([smoothing, *(p.container.fingerprint for p in parts)]))
    model: Json = {"kind": "mixture", "smoothing": smoothing, "components": []}
    model["vocabulary"] = write_hashed_vocabulary(writer, spellings)
    for part in parts:
        links = writer.add("links", [part.links])
        nested = writer.add("model", part.container.verified_pieces())
        model["components"].append({"weight": part.weight, "links": links, "model": nested})
    writer.finish({"tokenizer": tokenizer.record(), "model": model})
