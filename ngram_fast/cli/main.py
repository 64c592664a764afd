"""The entry point: the verbs, and one-line errors."""

import gc
import os
import signal
import sys
import warnings
from importlib import import_module

import click

import ngram_fast as ng
from _ngram_core.runtime.system_limits import address_space_limit, out_of_memory, shortage_behind
from ngram_fast.cli.console import complain
from ngram_fast.cli.streams import drop_unwritten_output, prepare_streams

AMPLE_ADDRESS_SPACE = 256 << 20
# What the command has loaded by the time that it imports numpy, beyond a bare Python.
TRIAL_MARGIN = 12 << 20
# An import that runs out of memory may also hang.
TRIAL_SECONDS = 30

# Each verb's module. Only the one that is asked for is imported.
VERBS = {
    **dict.fromkeys(["train", "compare"], "training"),
    **dict.fromkeys(["score", "perplexity", "bench"], "scoring"),
    **dict.fromkeys(["sample", "predict", "info", "verify"], "querying"),
    **dict.fromkeys(["convert", "resmooth", "extend", "merge", "prune", "mix"], "reworking"),
    "decode": "decoding",
}


class Verbs(click.Group):
    """The command's verbs, each of which is imported only when it is asked for."""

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
    """Train, score and sample n-gram language models, and decode with them.

    `ngram-fast COMMAND --help` describes a command and its options, and gives an example. Wherever
    a command takes a MODEL, that is a model file, an ARPA file or a KenLM binary.
    """
    if context.invoked_subcommand is None:
        print(context.get_help(), flush=True)


def _require_room_for_numpy() -> None:
    """Without room, numpy's BLAS ends the process as it loads. So let another process try first."""
    if (address_space_limit() or AMPLE_ADDRESS_SPACE) < AMPLE_ADDRESS_SPACE:
        import subprocess  # Slow to import.

        trial = [sys.executable, "-c", f"room = bytes({TRIAL_MARGIN}); import numpy"]
        try:
            subprocess.run(trial, capture_output=True, check=True, timeout=TRIAL_SECONDS)
        except subprocess.SubprocessError:
            raise out_of_memory() from None


def _explain(error: Exception) -> object:
    """Return what to say of an error that is no bug of ours, or else None."""
    if shortage := shortage_behind(error):
        return shortage
    if isinstance(error, ng.Error):
        return error
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else error
    return None


def main() -> None:
    prepare_streams()
    # Numpy would start threads for large matrix products, and there are none here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Leaving by an exception removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)
    try:
        _require_room_for_numpy()
        sys.exit(application(prog_name="ngram-fast", standalone_mode=False))
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.ClickException as error:
        complain("error", error.format_message())
        sys.exit(2)
    except Exception as error:
        if (explanation := _explain(error)) is None:
            raise
        complain("error", explanation)
        sys.exit(1)
    finally:
        drop_unwritten_output()
