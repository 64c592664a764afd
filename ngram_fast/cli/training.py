"""The verbs that read a corpus."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

import ngram_fast as ng
from ngram_fast.cli import arguments as a
from ngram_fast.cli import estimating as e
from ngram_fast.cli.console import print_lines, print_record, progress_bars, to_json
from ngram_fast.comparison import SMOOTHINGS, chart_saver, tabulate
from ngram_fast.store.target import names_arpa
from ngram_fast.training import train_arpa


def train(
    output: a.Output,
    files: a.Files = None,
    order: Annotated[int, Option(help="The length of the longest n-gram.")] = 3,
    smoothing: e.Smoothing = None,
    storage: a.Storage = "both",
    unit: a.Unit = "word",
    normalize: a.Normalize = None,
    vocabulary: a.WordList = None,
    min_count: a.MinCount = 1,
    max_vocabulary: a.MaxVocabulary = None,
    counts: Annotated[bool, Option("--counts", help="The files hold n-grams and counts.")] = False,
    classes: Annotated[
        str | None, Option(help="A class model: how many to induce, or a file of word and class.")
    ] = None,
    seed: Annotated[int | None, Option(help="Each seed induces other classes.")] = None,
    cutoffs: a.Cutoffs = None,
    quantize: a.Quantize = None,
    k: e.K = None,
    discount: e.Discount = None,
    alpha: e.Alpha = None,
    weights: e.Weights = None,
    tune_on: e.TuneOn = None,
    encoding: a.Encoding = "utf-8",
    threads: a.Threads = None,
    memory: a.Memory = None,
    temp_dir: a.TempDir = None,
    scheduler: a.Scheduler = None,
    as_json: a.AsJson = False,
) -> None:
    """Count a corpus and write its model: add-one, or with --classes kneser-ney, by default."""
    given: dict[str, Any] = {
        "order": order,
        "smoothing": smoothing or ("kneser-ney" if classes else "add-one"),
        "storage": storage,
        "output": output,
        "unit": unit,
        "normalize": normalize,
        "vocabulary": vocabulary,
        "min_count": min_count,
        "max_vocabulary": max_vocabulary,
        "encoding": encoding,
        "threads": threads,
        "memory": memory,
        "temp_dir": temp_dir,
        **e.smoothing_settings(k, discount, alpha, weights, tune_on),
    }
    if (counts or cutoffs or quantize or scheduler) if classes else seed is not None:
        raise BadParameter(
            "--seed needs --classes, which takes no --counts, --cutoffs, --quantize or --scheduler"
        )
    with a.connected(scheduler) as client, progress_bars() as progress:
        source = a.source_of(files, client)
        if classes:
            chosen = int(classes) if classes.isdecimal() else classes
            record = ng.train_classes(
                source, classes=chosen, seed=seed, progress=progress, **given
            ).info()
        else:
            given |= {"counts": counts, "cutoffs": a.listed("cutoffs", cutoffs, int)}
            given |= {"quantize": quantize, "progress": progress, "client": client}
            if names_arpa(output):
                if given.pop("storage") != "both":
                    raise BadParameter("an ARPA file takes no --storage")
                record = {"ngrams": train_arpa(source, **given)}
            else:
                record = ng.train(source, **given).info()
    print_record(record, as_json)


def compare(
    test: Annotated[list[Path], Option(help="Held-out text. Give it again for each further text.")],
    files: a.Files = None,
    orders: Annotated[str, Option(help="Joined by commas.")] = "1,2,3",
    smoothings: Annotated[str, Option(help="Joined by commas.")] = ",".join(SMOOTHINGS),
    plot: Annotated[Path | None, Option(help="Also draw it to a .png, .svg or .pdf file.")] = None,
    unit: a.Unit = "word",
    normalize: a.Normalize = None,
    vocabulary: a.WordList = None,
    min_count: a.MinCount = 1,
    max_vocabulary: a.MaxVocabulary = None,
    encoding: a.Encoding = "utf-8",
    threads: a.Threads = None,
    memory: a.Memory = None,
    temp_dir: a.TempDir = None,
    as_json: a.AsJson = False,
) -> None:
    """Tabulate held-out perplexity by order and smoothing, from one counting pass."""
    save_chart = chart_saver(plot) if plot else None
    with progress_bars() as progress:
        rows = ng.compare(
            a.source_of(files),
            {str(path): a.source_of([str(path)]) for path in test},
            a.listed("orders", orders, int) or (),
            smoothings.replace(",", " ").split(),
            unit=unit,
            normalize=normalize,
            vocabulary=vocabulary,
            min_count=min_count,
            max_vocabulary=max_vocabulary,
            encoding=encoding,
            threads=threads,
            memory=memory,
            temp_dir=temp_dir,
            progress=progress,
        )
    print_lines(map(to_json, map(asdict, rows)) if as_json else tabulate(rows))
    if save_chart:
        save_chart(rows)
