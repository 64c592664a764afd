"""The verb that decodes a recogniser's output."""

import json
import sys
import zipfile
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import ngram_fast as ng
from ngram_fast.cli import arguments as a
from ngram_fast.cli.console import print_lines, to_json


@dataclass(frozen=True)
class Recordings:
    items: list[Any]
    labels: list[str] | None = None
    texts: list[str] | None = None


def _read(path: Path) -> Recordings:
    try:
        data = np.load(path)
        if isinstance(data, np.ndarray):
            return Recordings(list(data) if data.ndim == 3 else [data])
        with data:
            frames = data["logprobs"]
            offsets = data.get("offsets", [0, len(frames)])
            if offsets[-1] > len(frames) or np.diff(offsets, prepend=0).min() < 0:
                raise ng.Error(f"the `offsets` of {path} do not rise within its frames")
            named = (
                data[key].astype(str).tolist() if key in data else None
                for key in ("labels", "texts")
            )
            return Recordings([frames[start:stop] for start, stop in pairwise(offsets)], *named)
    except (ValueError, LookupError, EOFError, TypeError, zipfile.BadZipFile):
        raise ng.InputError(
            f"{path} is neither a .npy array of frames nor a .npz file with `logprobs`"
        ) from None


def _read_labels(path: Path) -> list[str] | dict[str, int]:
    try:
        labels: list[str] | dict[str, int] = json.loads(path.read_text("utf-8-sig"))
        return labels
    except ValueError:
        raise ng.InputError(
            f"{path} is no JSON list of labels, or map of them to columns"
        ) from None


def decode(
    model: a.ModelPath,
    files: Annotated[list[Path], Argument(help=".npy or .npz files of scores by frame and label.")],
    labels: Annotated[Path | None, Option(help="A JSON list, or a tokeniser's vocab.json.")] = None,
    blank: Annotated[int, Option(help="The blank's column.")] = 0,
    delimiter: Annotated[str | None, Option(help="Default: the space, else |.")] = None,
    beam: Annotated[int, Option(help="The most hypotheses.")] = 100,
    alpha: Annotated[float, Option(help="The model's weight.")] = 0.5,
    beta: Annotated[float, Option(help="The bonus for each word.")] = 1.0,
    temperature: Annotated[float, Option(help="Divides the input's logs.")] = 1.0,
    blank_penalty: Annotated[float, Option(help="The cost of each blank.")] = 0.0,
    tune_on: Annotated[
        Path | None, Option(help="Fit these four on a .npz file with `texts`.")
    ] = None,
    hotword: Annotated[list[str] | None, Option(help="A word to favour; may be repeated.")] = None,
    nbest: Annotated[int, Option(help="With --json, how many texts for each input.")] = 1,
    threads: a.Threads = None,
    as_json: a.AsJson = False,
) -> None:
    """Print the text of each input. Error rates go to standard error if a file has `texts`."""
    from ngram_fast.decode import CTCDecoder, cer, wer  # Slow to import.

    development = _read(tune_on) if tune_on else None
    inputs = [_read(path) for path in files]
    stored = [each.labels for each in [*inputs, development] if each and each.labels]
    if not labels and (not stored or any(other != stored[0] for other in stored)):
        raise ng.InputError("the files do not all hold the same `labels`; give them with --labels")
    names, hotwords = _read_labels(labels) if labels else stored[0], map(a.as_typed, hotword or [])
    decoder = CTCDecoder(
        names, ng.load(model), blank, delimiter, beam, alpha=alpha, beta=beta, hotwords=hotwords
    )
    decoder.temperature, decoder.blank_penalty = temperature, blank_penalty
    if development:
        if development.texts is None:
            raise ng.InputError(f"{tune_on} has no `texts` to tune on")
        decoder.tune(development.items, development.texts, threads)
        print(
            f"tuned: --alpha {decoder.alpha} --beta {decoder.beta} "
            f"--temperature {decoder.temperature} --blank-penalty {decoder.blank_penalty}",
            file=sys.stderr,
        )
    for recordings in inputs:
        if as_json:
            lists = [decoder.decode_nbest(item, nbest) for item in recordings.items]
            texts = [found[0].text for found in lists]
            print_lines(to_json({"nbest": list(map(asdict, found))}) for found in lists)
        else:
            print_lines(texts := decoder.decode_batch(recordings.items, threads))
        if recordings.texts:
            rates = wer(recordings.texts, texts), cer(recordings.texts, texts)
            print("WER {:.2%}, CER {:.2%}".format(*rates), file=sys.stderr)
