from libc.stdint cimport uint64_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.phrases cimport PhraseCheck
from _ngram_core.query.rewriter cimport Rewriter
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.state cimport State
from _ngram_core.query.workspace cimport Workspace
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_cache cimport WordCache, cached_id


cdef class Frontend:
    cdef Scorer scorer
    cdef Vocabulary words
    cdef WordCache lone_words
    cdef object make_encoder
    # None unless words must go through the encoder: to be normalised, or as a tokeniser's integers.
    cdef Rewriter rewriter
    cdef State sentence_start
    cdef uint64_t identity
    cdef Workspace spare
    cdef object last_result, older_result
    # None until an unknown word comes.
    cdef PhraseCheck phrases

    cdef Scorer open_scorer(self)
    cdef Workspace take_workspace(self)
    cdef void keep_workspace(self, Workspace workspace) noexcept
    cdef long long uncached_id(self, word) except -1
    cdef State state_from(self, const word_t* context, size_t length)
    cdef State state_after(self, context)
    cdef Workspace encode_words(self, words)
    cdef int check_unknown(self, word) except -1
    cdef tuple take_steps(self, Scorer scorer, State state, bytes ids)
    cdef tuple take_step(self, State state, word)


cdef inline long long word_id(Frontend model, word) except -1:
    if isinstance(word, str) and model.lone_words is not None:
        return cached_id(model.lone_words, <str>word)
    return model.uncached_id(word)
