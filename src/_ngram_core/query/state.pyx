"""The context that `start` and `step` pass along."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy

from _ngram_core.runtime.bits cimport extend_hash


@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class State:
    """What a model remembers of the words so far. `Model.start` and `Model.step` make one.

    A state is immutable, hashable and picklable, and only its own model takes it. It keeps no more
    context than the model can use, so a decoder can merge the hypotheses whose states are equal.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> _, after_the = model.step(model.start(), "the")
    >>> _, after_the_cat = model.step(after_the, "cat")
    >>> _, after_cat = model.step(model.start(), "cat")
    >>> after_the_cat == after_cat  # A bigram model remembers one word.
    True
    """

    def __init__(self):
        raise TypeError("states come from Model.start and Model.step")

    def __eq__(self, other):
        if not isinstance(other, State):
            return NotImplemented
        cdef State that = <State>other
        return (
            self.owner == that.owner
            and self.size == that.size
            and (not self.size or memcmp(self.data, that.data, self.size) == 0)
        )

    def __hash__(self):
        cdef uint64_t hash = self.owner
        cdef size_t i
        for i in range(self.size // 8):
            hash = extend_hash(hash, self.data[i])
        return <Py_ssize_t>(hash >> 2)

    def __reduce__(self):
        return restore_state, (self.owner, (<char*>self.data)[:self.size], self.is_from_0_3)


cdef State new_state(uint64_t owner, size_t size):
    cdef State state = State.__new__(State)
    state.data = state.inline_data
    if size > sizeof(state.inline_data):
        state.large_data = PyBytes_FromStringAndSize(NULL, size)
        state.data = <uint64_t*><char*>state.large_data
    state.owner = owner
    state.size = size
    return state


cdef State state_of(uint64_t owner, bytes data):
    cdef State state = new_state(owner, len(data))
    memcpy(state.data, <const char*>data, len(data))
    return state


def restore_state(uint64_t owner, bytes data not None, bint is_from_0_3=True):
    cdef State state = state_of(owner, data)
    state.is_from_0_3 = is_from_0_3
    return state
