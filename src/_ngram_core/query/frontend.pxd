from libc.stdint cimport uint64_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.phrases cimport PhraseCheck
from _ngram_core.query.word_encoder cimport WordEncoder
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.state cimport State
from _ngram_core.query.workspace cimport Workspace
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_cache cimport WordCache, cached_id


cdef class Frontend:
    # None once the model is closed.
    cdef Scorer scorer
    cdef Vocabulary words
    # The scorer whose stored values are the counts. None until `count` is called.
    cdef Scorer counter
    # The ids of words that `step` has met. None until it is called.
    cdef WordCache lone_words
    cdef object make_encoder
    # None unless words must go through the encoder: to be normalised, or as a tokeniser's integers.
    cdef WordEncoder word_encoder
    cdef State sentence_start
    # What marks this model's states: the start of its fingerprint.
    cdef uint64_t identity
    # A workspace that no call is using, or None.
    cdef Workspace spare
    # None until an unknown word comes.
    cdef PhraseCheck phrases

    cdef Scorer open_scorer(self)
    cdef Workspace take_workspace(self)
    cdef void keep_workspace(self, Workspace workspace) noexcept
    cdef long long uncached_id(self, word) except -1
    cdef State state_from(self, const word_t* context, size_t length)
    cdef bytes adopted(self, bytes foreign, bint is_from_0_3)
    cdef State own_state(self, State state)
    cdef State state_after(self, context)
    cdef Workspace encode_words(self, words)
    cdef int check_unknown(self, word) except -1
    cdef State take_steps(self, Scorer scorer, State state, bytes ids, double* total)
    cdef State take_step(self, State state, word, double* logprob)


cdef inline long long word_id(Frontend model, word) except -1:
    if isinstance(word, str) and model.lone_words is not None:
        return cached_id(model.lone_words, <str>word)
    return model.uncached_id(word)
