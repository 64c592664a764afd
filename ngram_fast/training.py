"""From text or counts to a model."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from typing import Any

from _ngram_core.formats.count_reader import read_counts
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import MAX_ORDER
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.output import Output
from _ngram_core.store.rebuilding import merged
from _ngram_core.table.corpus import CorpusOptions, read_corpus
from _ngram_core.table.counting import count_ngrams
from _ngram_core.table.table import Table
from _ngram_core.text.sources import FilePath, Reader, Source, refuse_same
from _ngram_core.text.word_choice import WordList
from ngram_fast.model import Model


def train(
    source: Source,
    order: int = 3,
    smoothing: str = "add-one",
    storage: str = "both",
    output: FilePath | None = None,
    *,
    unit: str = "word",
    normalize: str | Iterable[str] | None = None,
    vocabulary: WordList | None = None,
    min_count: int = 1,
    max_vocabulary: int | None = None,
    counts: bool = False,
    cutoffs: Iterable[int] | None = None,
    quantize: int | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    client: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Model:
    """Count the n-grams of a text, smooth the counts, and return the model.

    The same text and options give the same model, byte for byte, whatever `threads` and `memory`
    are. Other calls share many of these options, and refer to this description of them.

    Parameters
    ----------
    source : path or file or iterable
        The text: a path, an open file, a table, or an iterable of sentences, of `pathlib.Path`s or
        of tables. A lone string is a path, and the strings in a list are sentences. A sentence may
        also be a list of tokens or of a tokenizer's integers. A file has one sentence on each
        line, or is a table, and may be compressed with gzip, bzip2, xz or zstd. A table is a JSON
        Lines, JSON, CSV, TSV or Parquet file, a data frame, an Arrow table or a list of dicts.
    order : int
        The length of the longest n-gram, from 1 to 128.
    smoothing : str
        How counts become probabilities: "add-one", "add-k", "mle", "good-turing", "witten-bell",
        "absolute", "interpolated", "stupid-backoff" or "kneser-ney", which usually predicts best.
        The scores of "stupid-backoff" do not sum to 1, so it has no perplexity and cannot sample.
    storage : str
        How the n-grams are kept. "index" is a hash table, which is the quickest to build and to
        score with, but keeps the counts only for add-one, add-k and MLE. "trie" is the smallest.
        "both" scores from an index and keeps the counts in a trie.
    output : path, optional
        The file to write, from which the model is then mapped. Without it, the model is not saved.
        A name that ends in .arpa or .lm gets an ARPA file, which is compressed if .gz, .bz2, .xz or
        .zst follows. An existing file is replaced only if it is empty or a model, and it stays
        whole until the new one is complete.
    unit : str
        What a string is split into: "word", "char", or "integer" for a tokenizer's ids in decimal.
    normalize : str or list of str, optional
        Any of "nfc", "nfkc", "spaces", "lower", "upper", "punctuation" and "digits", in a list or
        joined by commas. "spaces" splits at every kind of space, "punctuation" makes each mark a
        token, and "digits" turns each digit into 0. The model does the same to every query.
    vocabulary : list of str or path or file, optional
        The only words to know; a file has one on each line. Others count as `<unk>`. It cannot be
        combined with `min_count` or `max_vocabulary`.
    min_count : int
        Words that occur less often than this count as `<unk>`.
    max_vocabulary : int, optional
        Know only this many of the commonest words, besides `<unk>`, `<s>` and `</s>`.
    counts : bool
        Whether each line of `source` is an n-gram and its count, instead of a sentence.
    cutoffs : list of int, optional
        For each order, drop the n-grams that occur at most this often. The first number must be 0,
        and the last also serves the higher orders. So `[0, 0, 1]` drops what occurs once from the
        trigrams upwards.
    quantize : int, optional
        Round each order's probabilities and back-offs to this many bits, from 4 to 16. With
        `storage="trie"` it also drops the counts, which gives the smallest file.
    encoding : str
        The encoding of the files.
    text_field : str or None
        The column that holds a table's text. With None, every file is read as plain text.
    threads : int, optional
        How many threads to use. The default is one for each core.
    progress : callable, optional
        It is called now and then as `progress(stage, done, total)`, with the name of the stage, how
        much of it is done, and its size, which is None if that is not known.
    memory : int or str, optional
        The most memory to use: bytes, a size such as "2G", or a share of the free memory such as
        "50%". It must be at least 256M. The default is 80% of what is free.
    temp_dir : path, optional
        The folder for what does not fit in `memory`. The default is the folder of `output`, or
        without one the system's temporary folder.
    client : distributed.Client, optional
        A Dask cluster, whose workers then read the text. `source` must be paths, patterns or URLs
        that every worker can open. This needs the `dask` extra.
    storage_options : dict, optional
        What the cluster's workers pass to fsspec when they open `source`, such as credentials.
    **settings
        The smoothing's own options. "add-k" takes `k` (0.1), "absolute" takes `discount`
        (estimated), and "stupid-backoff" takes `alpha` (0.4). "interpolated" takes `weights`, one
        for each order from the unigrams up, or a held-out source `tune_on` to fit them to. With
        neither, it fits them to the training text.

    Returns
    -------
    Model
        The trained model.

    Raises
    ------
    InputError
        If the source is missing or empty, or cannot be read as text.
    OptionError
        If an option has a value that it cannot take.
    ResourceError
        If there is too little memory or disk.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> text = ["The cat sat", "the cat ran", "a dog ran"]
    >>> model = ng.train(text, order=2, smoothing="witten-bell", normalize="lower")
    >>> model
    <Model: witten-bell word 2-gram>
    >>> model.count("the cat")
    2
    >>> round(model.score("The dog sat"), 2)
    -3.35
    """
    job = Job.of(threads, progress, memory, temp_dir, output)
    reading = CorpusOptions.of(
        job,
        output,
        unit,
        normalize,
        vocabulary,
        min_count,
        max_vocabulary,
        encoding,
        text_field,
        storage_options,
    )
    estimation = Estimation.of(smoothing, cutoffs, settings, reading.reader)
    with Output(output, job, storage, quantize) as out:
        out.write(estimation.apply(count_source(source, reading, order, job, counts, client), job))
    return Model(out.open_model())


def train_arpa(
    source: Source,
    output: FilePath,
    order: int = 3,
    smoothing: str = "add-one",
    *,
    counts: bool = False,
    cutoffs: Iterable[int] | None = None,
    quantize: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    client: Any = None,
    **given: Any,
) -> list[int]:
    """Train as `train` does, but write only an ARPA file. It is the quickest way to one.

    Parameters
    ----------
    source : path or file or iterable
        The text: files, sentences or a table, as in `train`.
    output : path
        The ARPA file to write. It is compressed if its name ends in .gz, .bz2, .xz or .zst.
    order : int
        The length of the longest n-gram.
    smoothing : str
        Any of the smoothings of `train` but "stupid-backoff", which has no ARPA form.
    counts : bool
        Whether each line of `source` is an n-gram and its count, instead of a sentence.
    cutoffs : list of int, optional
        Drop the n-grams that occur at most this often, as in `train`.
    quantize : int, optional
        Round the probabilities and back-offs to this many bits, as in `train`.
    threads : int, optional
        How many threads to use, as in `train`.
    progress : callable, optional
        A function that is told how far the work is, as in `train`.
    memory : int or str, optional
        The most memory to use, as in `train`.
    temp_dir : path, optional
        The folder for what does not fit in memory, as in `train`.
    client : distributed.Client, optional
        A Dask cluster to work on, as in `train`.
    **given
        Any of `unit`, `normalize`, `vocabulary`, `min_count`, `max_vocabulary`, `encoding`,
        `text_field`, `storage_options` and the smoothing's own options, as in `train`.

    Returns
    -------
    list of int
        How many n-grams each order has, from the unigrams up.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> ng.train_arpa(["the cat sat", "the cat ran"], "model.arpa", 2, "witten-bell")
    [7, 6]
    >>> ng.load("model.arpa").order
    2
    """
    job = Job.of(threads, progress, memory, temp_dir, output)
    names = signature(CorpusOptions.of).parameters.keys() & given.keys()
    reading = CorpusOptions.of(job, output, **{name: given.pop(name) for name in names})
    estimation = Estimation.of(smoothing, cutoffs, given, reading.reader)
    with Output(output, job, quantize=quantize, arpa=True) as out:
        return out.write(
            estimation.apply(count_source(source, reading, order, job, counts, client), job)
        )


def merge(
    models: Sequence[Model],
    smoothing: str | None = None,
    order: int | None = None,
    storage: str | None = None,
    output: FilePath | None = None,
    *,
    cutoffs: Iterable[int] | None = None,
    quantize: int | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    **settings: Any,
) -> Model:
    """Add models' counts together, which gives the model that all their texts would have given.

    Parameters
    ----------
    models : list of Model
        Models that split text alike, and whose counts are complete: without cut-offs, pruning or
        a limit on the vocabulary. To combine any others, use `mix`.
    smoothing : str, optional
        As in `train`. The default is the first model's smoothing, with its options.
    order : int, optional
        The new model's order, up to the lowest of theirs. It is needed if their orders differ.
    storage : str, optional
        "both", "index" or "trie", as in `train`. The default is the first model's.
    output : path, optional
        The file to write the new model to, as in `train`.
    cutoffs : list of int, optional
        Drop the n-grams that occur at most this often, as in `train`.
    quantize : int, optional
        Round the probabilities and back-offs to this many bits, as in `train`.
    encoding : str
        The encoding of `tune_on`, as in `train`.
    text_field : str or None
        The column that holds the text of `tune_on`, if that is a table.
    threads : int, optional
        How many threads to use, as in `train`.
    progress : callable, optional
        A function that is told how far the work is, as in `train`.
    memory : int or str, optional
        The most memory to use, as in `train`.
    temp_dir : path, optional
        The folder for what does not fit in memory, as in `train`.
    **settings
        The smoothing's own options, as in `train`.

    Returns
    -------
    Model
        A new model.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> merged = ng.merge([ng.train(["the cat sat"]), ng.train(["the cat ran"])])
    >>> merged.count("the cat")
    2
    """
    models = checked_models(models, output)
    if order is None and len(orders := sorted({model.order for model in models})) > 1:
        raise InputError(f"the models have orders {orders}; merge them with order={orders[0]}")
    job = Job.of(threads, progress, memory, temp_dir, output)
    reader = Reader(encoding, output=output, text_field=text_field)
    containers = [model._parts().container for model in models]
    with Output(output, job, storage or models[0].storage, quantize) as out:
        out.write(merged(containers, order, smoothing, cutoffs, settings, reader, job))
    return Model(out.open_model())


def count_source(
    source: Source,
    reading: CorpusOptions,
    order: int,
    job: Job,
    count_files: bool = False,
    client: Any = None,
) -> Table:
    """Return a source's counts: from text, from count files, or from a cluster's workers."""
    order = options.integer("order", order, 1, MAX_ORDER)
    if reading.reader.is_on_cluster(client):
        if count_files:
            raise OptionError("a cluster counts text; count files are read without one")
        from _ngram_core.cluster.count_tasks import count_on_cluster  # It needs the dask extra.

        return count_on_cluster(client, source, reading, order, job)
    if count_files:
        return read_counts(source, reading.reader, order, reading.tokenizer, reading.choice, job)
    return count_ngrams(read_corpus(source, reading, job), order, job)


def checked_models(models: Iterable[Model], output: FilePath | None) -> list[Model]:
    models = options.items("models", models)
    if not models or not all(isinstance(model, Model) for model in models):
        raise OptionError("models must be a list of one or more models, from train or load")
    for model in models:
        refuse_same(output, model.path)
    return models
