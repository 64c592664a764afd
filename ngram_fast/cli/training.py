"""The verbs that read a corpus."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from click import UsageError, command

import ngram_fast as ng
from _ngram_core.store.output import names_arpa
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import print_lines, print_record, progress_bars, to_json
from ngram_fast.cli.estimating import estimating
from ngram_fast.comparison import SMOOTHINGS, chart_saver

reading = a.together(
    a.files,
    a.tokenizing,
    a.text_field,
    option(
        "--vocabulary",
        **a.PATH,
        help="A file of the only words to know, one on each line. Others count as <unk>.",
    ),
    option("--min-count", default=1, help="Words that occur less often than this count as <unk>."),
    option("--max-vocabulary", type=int, help="Know only this many of the commonest words."),
)


@command(epilog=a.FILES_HELP)
@a.output
@estimating
@reading
@option(
    "--counts",
    is_flag=True,
    default=None,
    help="Read an n-gram and its count from each line, instead of a sentence.",
)
@option(
    "--classes",
    help="Train a class model. Give how many classes to induce, or a class file from mkcls, "
    "Brown clustering or SRILM.",
)
@option("--seed", type=int, help="With --classes, each seed induces other classes.")
@a.scheduler
@a.resources
def train(
    files: list[str], text_field: str | None, scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Count the n-grams of a text, and write its model.

    By default the order is 3 and the smoothing is add-one, or kneser-ney with --classes. Kneser-ney
    usually predicts best. A description of the new model is printed.

    \b
    Examples:
      ngram-fast train corpus.txt -o model.ngf --order 4 --smoothing kneser-ney
      ngram-fast train corpus.txt -o model.arpa.gz --smoothing kneser-ney
      ngram-fast train corpus.txt -o classes.ngf --classes 50
    """
    given = {name: value for name, value in options.items() if value is not None}
    given["text_field"] = text_field
    classes = given.get("classes")
    if classes and (scheduler or given.keys() & {"counts", "cutoffs", "quantize"}):
        raise UsageError("--classes takes no --counts, --cutoffs, --quantize or --scheduler")
    if not scheduler and "storage_options" in given:
        raise UsageError("--storage-options needs --scheduler")
    if not classes and "seed" in given:
        raise UsageError("--seed needs --classes")
    with a.connected(scheduler) as client, progress_bars() as given["progress"]:
        source = a.source_of(files, client)
        if classes:
            given["classes"] = int(classes) if classes.isdecimal() else classes
            record = ng.train_classes(source, **given).info()
        elif not names_arpa(given["output"]):
            record = ng.train(source, client=client, **given).info()
        elif given.pop("storage", "both") == "both":
            record = {"ngrams": ng.train_arpa(source, client=client, **given)}
        else:
            raise UsageError("an ARPA file takes no --storage")
    print_record(record, as_json)


@command(epilog=a.FILES_HELP)
@option(
    "--test",
    required=True,
    multiple=True,
    metavar="PATH",
    help="A file of held-out text to measure the models on. Repeat it for several.",
)
@option("--orders", **a.list_of(int), default="1,2,3", help="The orders to try, joined by commas.")
@option(
    "--smoothings",
    **a.list_of(str),
    default=",".join(SMOOTHINGS),
    help="The smoothings to try, joined by commas.",
)
@option(
    "--plot",
    **a.PATH,
    help="Also draw a chart, in this .png, .svg or .pdf file. It needs matplotlib.",
)
@reading
@a.resources
def compare(
    files: list[str], test: list[str], plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Print held-out perplexity by order and smoothing.

    FILES are the training text, which is counted only once. Lower figures are better. In the first
    figure of each cell, no unknown word outscores the model's rarest word. The figure in brackets
    leaves unknown words out.

    \b
    Example:
      ngram-fast compare corpus.txt --test dev.txt --orders 1,2,3 --plot chart.png
    """
    save_chart = chart_saver(plot) if plot else None
    texts = {str(Path(name)): a.source_of([name]) for name in test}
    with progress_bars() as progress:
        rows = ng.compare(a.source_of(files), texts, progress=progress, **options)
    print_lines(map(to_json, map(asdict, rows)) if as_json else ng.tabulate(rows))
    if save_chart:
        save_chart(rows)
