"""The names of a recogniser's labels, from a list, a mapping, a tokenizer or a file."""

import json
import os
import re
import reprlib
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.text.sources import open_file, whole_text

FILE_ENDINGS = (".json", ".txt", ".vocab", ".model")
JSON_START = re.compile(r'\s*[\[{]\s*"[^\n]')
# A line of a symbol table: a name, which may be a space or nothing, and its column.
NAME_AND_COLUMN = re.compile(r"(.*?)[ \t]([0-9]{1,9})[ \t]*")
# A line of SentencePiece's .vocab file.
NAME_AND_SCORE = re.compile(r"(.+)\t-?[0-9.e+-]+")


def label_names(source: Any, language: str | None) -> list[str]:
    """Return the name of each column."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_path(source)):
        content = _read_file(source)
        try:
            return _listed(content, language)
        except OptionError as error:
            raise OptionError(f"{os.fspath(source)}: {error}") from None
    tokenizer = getattr(source, "tokenizer", source)
    if hasattr(tokenizer, "id_to_piece"):
        source = [tokenizer.id_to_piece(i) for i in range(tokenizer.get_piece_size())]
    elif hasattr(tokenizer, "get_vocab"):
        source = tokenizer.get_vocab()
    elif hasattr(tokenizer, "to_str"):
        source = _from_json(json.loads(tokenizer.to_str()))
    return _listed(list(source) if isinstance(source, str) else source, language)


def stated_delimiter(source: Any) -> str | None:
    """Return the label between words, if `source` is a tokenizer that names one."""
    name = getattr(getattr(source, "tokenizer", source), "word_delimiter_token", None)
    return None if name is None else str(name)


def stated_controls(source: Any) -> set[str]:
    """Return the labels that are no text, if `source` is a tokenizer that names them."""
    tokenizer = getattr(source, "tokenizer", source)
    names = (getattr(tokenizer, f"{role}_token", None) for role in ("pad", "unk", "bos", "eos"))
    return {str(name) for name in names if name is not None}


def _is_path(text: str) -> bool:
    """A string of labels has each of them once."""
    return text.endswith(FILE_ENDINGS) or len(set(text)) < len(text)


def _listed(labels: Any, language: str | None) -> list[str]:
    if isinstance(labels, Mapping):
        labels = _by_column(_of_language(labels, language))
    names = options.items("labels", labels)
    if len(names) < 2 or not all(isinstance(name, str) for name in names):
        raise OptionError("labels must be two or more strings, one for each column")
    return [str(name) for name in names]


def _of_language(labels: Mapping[str, Any], language: str | None) -> Mapping[str, Any]:
    if not labels or not all(isinstance(value, Mapping) for value in labels.values()):
        return labels
    if language is None and len(labels) == 1:
        (language,) = labels
    if language is None or language not in labels:
        raise OptionError(
            f"the labels are in several languages, {reprlib.repr(list(labels))}; "
            "choose one of them with language="
        )
    chosen: Mapping[str, Any] = labels[language]
    return chosen


def _by_column(columns: Mapping[str, Any]) -> list[str]:
    """One column may have no label: many recognisers keep column 0 for the blank."""
    names: dict[int, str] = {}
    for name, column in columns.items():
        if not isinstance(column, Integral) or not 0 <= int(column) <= len(columns):
            raise OptionError(
                f"{len(columns)} labels must map to the columns from 0 on, "
                f"but {name!r} maps to {reprlib.repr(column)}"
            )
        if names.setdefault(int(column), name) != name:
            raise OptionError(f"{names[int(column)]!r} and {name!r} both map to column {column}")
    return [names.get(column, "") for column in range(max(names, default=-1) + 1)]


def _read_file(path: Any) -> Any:
    name = os.fspath(path)
    if name.endswith(".model"):
        raise InputError(f"{name} is no list of labels; pass its SentencePieceProcessor instead")
    content: str | bytes
    if name.endswith(".json"):
        with open_file(path) as file:
            content = file.read()
    elif not JSON_START.match(content := whole_text(path)):
        return _from_lines(content)
    try:
        return _from_json(json.loads(content))
    except (ValueError, RecursionError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} is no JSON list of labels, or map of them to columns ({error}); "
            'write it as in ["<pad>", "|", "a"]'
        ) from None


def _from_json(content: Any) -> Any:
    """Take a list, a vocab.json, pyctcdecode's alphabet.json or a tokenizer.json."""
    if isinstance(content, dict) and isinstance(content.get("labels"), list):
        return content["labels"]
    if isinstance(content, dict) and isinstance(content.get("added_tokens"), list):
        columns = content["model"]["vocab"]
        if isinstance(columns, list):
            columns = {piece: column for column, (piece, _) in enumerate(columns)}
        return columns | {token["content"]: token["id"] for token in content["added_tokens"]}
    return content


def _from_lines(text: str) -> Any:
    """Take a label on each line, alone or with its column or its score."""
    # Not `splitlines`, since a label may be any other kind of line break.
    lines = text.rstrip("\n").split("\n")
    filled = [line for line in lines if line]
    for pattern in NAME_AND_COLUMN, NAME_AND_SCORE:
        rows = [row for line in filled if (row := pattern.fullmatch(line))]
        if len(rows) < len(filled) or not rows:
            continue
        if pattern is NAME_AND_SCORE:
            return [row[1] for row in rows]
        return {row[1].strip(" \t") or " ": int(row[2]) for row in rows}
    # DeepSpeech's alphabet.txt has comments, and so escapes a literal "#".
    return ["#" if line == "\\#" else line for line in lines if not line.startswith("# ")]
