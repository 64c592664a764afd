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
    option("--vocabulary", **a.PATH, help="The words to know, one a line."),
    option("--min-count", default=1, help="Rarer words count as <unk>."),
    option("--max-vocabulary", type=int, help="Know only this many words."),
)


@command(epilog=a.FILES_HELP)
@a.output
@estimating
@reading
@option("--counts", is_flag=True, default=None, help="The files hold n-grams and counts.")
@option("--classes", help="A class model: how many to induce, or a file of word and class.")
@option("--seed", type=int, help="Each seed induces other classes.")
@a.scheduler
@a.resources
def train(
    files: list[str], text_field: str | None, scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Count a corpus and write its model.

    By default it is an add-one trigram, or with --classes a kneser-ney one.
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
@option("--test", required=True, multiple=True, metavar="PATH", help="Held-out text; repeatable.")
@option("--orders", **a.list_of(int), default="1,2,3")
@option("--smoothings", **a.list_of(str), default=",".join(SMOOTHINGS))
@option("--plot", **a.PATH, help="Also draw it to a .png, .svg or .pdf file.")
@reading
@a.resources
def compare(
    files: list[str], test: list[str], plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Tabulate held-out perplexity by order and smoothing, from one counting pass."""
    save_chart = chart_saver(plot) if plot else None
    texts = {str(Path(name)): a.source_of([name]) for name in test}
    with progress_bars() as progress:
        rows = ng.compare(a.source_of(files), texts, progress=progress, **options)
    print_lines(map(to_json, map(asdict, rows)) if as_json else ng.tabulate(rows))
    if save_chart:
        save_chart(rows)
