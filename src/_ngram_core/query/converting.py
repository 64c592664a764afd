"""Writing a model again in today's format, perhaps in another storage or with rounded numbers."""

from _ngram_core.query.mixture.kind import MixtureModel
from _ngram_core.query.mixture.writing import write_mixture
from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.job import Job
from _ngram_core.store.container import Written
from _ngram_core.store.output import Output, names_arpa
from _ngram_core.store.rebuilding import whole_table
from _ngram_core.text.sources import FilePath
from _ngram_core.text.spellings import Spellings


def converted(
    model: OpenModel, path: FilePath | None, storage: str | None, quantize: int | None, job: Job
) -> Written:
    """A mixture or a class model has each of its components converted."""
    with Output(path, job, storage or model.storage, quantize) as out:
        if isinstance(model, MixtureModel) and not names_arpa(path):
            components = [
                own._replace(model=_converted_component(own.model, storage, quantize, job))
                for own in model.components
            ]
            words = Spellings.of(model.vocabulary)
            write_mixture(out.file, words, model.tokenizer, components, model.record.smoothing)
        else:
            out.write(whole_table(model.container, job))
    return out.open_model()


def _converted_component(
    model: OpenModel, storage: str | None, quantize: int | None, job: Job
) -> OpenModel:
    if model.record.kind != "ngram":
        return model
    return OpenModel.of(converted(model, None, storage, quantize, job).container)
