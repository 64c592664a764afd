"""The entry point: the verbs, and one-line errors."""

import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

import ngram_fast as ng
from ngram_fast.cli.console import complain

# Each verb's module. Only the one that is asked for is imported.
VERBS = {
    "train": "training",
    **dict.fromkeys(["score", "perplexity", "sample", "predict", "info", "verify"], "querying"),
    **dict.fromkeys(["convert", "resmooth", "extend", "merge", "prune", "mix"], "reworking"),
    "compare": "training",
    "decode": "decoding",
    "bench": "querying",
}


def application(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_overview)
    for verb in VERBS.keys() & arguments[:1] or VERBS:
        app.command()(getattr(import_module(f"ngram_fast.cli.{VERBS[verb]}"), verb))
    return app


def _overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train, score and sample n-gram language models."""
    if version or context.invoked_subcommand is None:
        print(f"ngram-fast {ng.__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Numpy would start threads for matrix products, and there are none here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Leaving by an exception removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)
    try:
        sys.exit(application(sys.argv[1:])(prog_name="ngram-fast", standalone_mode=False))
    except typer.TyperException as error:
        complain("error", error.format_message())
        sys.exit(2)
    except ng.Error as error:
        complain("error", error)
    except OSError as error:
        complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        complain("error", "out of memory")
    sys.exit(1)
