"""Refusing the Python values that could be read as sentences, but were not meant as any."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from _ngram_core.runtime.errors import InputError

DATA_SUFFIX = re.compile(
    r"\.(?:txt|text|gz|bz2|xz|zst|jsonl|ndjson|json|csv|tsv|parquet|arpa)\Z", re.IGNORECASE
)
# Strings that are paths whatever they end in.
PATH = re.compile(
    r"""
    (?:\.\.?|~|[A-Z]:)[/\\]\S+                      # ./corpus, ~/corpus, C:\corpus
    | (?:/[^\s/]+){2,}                              # /data/corpus
    | (?!www\.)(?:[\w.-]+[/\\])+[\w.-]+\.[a-z]\w*   # data/news.en
    | (?:data|datasets?|corpus|corpora)[/\\]\S+     # data/train
    | [\w.-]+\.(?:en|src|tgt|tok|tokens|raw|train)  # news.en
    | (?:\S*[/\\])?[\w.-]*\*[\w-]*\.\w+             # *.en
    | (?:[\w.-]+[/\\])+[\w.-]*\*                    # data/*
    | (?:train|dev|valid|test|corpus)\.[\w.-]+      # train.en
    | (?:s3|gs|gcs|hdfs|file)://\S+
    """,
    re.VERBOSE,
)
# How many strings of a list are looked at, and up to how many one path among them is enough.
EXAMINED_STRINGS, FEW_STRINGS = 100, 10
MAX_PATH_CHARACTERS = 4096


def refuse_file_names(items: Sequence[object]) -> None:
    """Only the strings' form counts, so the answer is the same in every folder."""
    strings = [item for item in items[:EXAMINED_STRINGS] if isinstance(item, str)]
    if len(strings) < len(items[:EXAMINED_STRINGS]) or not all(map(_may_be_path, strings)):
        return
    paths = list(filter(_is_path, strings))
    if paths and (len(strings) < FEW_STRINGS or 2 * len(paths) > len(strings)):
        raise InputError(
            f"{paths[0]!r} looks like a file's name or a pattern, but strings in a list are "
            "sentences; pass pathlib.Path objects to read files, as Path().glob(pattern) gives "
            "them, or put such sentences in an io.StringIO, one a line"
        )


def _may_be_path(string: str) -> bool:
    if len(string) > MAX_PATH_CHARACTERS:
        return False
    return len(string.split()) == 1 or bool(DATA_SUFFIX.search(string))


def _is_path(string: str) -> bool:
    first_word, *others = string.split()
    if others:
        # As in "data/my corpus.txt", and not in "see readme.txt".
        return "/" in first_word or "\\" in first_word
    return string == first_word and bool(DATA_SUFFIX.search(string) or PATH.fullmatch(string))


def refuse_other_collections(source: object) -> None:
    if isinstance(source, Mapping):
        raise InputError(
            "a dict would be read as its keys; pass the sentences in it, as in data['text'] or "
            "data.values(), or write counts to a file and train on that with counts=True"
        )
    if isinstance(source, np.ndarray) and source.shape[1:] == (1,) and source.dtype.kind in "OUT":
        raise InputError(
            f"each row of an array of shape {source.shape} would be read as one token; "
            "pass array.ravel() to read the rows as sentences"
        )
