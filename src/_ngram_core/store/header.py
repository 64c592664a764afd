"""Holding a header against the file before anything is sized or addressed by it.

Its hash catches accidents, but not a faulty or hostile writer. What only the content can show is
left to the reader of that content.
"""

from typing import Any

from _ngram_core.runtime.words import MARKERS, MAX_COUNT, MAX_ORDER, MISSING
from _ngram_core.store.container import Container
from _ngram_core.store.layout import BUCKET_BYTES, KEY_BYTES, RULES, Json, has_counts
from _ngram_core.table.start_logprobs import record_type
from _ngram_core.text.tokenizer import Tokenizer

MAX_SETTING = 1e100


def check_header(container: Container) -> None:
    """Raise ValueError, LookupError or TypeError for a header that no writer of ours makes."""
    checker = _Checker(container)
    checker.model(container.header["model"])
    if "start" in container.header:
        checker.start(container.header["start"])


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"bad {name}")


def _whole(value: Any, least: int, most: int, name: str) -> int:
    _require(type(value) is int and least <= value <= most, name)
    return int(value)


def _amount(value: Any, name: str) -> None:
    _require(type(value) in (int, float) and 0 <= value <= MAX_SETTING, name)


def _of(kind: type, value: Any, name: str) -> Any:
    _require(type(value) is kind, name)
    return value


class _Checker:
    def __init__(self, container: Container) -> None:
        self._container = container
        self._unclaimed = dict(enumerate(container.header["sections"]))

    def claim(self, number: Any, kind: str) -> int:
        """Return a section's size. Each has one use, so memory stays in proportion to the file."""
        _require(_of(int, number, "section") in self._unclaimed, "section")
        found, _, size, _ = self._unclaimed.pop(number)
        _require(found == kind, "type of section")
        return int(size)

    def buckets(self, spec: Json, kind: str) -> int:
        return self.claim(spec["section"], kind) // BUCKET_BYTES

    def model(self, model: Json) -> None:
        Tokenizer.from_record(self._container.header["tokenizer"])
        self.smoothing(_of(dict, model["smoothing"], "smoothing"))
        self.vocabulary(model["vocabulary"])
        {"ngram": self.ngram, "mixture": self.mixture}[model["kind"]](model)

    def start(self, spec: Json) -> None:
        record = record_type(_whole(spec["order"], 1, MAX_ORDER, "order"))
        size = self.claim(spec["section"], "start logprobs")
        _require(size and not size % record.itemsize, "numbers for <s>")
        _require(self._container.header["model"]["rule"] == "backoff", "rule")

    def smoothing(self, smoothing: Json) -> None:
        _of(str, smoothing["name"], "smoothing")
        _whole(smoothing.get("quantized", 8), 4, 16, "number of bits")
        for name in smoothing.keys() & {"k", "alpha"}:
            _amount(smoothing[name], name)
        for weight in _of(list, smoothing.get("weights", []), "weights"):
            _amount(weight, "weights")
        # Re-smoothing passes these on, and a string could name a file.
        for name, value in _of(dict, smoothing.get("options", {}), "options").items():
            if name == "weights" or value is not None:
                for number in _of(list, value, name) if name == "weights" else [value]:
                    _amount(number, name)

    def vocabulary(self, spec: Json) -> None:
        if spec["layout"] == "marisa":
            width = _whole(spec["id_width"], 1, 4, "id width")
            room = self.claim(spec["section"], "word trie") // (2 * width)
        else:
            room = self.buckets(spec["table"], "word table") * BUCKET_BYTES // 16
            self.buckets(spec["spellings"], "spellings")
        _whole(spec["size"], len(MARKERS), min(room, MISSING - 1), "vocabulary size")

    def mixture(self, model: Json) -> None:
        components = _of(list, model["components"], "components")
        _require(len(components) == 1 or model["smoothing"]["name"] != "classes", "components")
        for component in components:
            _amount(component["weight"], "weight")
            self.claim(component["links"], "links")
            self.claim(component["model"], "model")
            inner = Container(self._container.unchecked(component["model"]), self._container.name)
            _require(inner.header["model"]["kind"] == "ngram", "kind of component")
            check_header(inner)

    def ngram(self, model: Json) -> None:
        sizes = _of(list, model["ngrams"], "n-gram counts")
        _whole(len(sizes), 1, MAX_ORDER, "order")
        for size in sizes:
            _whole(size, 0, MISSING - 1, "n-gram counts")
        _require(sizes[0] == model["vocabulary"]["size"], "vocabulary size")
        _require(model["rule"] in RULES, "rule")
        _require(("k" in model["smoothing"]) == (model["rule"] != "backoff"), "rule")
        _require(model["incomplete"] is None or type(model["incomplete"]) is str, "incomplete")
        if "index" in model:
            self.index(_of(list, model["index"], "index"), sizes)
        if "trie" in model:
            self.trie(model["trie"], sizes)
        for name in "sentences", "tokens":
            if model[name] is not None or has_counts(model):
                _whole(model[name], int(name == "tokens"), MAX_COUNT, f"number of {name}")
        _require("options" in model["smoothing"] or not has_counts(model), "options")

    def index(self, specs: list[Json], sizes: list[int]) -> None:
        for n, (spec, size) in enumerate(zip(specs, sizes, strict=True), 1):
            capacity = _whole(spec["lanes"], 1, BUCKET_BYTES, "lanes")
            buckets = self.buckets(spec, "n-grams" if n > 1 else "unigrams")
            _require(size <= capacity * buckets <= MISSING, "n-gram counts")
            offset = KEY_BYTES * capacity if n > 1 else 0
            value, weight = spec["value"], spec["weight"]
            for field in [value] if value == weight else [value, weight]:
                _require(field["offset"] == offset, "offset of a field")
                offset += capacity * _whole(field["width"], 0, 8, "width of a field")
                if field["codebook"] is not None:
                    self.claim(field["codebook"], "codebook")

    def trie(self, spec: Json, sizes: list[int]) -> None:
        # Marisa spends over a byte on each key.
        _require(sum(sizes) <= self.claim(spec["shards"], "shards"), "n-gram counts")
        self.claim(spec["table"], "shard table")
        self.claim(spec["first_keys"], "first keys")
        columns = _of(list, spec["columns"], "columns")
        _require(len({column["name"] for column in columns}) == len(columns), "columns")
        for column in columns:
            bits = _whole(column["bits"], 0, 32, "width of a column")
            if column["name"] in ("counts", "totals"):
                _require(not bits and "codebook" not in column, "column of counts")
            elif "codebook" in column:
                codes = self.claim(column["codebook"], "codebook") // 8
                for start in _of(list, column["codebook_starts"], "codebook"):
                    _whole(start, 0, codes, "codebook")
            else:
                _require(bits == 32, "width of a column")
