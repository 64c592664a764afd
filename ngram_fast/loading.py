"""Opening a model file, or importing an ARPA file or a KenLM binary."""

import os
from collections.abc import Iterable
from typing import IO, Any

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.store.container import MAGIC, VERSION, Container, Written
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
    vocabulary: FilePath | IO[Any] | Iterable[str | int] | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
) -> Model:
    """Open a model file, or import an ARPA file or a KenLM binary.

    The format is told by the file's content. A model file is mapped, which is instant at any size.
    An import reads every n-gram, so give a large one an `output`, and load that from then on.

    Parameters
    ----------
    path : str or path
        A model file, an ARPA file, or a binary of any type that KenLM's `build_binary` makes. The
        last two may be compressed with gzip, bzip2, xz or zstd.
    mmap : bool
        With False, a model file is read into a private copy. Use that for a file which another
        program may rewrite in place.
    storage : {"both", "trie", "index"}, optional
        Convert the model to this storage. By default a model file keeps its own, and an import
        gets "index".
    output : str or path, optional
        Also write the model there, as ARPA if the name ends in `.arpa` or `.lm`.
    quantize : int, optional
        Round probabilities and back-offs to this many bits, from 4 to 16.
    unit : {"word", "char", "integer"}
        What the tokens of an imported model are. Other tools' files do not record it.
    normalize : str or list of str, optional
        The steps, such as "lower", that an imported model applies to the text that it scores.
    unknown_logprob : float
        The log10 probability of an unknown word, if an ARPA file has no `<unk>`.
    vocabulary : path, open file or list of words, optional
        The words of a KenLM binary that has only their hashes, such as a DeepSpeech scorer. A file
        holds words set apart by white space. Their order and any further words do not matter.
    encoding : str
        The encoding of an imported file's words, and of the `vocabulary` file.
    threads : int, optional
        How many threads import or convert the model. The default is one for each core.
    progress : callable, optional
        It is called with a stage's name, how much of it is done, and its size or None.
    memory : int or str, optional
        The most memory that importing or converting may use, in bytes or as in "2G" or "50%". The
        default is 80% of what is free.
    temp_dir : str or path, optional
        The folder for what `memory` cannot hold. The default is that of `output`, or else the
        system's folder for temporary files.

    Returns
    -------
    Model
        The model. That of an import has no counts.

    Raises
    ------
    ModelFileError
        If the file is no model, or is damaged, cut short or of an unknown version.
    InputError
        If the file does not exist, its words are not in `encoding`, or `vocabulary` lacks some.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> trained = ng.train(["the cat sat", "the dog sat"], 2, "witten-bell")
    >>> trained.to_arpa("pets.arpa")
    >>> imported = ng.load("pets.arpa", output="pets.ngf")
    >>> ng.load("pets.ngf").score("the cat sat") == imported.score("the cat sat")
    True
    """
    name = os.fsdecode(path)
    tokenizer = Tokenizer.of(unit, normalize)
    refuse_same(output, path)
    if isinstance(vocabulary, str | os.PathLike):
        refuse_same(output, vocabulary)
    with open_file(path, hints=False) as file:
        start = file.peek(len(MAGIC))[: len(MAGIC)]
        if not start or not MAGIC.startswith(start):
            # Slow to import, and mapping a model never needs them.
            from _ngram_core.formats.importing import import_model
            from _ngram_core.store.output import Output

            floor = options.number("unknown_logprob", unknown_logprob, -1e6, 0)
            job = Job.of(threads, progress, memory, temp_dir, output)
            with Output(output, job, storage or "index", quantize) as out:
                out.write(
                    import_model(
                        file,
                        name,
                        job,
                        encoding=encoding,
                        tokenizer=tokenizer,
                        unknown_logprob=floor,
                        vocabulary=vocabulary,
                    )
                )
            return Model(out.open_model())
        path_kept = name if file.seekable() else None
        opened = Container.map if mmap and path_kept else Container.read
        model = Model(Written(opened(file, name), path_kept))
    if not (tokenizer.is_plain or tokenizer.agrees_with(model._tokenizer)):
        raise OptionError(f"unit and normalize are for imported files; {name} records its own")
    if vocabulary is not None:
        raise OptionError(f"vocabulary is for KenLM binaries; {name} has its own words")
    if storage is not None or quantize is not None or _is_upgrade(model, output):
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


def _is_upgrade(model: Model, output: FilePath | None) -> bool:
    """Whether the output is a model file, and a plain copy would be in an old format."""
    if output is None:
        return False
    from _ngram_core.store.output import names_arpa

    return model._parts().container.version < VERSION and not names_arpa(output)
