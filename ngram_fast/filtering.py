"""Scoring whole documents, to filter or to rank a corpus."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ngram_core.query.documents import DocumentScorer, load_splitter, score_source
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.text.sources import FilePath, Reader, Source
from ngram_fast.dispatch import run_anywhere
from ngram_fast.model import Model


def score_documents(
    model: Model,
    source: Source,
    *,
    sentencepiece: FilePath | None = None,
    normalize: str | Iterable[str] | None = None,
    general_model: Model | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    client: Any = None,
    storage_options: Mapping[str, Any] | None = None,
) -> NDArray[np.void]:
    r"""Return each document's perplexity, and with a second model Moore and Lewis's difference.

    Each line of a document that has a word is a sentence. An unknown word scores no higher than
    the model's rarest word, so that junk does not pass for text. The source is read in blocks, and
    only the figures are kept.

    Parameters
    ----------
    model : Model
        A model of the text that is wanted.
    source : path, file, table or iterable
        The documents. One is a string of a list, a row of a table, or a line of a plain file.
    sentencepiece : path, optional
        The SentencePiece model whose pieces `model` was trained on, such as CCNet's
        `en.sp.model`. It needs the `sentencepiece` extra.
    normalize : str or list of str, optional
        How a document is rewritten before SentencePiece splits it: "ccnet", "none", or any of
        CCNet's steps, which are "lower", "accents", "digits", "ascii-punctuation" and "controls".
        The default is "ccnet", unless the model's pieces show that it was trained on other text.
    general_model : Model, optional
        A model of text like the source's. It must split text as `model` does, but it may have
        another vocabulary.
    encoding : str, default "utf-8"
        The encoding of the files.
    text_field : str or None, default "text"
        The column that holds a table's text. With None, every file is plain text.
    threads : int, optional
        How many threads to use. The default is every core.
    progress : callable, optional
        Is called with the name of the stage, the number of documents done, and None.
    client : distributed.Client, optional
        A Dask cluster whose workers read and score the files. The models must be saved.
    storage_options : dict, optional
        Options for fsspec, through which a cluster opens the files.

    Returns
    -------
    numpy.ndarray
        A record for each document, in order. Its fields are `perplexity`, `logprob` (a log10),
        `tokens` (with one `</s>` a sentence) and `unknown`. With `general_model` it also has
        `cross_entropy_difference`, in bits a token, which is lower for text that is more like
        `model`'s. A document without words has NaN for its perplexity and its difference.

    Raises
    ------
    OptionError
        If a model was not trained on the pieces of `sentencepiece`.
    InputError
        If the source cannot be read, or the two models split text differently.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> pets = ng.train(["the cat sat", "the dog sat", "the cat ran"], order=2)
    >>> anything = ng.train(["the cat ran", "the price rose", "the price fell"], order=2)
    >>> documents = ["the cat sat\nthe dog ran", "the price rose", ""]
    >>> ng.score_documents(pets, documents)["perplexity"].round(1).tolist()
    [3.8, 6.4, nan]
    >>> scores = ng.score_documents(pets, documents, general_model=anything)
    >>> (scores["cross_entropy_difference"] < 0).tolist()
    [True, False, False]
    """
    models = [model] if general_model is None else [model, general_model]
    if not all(isinstance(each, Model) for each in models):
        raise TypeError("model and general_model must be models from train or load")
    reader = Reader(encoding, text_field=text_field, storage_options=storage_options)
    splitter = load_splitter(sentencepiece, normalize)
    scorer = DocumentScorer.of(model, general_model, splitter)
    work = partial(score_source, reader)
    job, blocks, done = Job(progress=progress), [np.empty(0, scorer.dtype)], 0
    for scores in run_anywhere(work, scorer, models, source, reader, threads, client):
        blocks.append(scores)
        job.report("scoring documents", done := done + len(scores), None)
    return np.concatenate(blocks)
