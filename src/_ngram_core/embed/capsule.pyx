"""The functions behind ngram_fast.h."""

cimport cython
from cpython.exc cimport PyErr_Clear
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int64_t, uint8_t, uint32_t
from ngram_fast_api cimport (
    NGF_API_VERSION,
    NGF_BAD_ID,
    NGF_CAPSULE_NAME,
    NGF_FAILED,
    ngf_api,
    ngf_model,
)

from _ngram_core.base.words cimport UNK, word_t
from _ngram_core.query.frontend cimport Frontend
from _ngram_core.query.rewriter cimport Rewriter, id_at, id_count
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.lexicon cimport Token, set_unpadded_token

# The same functions without Cython's check for an exception, which C callers cannot take.
ctypedef int64_t (*UncheckedLookUp)(void*, const char*, size_t) noexcept nogil
ctypedef int (*UncheckedStep)(void*, const void*, word_t, void*, double*) noexcept nogil


@cython.final
cdef class Owner:
    cdef Scorer scorer
    cdef Vocabulary vocabulary
    cdef Rewriter rewriter


cdef int open_model(object model, ngf_model* out) except -1:
    if not isinstance(model, Frontend):
        raise TypeError(f"expected an ngram_fast model, not {type(model).__name__}")
    cdef Owner owner = Owner()
    owner.vocabulary = (<Frontend>model).words
    owner.scorer = (<Frontend>model).open_scorer()
    owner.rewriter = (<Frontend>model).rewriter
    Py_INCREF(owner)
    out.state_size = owner.scorer.state_size
    out.vocabulary_size = owner.scorer.vocabulary_size
    out.order = owner.scorer.order
    out.owner = <void*>owner
    return 0


cdef void close_model(ngf_model* model) noexcept:
    if model.owner != NULL:
        Py_DECREF(<object>model.owner)
    model.owner = NULL
    # Every later step then has a bad id.
    model.vocabulary_size = 0


cdef int64_t rewritten_id(Owner owner, const char* word, size_t length) except -1 with gil:
    ids = owner.rewriter.ids(word[:length].decode("utf-8", "replace"))
    return id_at(ids, 0) if id_count(ids) == 1 else UNK


cdef int64_t look_up(void* owner, const char* word, size_t length) except -1 nogil:
    cdef Token token
    cdef word_t found
    if (<Owner>owner).rewriter is not None:
        return rewritten_id(<Owner>owner, word, length)
    set_unpadded_token(&token, <const uint8_t*>word, length)
    (<Owner>owner).vocabulary.look_up(&token, 1, &found)
    return found


cdef int advance(
    void* owner, const void* state, word_t word, void* after, double* logprob
) except -1 nogil:
    return (<Owner>owner).scorer.advance(state, word, after, logprob)


cdef int failed() noexcept with gil:
    PyErr_Clear()
    return NGF_FAILED


cdef int64_t word_id(const ngf_model* model, const char* word, size_t length) noexcept nogil:
    if model.owner == NULL:
        return NGF_FAILED
    cdef int64_t found = (<UncheckedLookUp>look_up)(model.owner, word, length)
    return failed() if found < 0 else found


cdef int step(
    const ngf_model* model, const void* state, uint32_t word, void* after, double* logprob
) noexcept nogil:
    if word >= model.vocabulary_size:
        return NGF_BAD_ID
    cdef int matched = (<UncheckedStep>advance)(model.owner, state, word, after, logprob)
    return failed() if matched < 0 else matched


cdef void prefetch(const ngf_model* model, const void* state, uint32_t word) noexcept nogil:
    if word < model.vocabulary_size:
        (<Owner>model.owner).scorer.expect(state, word)


cdef ngf_api api
api.version = NGF_API_VERSION
api.open = open_model
api.close = close_model
api.word_id = word_id
api.step = step
api.prefetch = prefetch
_C_API = PyCapsule_New(&api, NGF_CAPSULE_NAME, NULL)
