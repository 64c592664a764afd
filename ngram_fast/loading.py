"""Opening a model file or importing an ARPA file."""

import os
from collections.abc import Iterable

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.store.container import MAGIC, Container, Written
from _ngram_core.text.sources import FilePath, open_file, refuse_same
from _ngram_core.text.tokenizer import Tokenizer
from ngram_fast.model import Model


def load(
    path: FilePath,
    *,
    mmap: bool = True,
    storage: str | None = None,
    output: FilePath | None = None,
    quantize: int | None = None,
    unit: str = "word",
    normalize: str | Iterable[str] | None = None,
    unknown_logprob: float = -100.0,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
) -> Model:
    """Map a model file, which is instant at any size; or import an ARPA file, compressed or not.

    `mmap=False` reads a private copy, for a file that another program may rewrite in place.
    `storage`, `output` and `quantize` convert either. Other tools' ARPA files do not record `unit`
    and `normalize`, so give them here; `unknown_logprob` serves if the file has no `<unk>`.
    """
    name = os.fsdecode(path)
    tokenizer = Tokenizer.of(unit, normalize)
    refuse_same(output, path)
    with open_file(path, hints=False) as file:
        start = file.peek(len(MAGIC))[: len(MAGIC)]
        if not start or not MAGIC.startswith(start):
            # Slow to import, and mapping a model never needs them.
            from _ngram_core.formats.arpa_reader import read_arpa
            from _ngram_core.store.output import Output

            floor = options.number("unknown_logprob", unknown_logprob, -1e6, 0)
            job = Job.of(threads, progress, memory, temp_dir, output)
            with Output(output, job, storage or "index", quantize) as out:
                out.write(read_arpa(file, name, encoding, tokenizer, floor, job))
            return Model(out.open_model())
        path_kept = name if file.seekable() else None
        opened = Container.map if mmap and path_kept else Container.read
        model = Model(Written(opened(file, name), path_kept))
    if not (tokenizer.is_plain or tokenizer.agrees_with(model._tokenizer)):
        raise OptionError(f"unit and normalize are for ARPA files; {name} records its own")
    if storage is not None or quantize is not None:
        return model.convert(
            storage,
            output,
            quantize=quantize,
            threads=threads,
            progress=progress,
            memory=memory,
            temp_dir=temp_dir,
        )
    if output is not None:
        model._save(output, Job.of(threads, progress, memory, temp_dir, output))
    return model
