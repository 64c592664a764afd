"""Writing mixtures and class models. It stands apart so that opening one imports no writer."""

from typing import BinaryIO

from _ngram_core.query.mixture.kind import ComponentRecord, LinkedModel, MixtureRecord
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.vocabulary_sections import write_hashed_vocabulary
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer


def write_mixture(
    file: BinaryIO,
    spellings: Spellings,
    tokenizer: Tokenizer,
    components: list[LinkedModel],
    smoothing: Smoothing,
) -> None:
    fingerprints = [component.model.container.fingerprint for component in components]
    writer = ContainerWriter(file, repr([smoothing.to_json(), *fingerprints]))
    vocabulary = write_hashed_vocabulary(writer, spellings)
    records = [
        ComponentRecord(
            weight=weight,
            links=writer.add("links", [links]),
            model=writer.add("model", model.container.verified_pieces()),
        )
        for model, weight, links in components
    ]
    mixture = MixtureRecord(
        kind="mixture", smoothing=smoothing, components=records, vocabulary=vocabulary
    )
    writer.finish(tokenizer, mixture)
