"""The entry point: the verbs, and one-line errors."""

import io
import signal
import sys
import warnings
from typing import Annotated

import typer

import ngram_fast as ng
from ngram_fast.cli import decoding, querying, reworking, training
from ngram_fast.cli.console import complain

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for verb in (
    training.train,
    querying.score,
    querying.perplexity,
    querying.sample,
    querying.predict,
    querying.info,
    querying.verify,
    reworking.convert,
    reworking.resmooth,
    reworking.extend,
    reworking.merge,
    reworking.prune,
    reworking.mix,
    training.compare,
    decoding.decode,
):
    app.command()(verb)


@app.callback(invoke_without_command=True)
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
    # Leaving by an exception removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)
    try:
        sys.exit(app(prog_name="ngram-fast", standalone_mode=False))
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
