"""What a model file says about itself."""

import copy
import unicodedata

from _ngram_core.query.opening import OpenModel
from _ngram_core.query.scorers import parts_of
from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.words import MARKERS
from _ngram_core.store.container import Container
from _ngram_core.store.layout import Json, has_counts
from _ngram_core.text.tokenizer import Tokenizer

# In a class model's n-gram component, this sets a class apart from a word that has none.
CLASS_PREFIX, WORD_PREFIX = "class:", "word:"


def describe(container: Container) -> Json:
    header = copy.deepcopy(container.header)
    model, parameters = header["model"], header["model"]["smoothing"]
    parameters.pop("options", None)
    if model["kind"] == "ngram":
        stores = [store for store in ("trie", "index") if store in model]
        counts = f"incomplete, from {model['incomplete']}" if model["incomplete"] else "complete"
        order, storage = len(model["ngrams"]), "both" if len(stores) == 2 else stores[0]
        details = {key: model[key] for key in ("ngrams", "sentences", "tokens")}
        details["counts"] = counts if has_counts(model) else "none"
    else:
        parts: list[Json] = [
            describe(p.container) | {"weight": p.weight} for p in parts_of(container)
        ]
        order, storage = max(part["order"] for part in parts), parts[0]["storage"]
        shown = "weight", "order", "smoothing", "vocabulary", "ngrams"
        details = {"components": [{key: part[key] for key in shown} for part in parts]}
    return {
        "order": order,
        "smoothing": parameters.pop("name"),
        "parameters": parameters,
        **_describe_tokenizer(Tokenizer.from_record(header["tokenizer"])),
        "storage": storage,
        "vocabulary": model["vocabulary"]["size"],
        **details,
        "bytes": len(container.data),
        "format_version": container.version,
        "fingerprint": container.fingerprint.hex(),
    }


def _describe_tokenizer(tokenizer: Tokenizer) -> Json:
    described = tokenizer.record() | {"splitting": tokenizer.splitting}
    if tokenizer.unicode_version not in (None, unicodedata.unidata_version):
        described["unicode_mismatch"] = (
            f"this Python has Unicode {unicodedata.unidata_version}, so characters that only one "
            "of the two versions knows may be normalised otherwise than in training"
        )
    return described


def word_classes(model: OpenModel) -> dict[str, str]:
    if model.description["smoothing"]["name"] != "classes":
        raise UnsupportedError("this is not a class model")
    (part,) = parts_of(model.container)
    names = list(OpenModel.of(part.container).vocabulary)
    linked = list(zip(model.vocabulary, part.links["word"].tolist(), strict=True))
    return {
        word: names[number].removeprefix(CLASS_PREFIX)
        for word, number in linked[len(MARKERS) :]
        if names[number].startswith(CLASS_PREFIX)
    }
