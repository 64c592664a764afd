"""Many steps in one call. A packed state is a row of uint64: its owner, then its bytes."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.query.frontend cimport Frontend
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.state cimport State, new_state

from _ngram_core.base.errors import OptionError


cdef enum:
    # Steps whose cache misses overlap.
    GROUP = 64


def pack_states(Frontend model not None, list states not None):
    cdef size_t size = model.open_scorer().state_size
    cdef uint64_t[:, ::1] rows = np.empty((len(states), 1 + size // 8), np.uint64)
    cdef State state
    cdef Py_ssize_t i
    for i in range(len(rows)):
        state = <State?>states[i]
        if state is None or state.owner != model.identity or state.size != size:
            raise OptionError("this state comes from another model")
        rows[i, 0] = state.owner
        memcpy(&rows[i, 0] + 1, state.data, size)
    return np.asarray(rows)


cdef Scorer checked_scorer(Frontend model, const uint64_t[:, ::1] rows):
    cdef Scorer scorer = model.open_scorer()
    cdef bint foreign = <size_t>rows.shape[1] != 1 + scorer.state_size // 8
    cdef Py_ssize_t i
    for i in range(0 if foreign else len(rows)):
        foreign |= rows[i, 0] != model.identity
    if foreign:
        raise OptionError("these states come from another model")
    return scorer


def unpack_states(Frontend model not None, const uint64_t[:, ::1] rows not None):
    cdef size_t size = checked_scorer(model, rows).state_size
    cdef State state
    cdef Py_ssize_t i
    states = []
    for i in range(len(rows)):
        state = new_state(model.identity, size)
        memcpy(state.data, &rows[i, 0] + 1, size)
        states.append(state)
    return states


def step_rows(
    Frontend model not None,
    const uint64_t[:, ::1] rows not None,
    const int64_t[::1] words not None,
    bint keep_states,
):
    """`rows` has a state for each word, or one for all. No one else may hold `words`."""
    cdef Scorer scorer = checked_scorer(model, rows)
    cdef Py_ssize_t i, count = len(words), stride = len(rows) != 1
    cdef double[::1] logprobs = np.empty(count)
    cdef uint64_t[:, ::1] after = np.empty((count if keep_states else 1, rows.shape[1]), np.uint64)
    cdef uint64_t* target
    if stride and len(rows) != count:
        raise OptionError(f"there are {len(rows)} states for {count} words")
    cdef const uint64_t* states = &rows[0, 0] + 1 if count else NULL
    cdef size_t step = stride * rows.shape[1], vocabulary_size = scorer.vocabulary_size
    for i in range(count):
        if <size_t>words[i] >= vocabulary_size:
            raise OptionError(f"no word has id {words[i]}; the vocabulary has {vocabulary_size}")
    with nogil:
        for i in range(count):
            if i % GROUP == 0:
                scorer.expect_all(
                    <const char*>(states + i * step), 8 * step, &words[i],
                    min(count - i, <Py_ssize_t>GROUP),
                )
            target = &after[i * keep_states, 0]
            target[0] = model.identity
            scorer.advance(states + i * step, words[i], target + 1, &logprobs[i])
    return np.asarray(logprobs), np.asarray(after)
