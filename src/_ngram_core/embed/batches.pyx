"""Many steps in one call. A packed state is a row of uint64: its owner, then its bytes."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.query.frontend cimport Frontend
from _ngram_core.query.scorer cimport STEPS_AT_ONCE, Scorer, StepBatch
from _ngram_core.query.state cimport State, new_state

from _ngram_core.runtime.errors import OptionError


def pack_states(Frontend model not None, list states not None):
    cdef size_t size = model.open_scorer().state_size
    cdef uint64_t[:, ::1] rows = np.empty((len(states), 1 + size // 8), np.uint64)
    cdef State state
    cdef Py_ssize_t i
    for i in range(len(rows)):
        state = <State?>states[i]
        if state is None:
            raise OptionError("None is not a state")
        state = model.own_state(state)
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
    cdef size_t i, start = 0, count = len(words), row_bytes = 8 * rows.shape[1]
    cdef size_t stride = row_bytes if len(rows) != 1 else 0, limit = scorer.vocabulary_size
    if stride and <size_t>len(rows) != count:
        raise OptionError(f"there are {len(rows)} states for {count} words")
    for i in range(count):
        if <size_t>words[i] >= limit:
            raise OptionError(f"no word has id {words[i]}; the vocabulary has {limit}")
    results = (
        np.empty(count),
        np.empty((count if keep_states else <size_t>STEPS_AT_ONCE, rows.shape[1]), np.uint64),
    )
    cdef double[::1] logprobs = results[0]
    cdef uint64_t[:, ::1] after = results[1]
    cdef StepBatch batch
    batch.state_stride, batch.after_stride = stride, row_bytes
    with nogil:
        while start < count:
            batch.count = min(count - start, <size_t>STEPS_AT_ONCE)
            batch.states = <const char*>(&rows[0, 0] + 1) + start * stride
            batch.words, batch.logprobs = &words[start], &logprobs[start]
            batch.after = <char*>(&after[start * keep_states, 0] + 1)
            scorer.advance_many(&batch)
            for i in range(batch.count):
                after[start * keep_states + i, 0] = model.identity
            start += batch.count
    return results


def distribution_rows(
    Frontend model not None, const uint64_t[:, ::1] rows not None, const int64_t[::1] columns
):
    """Return the log10s after each state: of the ids in `columns`, or with None of every id."""
    cdef Scorer scorer = checked_scorer(model, rows)
    cdef size_t size = scorer.vocabulary_size
    result = np.empty((len(rows), size if columns is None else <size_t>len(columns)))
    cdef double[:, ::1] logprobs = result
    cdef double[::1] by_id = None if columns is None else np.empty(size)
    cdef Py_ssize_t i, j
    for i in range(len(rows)):
        PyErr_CheckSignals()
        layer = scorer.next_words(&rows[i, 0] + 1)
        if columns is None:
            layer.write_dense(&logprobs[i, 0], size)
            continue
        layer.write_dense(&by_id[0], size)
        for j in range(len(columns)):
            logprobs[i, j] = by_id[columns[j]]
    return result
