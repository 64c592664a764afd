"""The files of a saved decoder."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from _ngram_core.runtime.errors import InputError, MissingFileError, OptionError, no_room
from _ngram_core.text.signatures import LFS_POINTER
from _ngram_core.text.sources import FilePath

ALPHABET, LANGUAGE_MODEL = "alphabet.json", "language_model"
WEIGHTS, UNIGRAMS = "attrs.json", "unigrams.txt"


def visible_names(folder: FilePath) -> set[str]:
    if not os.path.isdir(folder):
        raise MissingFileError(f"there is no folder {os.fspath(folder)!r}")
    return {name for name in os.listdir(folder) if not name.startswith((".", "__"))}


def decoder_files(folder: FilePath) -> dict[str, str | None]:
    names = visible_names(folder)
    if ALPHABET not in names:
        raise InputError(f"{folder} is no saved decoder: it has no {ALPHABET}")
    # Decoding without the model, should its folder have been lost, would pass unnoticed.
    if len(names) > 1 and LANGUAGE_MODEL not in names:
        raise InputError(
            f"{folder} has no folder {LANGUAGE_MODEL}; to decode without one, make an empty one"
        )
    model = os.path.join(folder, LANGUAGE_MODEL) if LANGUAGE_MODEL in names else None
    return {
        "alphabet": os.path.join(folder, ALPHABET),
        "language_model": model,
    }


def model_files(folder: FilePath) -> dict[str, str]:
    names = visible_names(folder)
    others = names - {WEIGHTS, UNIGRAMS}
    if (len(names), len(others)) != (3, 1):
        raise InputError(
            f"{folder} must hold {WEIGHTS}, {UNIGRAMS} and one model, but it has {sorted(names)}"
        )
    files = {"json_attrs": WEIGHTS, "unigrams": UNIGRAMS, "kenlm": others.pop()}
    return {role: os.path.join(folder, name) for role, name in files.items()}


def read_unigrams(path: FilePath, encoding: str) -> list[str]:
    with naming(path):
        text = Path(path).read_text(encoding).removeprefix("\ufeff")
        if re.match(LFS_POINTER.decode(), text):
            raise InputError("it is a Git LFS pointer; fetch the file with `git lfs pull`")
    return [line.strip(" \t") for line in text.split("\n")]


def save_decoder(folder: FilePath, alphabet: str, language_model: Any) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    model_folder = Path(folder, LANGUAGE_MODEL)
    # Among other files, an empty folder says that there is no model, and not that it is lost.
    if language_model is not None or visible_names(folder) - {ALPHABET}:
        model_folder.mkdir(exist_ok=True)
        if language_model is not None:
            language_model.save_to_dir(str(model_folder))
        elif visible_names(model_folder):
            raise OptionError(f"this decoder has no language model; remove {model_folder} first")
    with _replacing_files(folder) as new:
        (new / ALPHABET).write_text(alphabet, "utf-8")


def save_model_files(folder: FilePath, model: Path, weights: bytes, unigrams: bytes) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    if others := visible_names(folder) - {WEIGHTS, UNIGRAMS, model.name}:
        raise OptionError(
            f"{folder} may hold only one model; remove {sorted(others)} or choose another folder"
        )
    if not model.is_file():
        raise MissingFileError(f"there is no file {str(model)!r} to copy the model from")
    copy = Path(folder, model.name)
    with _replacing_files(folder) as new:
        (new / WEIGHTS).write_bytes(weights)
        (new / UNIGRAMS).write_bytes(unigrams)
        if not (copy.exists() and copy.samefile(model)):
            shutil.copyfile(model, new / model.name)


@contextmanager
def _replacing_files(folder: FilePath) -> Iterator[Path]:
    """Yield a folder whose files then move into `folder`.

    An old file is never rewritten, since it may be mapped, or be a link into the Hub's cache.
    """
    with no_room(folder), TemporaryDirectory(prefix=".", dir=folder) as scratch:
        yield Path(scratch)
        for name in os.listdir(scratch):
            os.replace(Path(scratch, name), Path(folder, name))


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Say which file is at fault, if its content is."""
    try:
        yield
    except UnicodeDecodeError as error:
        remedy = "; name its encoding in unigram_encoding" * (Path(path).name == UNIGRAMS)
        raise InputError(f"{path} is not {error.encoding}{remedy}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
