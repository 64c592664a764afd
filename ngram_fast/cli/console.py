"""What the command prints: results, progress and errors."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from _ngram_core.runtime.job import Progress

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def escaped(text: str) -> str:
    """Text from a corpus or a file's name must not steer the terminal."""
    return CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def print_lines(lines: Iterable[str]) -> None:
    if sys.stdout.isatty():
        lines = map(escaped, lines)
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()


def complain(kind: str, message: object) -> None:
    # With nowhere to say it, the exit status must do, and a warning must not end the job.
    with suppress(OSError):
        print(f"ngram-fast: {kind}: {escaped(str(message))}", file=sys.stderr)


def to_json(record: Mapping[str, Any]) -> str:
    """JSON has no infinity, so it becomes null."""
    finite = {
        key: None if isinstance(value, float) and math.isinf(value) else value
        for key, value in record.items()
    }
    return json.dumps(finite, ensure_ascii=False)


def print_record(record: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_lines([to_json(record)])
        return
    width = max(map(len, record))
    print_lines(
        f"{key.replace('_', ' '):{width}}  {_readable(value)}"
        for key, value in record.items()
        if value not in ({}, [], None)
    )


def _readable(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) >= 1 else f"{value:.4g}"
    if isinstance(value, list):
        return f"[{', '.join(map(_readable, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_readable(item)}" for key, item in value.items()) + "}"
    return str(value)


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator["Progress | None"]:
    """Show each stage on standard error, if that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    with ExitStack() as stack:
        # Mapping a model reports nothing, and then nothing is drawn.
        display = cache(lambda: stack.enter_context(_bars()))
        yield lambda stage, done, total: display()(stage, done, total)


@contextmanager
def _bars() -> Iterator["Progress"]:
    from rich import progress as bars  # Slow to import, and pipelines never need it.
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(text_format_no_percentage="{task.completed:,}"),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = display.add_task(stage, total=total)
        display.update(tasks[stage], completed=done)

    with display:
        yield report
