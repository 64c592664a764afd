"""The verb that decodes a recogniser's output."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from click import Choice, argument, command

import ngram_fast as ng
from _ngram_core.search.ctc.conventions import CONVENTIONS
from _ngram_core.text.sources import open_file, whole_text
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import print_lines, to_json
from ngram_fast.cli.models import load_model
from ngram_fast.decode import CTCDecoder, Hypothesis, Labels, cer, wer


@dataclass(frozen=True)
class Recordings:
    path: Path
    items: list[Any]
    labels: list[str] | None = None
    texts: list[str] | None = None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The library sees only arrays and lists, so its errors name no file."""
    try:
        yield
    except ng.Error as error:
        raise type(error)(f"{path}: {error}") from None


def _arrays(path: Path) -> dict[str, Any]:
    with open_file(path) as file:
        try:
            data = np.load(file)
            if isinstance(data, np.ndarray):
                return {"logprobs": data}
            return {"logprobs": data["logprobs"]} | {
                key: data[key] for key in ("offsets", "labels", "texts") if key in data
            }
        except MemoryError:
            raise
        except Exception:
            # Zip, zlib and numpy's header parser each have error classes of their own.
            raise ng.InputError(
                f"{path} is neither a .npy array of frames nor a .npz file with `logprobs`; save "
                "it with numpy.save or numpy.savez, and no array with dtype=object"
            ) from None


def _read(path: Path) -> Recordings:
    arrays = _arrays(path)
    with _naming(path):
        items = _cut(np.atleast_1d(arrays["logprobs"]), arrays.get("offsets"))
        return Recordings(path, items, _strings(arrays, "labels"), _strings(arrays, "texts"))


def _cut(frames: Any, offsets: Any) -> list[Any]:
    if offsets is None:
        return list(frames) if frames.ndim == 3 else [frames]
    bounds = offsets.tolist() if offsets.ndim == 1 and offsets.dtype.kind in "iu" else []
    # With only the starts, only the ends or the lengths, some frames would go missing.
    if bounds[:1] + bounds[-1:] != [0, len(frames)] or bounds != sorted(bounds):
        raise ng.InputError(
            f"`offsets` must be integers that rise from 0 to the number of frames, {len(frames)}"
        )
    return [frames[start:stop] for start, stop in pairwise(bounds)]


def _strings(arrays: dict[str, Any], key: str) -> Any:
    if (array := arrays.get(key)) is None:
        return None
    try:
        return (np.char.decode(array) if array.dtype.kind == "S" else array.astype(str)).tolist()
    except ValueError:
        raise ng.InputError(f"`{key}` is not UTF-8 text; save it as strings") from None


def _as_record(found: Hypothesis) -> dict[str, Any]:
    """Each word is a list of its text, start and end. The rest stands in lists beside them."""
    return asdict(found) | {
        "confidences": [word.confidence for word in found.words],
        "labels": [word.labels for word in found.words],
    }


@command()
@a.model
@argument("files", type=Path, nargs=-1, required=True)
@option(
    "--labels",
    **a.PATH,
    help="The recogniser's labels, in a file such as vocab.json or tokens.txt. Default: the "
    "`labels` in the .npz files.",
)
@option(
    "--language",
    **a.TEXT,
    help="Which language's labels to take, from a vocab.json that has several.",
)
@option(
    "--blank",
    type=int,
    help="The blank's column, where -1 is the last. Default: found from the labels and frames.",
)
@option("--delimiter", **a.TEXT, help="The label between words. Default: the space, or else |.")
@option(
    "--convention",
    type=Choice(list(CONVENTIONS)),
    metavar="NAME",
    help=f"How the labels spell text: {', '.join(CONVENTIONS)}. Default: told from their names.",
)
@option("--beam", default=100, help="The most hypotheses that the search keeps.")
@option("--alpha", default=0.6, help="What the model's log-probability is multiplied by.")
@option("--beta", default=0.5, help="What is added to a text's score for each word.")
@option(
    "--temperature", default=1.0, help="What the recogniser's log-probabilities are divided by."
)
@option("--blank-penalty", default=0.0, help="What is subtracted for each blank frame.")
@option(
    "--tune-on",
    **a.PATH,
    help="Fit alpha, beta, the temperature and the blank penalty to this .npz file, which must "
    "have `texts`. They are printed on standard error.",
)
@option(
    "--hotword",
    "hotwords",
    **a.TEXT,
    multiple=True,
    help="A phrase to favour. Repeat it for several.",
)
@option("--hotword-bonus", default=5.0, help="What is added to a text's score for each hotword.")
@option("--lexicon", **a.PATH, help="A file of the only words to write, one on each line.")
@option("--nbest", default=1, help="With --json, the most texts to print for each input.")
@a.together(a.threads, a.as_json)
def decode(
    model: Path,
    files: list[Path],
    labels: Path | None,
    language: str | None,
    blank: int | None,
    delimiter: str | None,
    convention: str | None,
    lexicon: Path | None,
    tune_on: Path | None,
    nbest: int,
    threads: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Turn a CTC recogniser's output into text.

    FILES are .npy files with a row for each frame and a column for each label, or with a batch of
    such inputs. The numbers may be logits, log-probabilities or probabilities. One line of text is
    printed for each input.

    A .npz file has that array as `logprobs`. It may also have `labels`, the right `texts`, and
    `offsets` that cut the frames into inputs and run from 0 to the number of frames. With `texts`,
    the error rates are printed on standard error.

    \b
    Example:
      ngram-fast decode model.ngf frames.npy --labels vocab.json
    """
    development = _read(tune_on) if tune_on else None
    inputs = [_read(path) for path in files]
    stored = [each.labels for each in [*inputs, development] if each and each.labels]
    if not labels and (not stored or any(other != stored[0] for other in stored)):
        raise ng.InputError("the files do not all hold the same `labels`; give them with --labels")
    read = Labels(labels or stored[0], blank, delimiter, convention=convention, language=language)
    entries = whole_text(lexicon).splitlines() if lexicon else None
    decoder = CTCDecoder(read, load_model(model), lexicon=entries, **options)
    if development:
        if development.texts is None:
            raise ng.InputError(f"{tune_on} has no `texts` to tune on")
        with _naming(development.path):
            decoder.tune(development.items, development.texts, threads)
        print(
            f"tuned: --alpha {decoder.alpha} --beta {decoder.beta} "
            f"--temperature {decoder.temperature} --blank-penalty {decoder.blank_penalty}",
            file=sys.stderr,
        )
    for recordings in inputs:
        with _naming(recordings.path):
            if as_json:
                lists = [decoder.decode_nbest(item, nbest) for item in recordings.items]
                texts = [found[0].text for found in lists]
                print_lines(to_json({"nbest": list(map(_as_record, found))}) for found in lists)
            else:
                print_lines(texts := decoder.decode_batch(recordings.items, threads))
            if recordings.texts:
                rates = wer(recordings.texts, texts), cer(recordings.texts, texts)
                print("WER {:.2%}, CER {:.2%}".format(*rates), file=sys.stderr)
