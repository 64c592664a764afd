"""The command's standard streams, which may be closed, full or open the wrong way."""

import io
import os
import sys
from typing import Any


class _StandardOutput(io.FileIO):
    """Standard output, with errors that say which file they are about."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            error.filename = "cannot write to standard output"
            raise


def prepare_streams() -> None:
    if sys.stdout is None:
        sys.exit("ngram-fast: error: standard output is closed; send it to the null device instead")
    if not sys.stdout.isatty() and sys.stdout is sys.__stdout__:
        named = _StandardOutput(1, "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(named), encoding="utf-8")
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # A closed stream's number would go to the next file opened, and stray output with it.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stderr is None:
        sys.stderr = open(2, "w", encoding="utf-8", closefd=False)  # noqa: SIM115


def drop_unwritten_output() -> None:
    """Python would try to write it again as it exits, and report that failure too."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
