"""Building shards in several processes. Marisa holds the GIL, so threads would gain nothing."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import IO, cast

from _ngram_core.runtime.errors import ResourceError
from _ngram_core.runtime.system_limits import address_space_limit, free_address_space, out_of_memory
from _ngram_core.store.marisa_shard import build_marisa

Build = Callable[[bytes, bytes], bytes]

# More than marisa needs while it builds, for each key and for each byte of the keys.
BUILD_BYTES_PER_KEY, BUILD_BYTES_PER_BYTE = 160, 8

# multiprocessing would import the caller's script again, or fork a process that has threads.
HELPER = """
import os, sys
sys.excepthook = lambda *_: None  # The parent reports the failure.
sys.path[:] = sys.argv[2:]
from _ngram_core.store.marisa_shard import serve
serve(open(int(sys.argv[1]), "wb"))
os._exit(0)
"""


@contextmanager
def marisa_builder(processes: int) -> Iterator[Build]:
    """Yield a `build_marisa` that so many threads can run at once. No process outlives it."""
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    if processes < 2 or not is_python or os.name != "posix":
        yield _build_here
        return
    idle: SimpleQueue[Build] = SimpleQueue()

    def build(depths: bytes, labels: bytes) -> bytes:
        helper = idle.get()
        try:
            return helper(depths, labels)
        finally:
            idle.put(helper)

    with ExitStack() as helpers:
        for _ in range(processes):
            idle.put(helpers.enter_context(_helper()))
        yield build


def _build_here(depths: bytes, labels: bytes) -> bytes:
    """Marisa crashes if an allocation fails, so first see that `ulimit -v` leaves it room."""
    if (room := free_address_space()) is not None:
        key_bytes = sum(memoryview(depths).cast("H"))
        if room < BUILD_BYTES_PER_KEY * len(labels) + BUILD_BYTES_PER_BYTE * key_bytes:
            raise out_of_memory()
    return build_marisa(depths, labels)


def _above_standard_streams(descriptor: int) -> int:
    """If those are closed, a pipe gets their numbers, which the child puts to other uses."""
    import fcntl  # Windows lacks it, and starts no helpers.

    with open(descriptor, "wb"):
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)


@contextmanager
def _helper() -> Iterator[Build]:
    # A pipe of its own, as start-up hooks may print. A session of its own keeps Ctrl-C from it.
    reading, writing = os.pipe()
    writing = _above_standard_streams(writing)
    with open(reading, "rb") as answers:
        with open(writing, "wb"):
            process = subprocess.Popen(
                [sys.executable, "-c", HELPER, str(writing), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[writing],
                start_new_session=True,
            )
        calls = cast(IO[bytes], process.stdin)

        def build(*arguments: object) -> bytes:
            try:
                pickle.dump(arguments, calls)
                calls.flush()
                answer: bytes = pickle.load(answers)
            except (EOFError, pickle.UnpicklingError, BrokenPipeError):
                cause = "`ulimit -v` is too low" if address_space_limit() else "memory ran out"
                raise ResourceError(
                    f"a process that builds the trie has died, perhaps because {cause}; "
                    "threads=1 (--threads 1) does without it"
                ) from None
            return answer

        try:
            yield build
        finally:
            process.kill()
            process.wait()
            with suppress(BrokenPipeError):
                calls.close()
