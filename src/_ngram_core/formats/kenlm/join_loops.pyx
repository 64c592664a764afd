"""The loops of join.py, which explains them."""

import numpy as np

cimport cython
from libc.math cimport exp2f, fabsf
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport load32, load_float, prefetch
from _ngram_core.table.radix_sort cimport sort_items


cdef enum:
    # Candidates wait in a batch of this size while their words of the filter are fetched.
    BATCH = 256
    # A context with at least so many candidates in a round tests them at once.
    LONG_RUN = 64
    # So many successors are seldom all, and a further one may add too little mass to be missed.
    MANY_SUCCESSORS = 256
    # The sign bit of a stored log-probability is set if no longer n-gram ends in this one.
    LONGEST_BIT = 31

# A context is explained once this little of its probability mass is open, which is rounding.
cdef float MASS_NOISE = 2e-6
cdef float LOG2_OF_10 = 3.32192809489
# No claim gets these bits, which would be NaN.
UNCLAIMED = 2**64 - 1


cdef struct Context:
    uint32_t row
    # The row of its suffix, whose successors are its candidates.
    uint32_t suffix
    uint32_t first_word
    uint32_t successors
    # Both are plain numbers and not logarithms.
    float backoff
    float open_mass


CONTEXT = np.dtype(
    [(name, "u4") for name in ("row", "suffix", "first_word", "successors")]
    + [("backoff", "f4"), ("open_mass", "f4")]
)


cdef struct Batch:
    size_t size
    uint64_t keys[BATCH]
    uint32_t contexts[BATCH]
    uint32_t places[BATCH]


cdef inline float power_of_10(float exponent) noexcept nogil:
    return exp2f(exponent * LOG2_OF_10)


cdef inline uint64_t first_bits(uint64_t key) noexcept nogil:
    return (1ULL << (key & 63)) | (1ULL << ((key >> 6) & 63))


cdef inline uint64_t filter_bits(uint64_t key) noexcept nogil:
    """A key sets up to four bits, in the word of the filter that its own highest bits choose."""
    return first_bits(key) | first_bits(key >> 12)


def add_to_filter(uint64_t[::1] key_filter, const uint64_t[::1] keys):
    cdef int shift = 64 - (len(key_filter) - 1).bit_length()
    cdef size_t i
    with nogil:
        for i in range(<size_t>len(keys)):
            key_filter[keys[i] >> shift] |= filter_bits(keys[i])


@cython.final
cdef class Candidates:
    """The n-grams of one order as the suffixes of longer ones, each context's likeliest first.

    Each has a *place*, and the places of a context's successors are those of its rows.
    """

    cdef const uint32_t[::1] starts
    cdef const float[::1] stored_logprobs
    cdef const uint64_t[::1] terms_by_row, word_terms
    # By place.
    cdef uint32_t[::1] rows
    cdef uint64_t[::1] terms
    # For each context, how many of its successors are the suffix of anything.
    cdef uint32_t[::1] counts

    def __init__(self, starts, stored_logprobs, suffix_terms, word_terms):
        self.starts, self.stored_logprobs = starts, stored_logprobs
        self.terms_by_row, self.word_terms = suffix_terms, word_terms
        self.rows = np.empty(len(suffix_terms), np.uint32)
        self.terms = np.empty(len(suffix_terms), np.uint64)
        self.counts = np.empty(len(starts) - 1, np.uint32)

    def rank(self, size_t first, size_t stop):
        """Give places to the successors of a range of contexts."""
        cdef size_t context, i, start, size, count
        cdef size_t most = np.diff(self.starts.base[first : stop + 1]).max()
        cdef uint64_t[::1] items = np.empty(most + 1, np.uint64), spare = items.copy()
        with nogil:
            for context in range(first, stop):
                start, count = self.starts[context], 0
                size = self.starts[context + 1] - start
                for i in range(size):
                    # As bits, the likeliest are the least, and those with the sign bit come last.
                    items[i] = (<uint64_t>load32(&self.stored_logprobs[start + i]) << 32) | i
                    count += not (items[i] >> (32 + LONGEST_BIT))
                sort_items(&items[0], size, &spare[0])
                for i in range(size):
                    self.rows[start + i] = start + <uint32_t>items[i]
                    self.terms[start + i] = self.terms_by_row[start + <uint32_t>items[i]]
                self.counts[context] = count

    def screen(
        self, const Context[::1] contexts, size_t first, size_t stop, const uint64_t[::1] key_filter
    ):
        """Try each context with its candidates from the rank `first` up to `stop`.

        Return in pieces the keys that pass the filter, their contexts' numbers and their places.
        """
        cdef size_t done = 0, room = 2 * len(contexts) + 2 * (stop - first + BATCH)
        cdef Screening screening = Screening(key_filter)
        pieces = []
        while done < <size_t>len(contexts):
            screening.begin(room)
            with nogil:
                while done < <size_t>len(contexts) and screening.has_room(stop - first):
                    self.screen_context(screening, &contexts[done], done, first, stop)
                    done += 1
                screening.flush()
            pieces.append(screening.passed())
        return pieces

    cdef inline void screen_context(
        self, Screening screening, const Context* context, uint32_t number,
        size_t first, size_t stop,
    ) noexcept nogil:
        cdef size_t start = self.starts[context.suffix]
        cdef size_t place = start + first, end = start + min(stop, self.counts[context.suffix])
        cdef uint64_t word_term = self.word_terms[context.first_word], key, word
        cdef const uint64_t* key_filter = &screening.key_filter[0]
        cdef const uint64_t* terms = &self.terms[0]
        cdef int shift = screening.shift
        if end < place + LONG_RUN:
            for place in range(place, end):
                screening.add(terms[place] ^ word_term, number, place)
            return
        for place in range(place, end):
            key = terms[place] ^ word_term
            word = key_filter[key >> shift]
            if (word >> (key & 63)) & (word >> ((key >> 6) & 63)) & 1:
                screening.add(key, number, place)

    def settle(
        self, Context[::1] contexts, const uint32_t[::1] numbers, const uint32_t[::1] places,
        const uint64_t[::1] values,
    ):
        """Take the mass of the candidates that got a value from their contexts' open mass.

        Return those candidates' contexts, suffixes and values.
        """
        cdef size_t i, count = 0, size = len(values)
        cdef uint32_t[::1] rows = np.empty(size, np.uint32), suffixes = np.empty(size, np.uint32)
        cdef uint64_t[::1] found = np.empty(size, np.uint64)
        cdef uint64_t unclaimed = UNCLAIMED
        cdef Context* context
        with nogil:
            for i in range(size):
                if values[i] == unclaimed:
                    continue
                context = &contexts[numbers[i]]
                rows[count], suffixes[count] = context.row, self.rows[places[i]]
                found[count] = values[i]
                context.successors += 1
                context.open_mass -= power_of_10(-fabsf(load_float(&values[i]))) - (
                    context.backoff * power_of_10(-fabsf(self.stored_logprobs[suffixes[count]]))
                )
                count += 1
        return rows.base[:count], suffixes.base[:count], found.base[:count]

    def unfinished(self, const Context[::1] contexts, size_t tried, bint trust_mass):
        """Return the contexts that need more than their first `tried` candidates."""
        cdef Context[::1] kept = np.empty(len(contexts), CONTEXT)
        cdef size_t i, count = 0
        cdef bint explained
        with nogil:
            for i in range(<size_t>len(contexts)):
                explained = (
                    0 < contexts[i].successors < MANY_SUCCESSORS
                    and fabsf(contexts[i].open_mass) < MASS_NOISE
                )
                kept[count] = contexts[i]
                count += (self.counts[contexts[i].suffix] > tried) & (not (trust_mass & explained))
        return kept.base[:count]


@cython.final
cdef class Screening:
    """Tests candidates against the filter a batch at a time, and keeps those that pass."""

    cdef const uint64_t[::1] key_filter
    cdef int shift
    cdef Batch batch
    cdef uint64_t[::1] keys
    cdef uint32_t[::1] contexts, places
    cdef size_t size

    def __init__(self, key_filter):
        self.key_filter, self.shift = key_filter, 64 - (len(key_filter) - 1).bit_length()

    cdef begin(self, size_t room):
        self.keys, self.size = np.empty(room, np.uint64), 0
        self.contexts, self.places = np.empty(room, np.uint32), np.empty(room, np.uint32)

    cdef inline bint has_room(self, size_t more) noexcept nogil:
        return self.size + self.batch.size + more < <size_t>self.keys.shape[0]

    cdef inline void add(self, uint64_t key, uint32_t context, uint32_t place) noexcept nogil:
        cdef size_t at = self.batch.size
        prefetch(&self.key_filter[key >> self.shift])
        self.batch.keys[at], self.batch.contexts[at], self.batch.places[at] = key, context, place
        self.batch.size = at + 1
        if at + 1 == BATCH:
            self.flush()

    cdef void flush(self) noexcept nogil:
        cdef size_t i, size = self.size
        cdef uint64_t key, bits
        for i in range(self.batch.size):
            key = self.keys[size] = self.batch.keys[i]
            self.contexts[size], self.places[size] = self.batch.contexts[i], self.batch.places[i]
            bits = filter_bits(key)
            size += (self.key_filter[key >> self.shift] & bits) == bits
        self.size, self.batch.size = size, 0

    cdef tuple passed(self):
        size = self.size
        return self.keys.base[:size], self.contexts.base[:size], self.places.base[:size]
