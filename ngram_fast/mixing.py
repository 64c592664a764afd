"""Linear interpolation of models."""

from collections.abc import Sequence

from _ngram_core.query.mixture.mixer import Mixer
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.store.output import Output, names_arpa
from _ngram_core.table.corpus import HeldOut
from _ngram_core.text.sources import FilePath, Reader, Source
from ngram_fast.model import Model
from ngram_fast.training import checked_models


def mix(
    models: Sequence[Model],
    weights: Sequence[float] | None = None,
    tune_on: Source | None = None,
    *,
    static: bool = False,
    storage: str | None = None,
    output: FilePath | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
) -> Model:
    """Return the weighted sum of several models' probabilities, as one model.

    Its vocabulary has the words of them all. In each model, the words that it lacks share its
    `<unk>` probability equally with `<unk>`. Without `weights` or `tune_on`, all weigh the same.

    Parameters
    ----------
    models : list of Model
        Models that split text alike. Stupid back-off cannot be mixed.
    weights : list of float, optional
        A weight for each model. They are scaled to sum to 1.
    tune_on : source, optional
        Held-out text to fit the weights to, in any form that `train` takes.
    static : bool
        Whether to merge back-off models into one n-gram model, which is quicker and can be pruned
        or written as ARPA. It is exact for the n-grams that they list, and backs off for the rest.
    storage : str, optional
        For a static mixture only: "both", which is the default, "index" or "trie".
    output : path, optional
        The file to write the new model to, as in `train`. Only a static mixture can be ARPA.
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

    Returns
    -------
    Model
        The mixture. Its `weights` are those that were used.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> cats = ng.train(["the cat sat", "the cat ran"], 2, "witten-bell")
    >>> dogs = ng.train(["a dog sat", "a dog ran"], 2, "witten-bell")
    >>> mixed = ng.mix([cats, dogs], tune_on=["the cat sat", "the cat ran", "a dog ran"])
    >>> [round(weight, 1) for weight in mixed.weights]
    [0.7, 0.3]
    """
    models = checked_models(models, output)
    for model in models:
        model._require_probabilities("place in a mixture")
    if weights is not None and tune_on is not None:
        raise OptionError("give weights or tune_on, not both")
    if not static and (storage is not None or names_arpa(output)):
        raise OptionError("only a static mixture has a storage of its own or an ARPA form")
    shares = _scaled([1.0] * len(models) if weights is None else weights, len(models))
    job = Job.of(threads, progress, memory, temp_dir, output)
    reader = Reader(encoding, output=output, text_field=text_field)
    held_out = None if tune_on is None else HeldOut(tune_on, reader)
    mixer = Mixer([model._parts() for model in models], shares, held_out, job)
    with Output(output, job, storage or "both") as out:
        if static:
            out.write(mixer.static_table())
        else:
            mixer.write(out.file)
    return Model(out.open_model())


def _scaled(weights: Sequence[float], count: int) -> list[float]:
    weights = options.numbers("weights", weights, 0, 1e100)
    if len(weights) != count or not sum(weights):
        raise OptionError(f"weights must be {count} numbers, one for each model, and not all 0")
    return [weight / sum(weights) for weight in weights]
