"""Writing mixtures and class models: whole n-gram files inside another, with links to words."""

from typing import BinaryIO

from _ngram_core.query.scorers import Part
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.layout import Json
from _ngram_core.store.vocabulary_sections import write_hashed_vocabulary
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer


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
