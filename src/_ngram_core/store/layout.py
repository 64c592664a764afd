"""What the writers and the readers of a model file agree on."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

# The format that is written, and the newest that is read.
VERSION = 2
STORAGES = ("both", "trie", "index")
BUCKET_BYTES = 64
PAYLOAD_BYTES = 60
KEY_BYTES = 4
# For each way of scoring, the columns that hold an n-gram's value and its weight as a context.
RULES = {
    "backoff": ("logprobs", "backoffs"),
    "counting": ("counts", "counts"),
    "counting with totals": ("counts", "totals"),
}


def has_counts(model: Json) -> bool:
    columns = model.get("trie", {}).get("columns", [])
    in_trie = any(column["name"] == "counts" for column in columns)
    return model["kind"] == "ngram" and (model["rule"] != "backoff" or in_trie)
