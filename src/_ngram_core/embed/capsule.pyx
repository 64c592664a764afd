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
    ngf_word,
)

from _ngram_core.runtime.words cimport BOS, UNK, word_t
from _ngram_core.query.frontend cimport Frontend
from _ngram_core.query.word_encoder cimport WordEncoder, id_at, id_count
from _ngram_core.query.scorer cimport Scorer, to_log10
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_lookup cimport MOST_TOKENS, Token, set_unpadded_token

# The same functions without Cython's check for an exception, which C callers cannot take.
ctypedef int (*UncheckedLookUp)(void*, const ngf_word*, size_t, word_t*) noexcept nogil
ctypedef int (*UncheckedScore)(void*, const word_t*, size_t, double*, uint8_t*) noexcept nogil
ctypedef int (*UncheckedStep)(void*, const void*, word_t, void*, double*) noexcept nogil


@cython.final
cdef class Owner:
    """What an open `ngf_model` keeps alive, whatever happens to the Python object."""

    cdef Scorer scorer
    cdef Vocabulary vocabulary
    cdef WordEncoder word_encoder


cdef int open_model(object model, ngf_model* out) except -1:
    if not isinstance(model, Frontend):
        raise TypeError(f"expected an ngram_fast model, not {type(model).__name__}")
    cdef Owner owner = Owner()
    owner.vocabulary = (<Frontend>model).words
    owner.scorer = (<Frontend>model).open_scorer()
    owner.word_encoder = (<Frontend>model).word_encoder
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


cdef int encode(Owner owner, const ngf_word* words, size_t count, word_t* ids) except -1 with gil:
    cdef size_t i
    for i in range(count):
        found = owner.word_encoder.ids(words[i].text[:words[i].length].decode("utf-8", "replace"))
        ids[i] = id_at(found, 0) if id_count(found) == 1 else UNK
    return 0


cdef int look_up(void* owner, const ngf_word* words, size_t count, word_t* ids) except -1 nogil:
    cdef Token tokens[MOST_TOKENS]
    cdef size_t i, some
    if (<Owner>owner).word_encoder is not None:
        return encode(<Owner>owner, words, count, ids)
    while count:
        some = min(count, <size_t>MOST_TOKENS)
        for i in range(some):
            set_unpadded_token(tokens + i, <const uint8_t*>words[i].text, words[i].length)
        (<Owner>owner).vocabulary.look_up(tokens, some, ids)
        words, ids, count = words + some, ids + some, count - some
    return 0


cdef int score_tokens(
    void* owner, const word_t* words, size_t count, double* scores, uint8_t* matched
) except -1 nogil:
    cdef size_t i
    (<Owner>owner).scorer.score_tokens(words, count, scores, matched)
    for i in range(count):
        if words[i] == BOS:
            scores[i] = matched[i] = 0
        elif (<Owner>owner).scorer.linear:
            scores[i] = to_log10(scores[i])
    return 0


cdef int advance(
    void* owner, const void* state, word_t word, void* after, double* logprob
) except -1 nogil:
    return (<Owner>owner).scorer.advance(state, word, after, logprob)


cdef int failed() noexcept with gil:
    PyErr_Clear()
    return NGF_FAILED


cdef int word_ids(
    const ngf_model* model, const ngf_word* words, size_t count, uint32_t* ids
) noexcept nogil:
    if model.owner == NULL:
        return NGF_FAILED
    return failed() if (<UncheckedLookUp>look_up)(model.owner, words, count, ids) else 0


cdef int64_t word_id(const ngf_model* model, const char* word, size_t length) noexcept nogil:
    cdef ngf_word alone = ngf_word(word, length)
    cdef word_t found
    return <int64_t>word_ids(model, &alone, 1, &found) or <int64_t>found


cdef int score(
    const ngf_model* model, const uint32_t* words, size_t count, double* scores, uint8_t* matched
) noexcept nogil:
    cdef size_t i
    for i in range(count):
        if words[i] >= model.vocabulary_size:
            return NGF_BAD_ID
    if count and (<UncheckedScore>score_tokens)(model.owner, words, count, scores, matched):
        return failed()
    return 0


cdef int step(
    const ngf_model* model, const void* state, uint32_t word, void* after, double* logprob
) noexcept nogil:
    if word >= model.vocabulary_size:
        return NGF_BAD_ID
    cdef int matched = (<UncheckedStep>advance)(model.owner, state, word, after, logprob)
    return failed() if matched < 0 else matched


cdef void prefetch(const ngf_model* model, const void* state, uint32_t word) noexcept nogil:
    if word < model.vocabulary_size:
        (<Owner>model.owner).scorer.prefetch(state, word)


cdef ngf_api api
api.version = NGF_API_VERSION
api.open = open_model
api.close = close_model
api.word_id = word_id
api.step = step
api.prefetch = prefetch
api.word_ids = word_ids
api.score = score
_C_API = PyCapsule_New(&api, NGF_CAPSULE_NAME, NULL)
