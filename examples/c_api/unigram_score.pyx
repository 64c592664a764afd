"""The C API from Cython."""

from ngram_fast_api cimport ngf_api, ngf_import, ngf_model

cdef const ngf_api* api = ngf_import()


def score(object model_object, unsigned int word):
    """Return a word id's log10 probability with no context, or the API's error code."""
    cdef ngf_model model
    cdef double log10
    cdef int matched
    api.open(model_object, &model)
    cdef bytearray room = bytearray(2 * model.state_size)
    cdef char* states = room
    with nogil:
        matched = api.step(&model, states, word, states + model.state_size, &log10)
    api.close(&model)
    return matched if matched < 0 else log10
