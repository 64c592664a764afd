"""The verbs that make a model file."""

from pathlib import Path
from typing import Annotated

from typer import Option

import ngram_fast as ng
from ngram_fast.cli.arguments import AsJson, Encoding, Files, Threads, source_of
from ngram_fast.cli.console import print_record, progress_bars
from ngram_fast.smoothing.registry import ESTIMATORS


def train(
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    files: Files = None,
    order: Annotated[int, Option(help="The length of the longest n-gram.")] = 3,
    smoothing: Annotated[str, Option(help=f"One of {', '.join(ESTIMATORS)}.")] = "add-one",
    k: Annotated[float | None, Option("--k", help="What add-k adds. Default: 0.1.")] = None,
    storage: Annotated[str, Option(help="both, trie (smallest) or index (quickest).")] = "both",
    unit: Annotated[str, Option(help="word or char.")] = "word",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Count a corpus and write its model."""
    with progress_bars() as progress:
        model = ng.train(
            source_of(files),
            order,
            smoothing,
            storage,
            output,
            unit=unit,
            k=k,
            encoding=encoding,
            threads=threads,
            progress=progress,
        )
    print_record(model.info(), as_json)
