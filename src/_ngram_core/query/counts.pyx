"""How often an n-gram occurs. It is compiled because the look-up takes less than a Python call."""

from cpython.iterator cimport PyIter_Check
from libc.math cimport isnan

from _ngram_core.runtime.words cimport UNK
from _ngram_core.query.frontend cimport Frontend
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.workspace cimport Workspace

from _ngram_core.query.id_space import tokens_of
from _ngram_core.runtime.errors import OptionError


def count_of(Frontend model not None, ngram):
    cdef Scorer counter = model.counter
    if counter is None:
        counter = model.counter = (<object>model)._parts().counter
    if PyIter_Check(ngram):
        ngram = list(ngram)
    cdef Workspace workspace = model.encode_words(ngram)
    cdef size_t i, unknown = 0, length = workspace.ends[0]
    if not 1 <= length <= <size_t>counter.order:
        raise OptionError(f"this model counts 1 to {counter.order} tokens, not {length}")
    cdef double count = counter.stored_value(workspace.words, length)
    for i in range(length):
        unknown += workspace.words[i] == UNK
    model.keep_workspace(workspace)
    if isnan(count) or count == 0:
        return 0
    # A word that the model lacks must not get the count of `<unk>`.
    if unknown and unknown != tokens_of(model, ngram, literally=True).count("<unk>"):
        return 0
    return int(count)
