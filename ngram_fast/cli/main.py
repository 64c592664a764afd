"""The entry point: the verbs, and one-line errors."""

import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module

import click

import ngram_fast as ng
from ngram_fast.cli.console import complain

# Each verb's module. Only the one that is asked for is imported.
VERBS = {
    **dict.fromkeys(["train", "compare"], "training"),
    **dict.fromkeys(["score", "perplexity", "bench"], "scoring"),
    **dict.fromkeys(["sample", "predict", "info", "verify"], "querying"),
    **dict.fromkeys(["convert", "resmooth", "extend", "merge", "prune", "mix"], "reworking"),
    "decode": "decoding",
}


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        # Modules are never garbage, and searching them for it takes a tenth of a short run.
        gc.disable()
        verb: click.Command = getattr(import_module(f"ngram_fast.cli.{VERBS[cmd_name]}"), cmd_name)
        gc.freeze()
        gc.enable()
        return verb


@click.group(cls=Verbs, invoke_without_command=True, context_settings={"max_content_width": 100})
@click.version_option(ng.__version__, message="ngram-fast %(version)s")
@click.pass_context
def application(context: click.Context) -> None:
    """Train, score and sample n-gram language models. A MODEL is a model file or an ARPA file."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    if sys.stdout is None:
        sys.exit("ngram-fast: error: standard output is closed; send it to the null device instead")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Numpy would start threads for large matrix products, and there are none here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Leaving by an exception removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)
    try:
        sys.exit(application(prog_name="ngram-fast", standalone_mode=False))
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.ClickException as error:
        complain("error", error.format_message())
        sys.exit(2)
    except ng.Error as error:
        complain("error", error)
    except OSError as error:
        complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        complain("error", "out of memory")
    sys.exit(1)
