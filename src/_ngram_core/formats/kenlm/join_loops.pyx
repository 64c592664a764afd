"""The loops of join.py, which explains them."""

import numpy as np

cimport cython
from libc.math cimport exp2f, fabsf
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport load32, load_float
from _ngram_core.table.radix_sort cimport sort_items


cdef enum:
    # Candidates are tested against the filter in batches of this size.
    BATCH = 256
    # Those that pass are handed over in pieces of up to this size.
    PIECE = 1 << 15
    # From this rank on, few candidates pass the filter and many contexts share them.
    SHARED_RANK = 512
    # They are tried by regions of the filter, with about so many in each at least.
    MOST_REGIONS = 128
    LEAST_PART = 32
    # The sign bit of a stored log-probability is set unless this is another n-gram's suffix.
    NO_SUFFIX_BIT = 31

# Discounting moves about equal mass from each successor to the back-off, and even the rarest keeps
# a good part of that much. Open mass below this share of it is taken for rounding.
cdef float NOISE_SHARE = 1e-3
cdef float LOG2_OF_10 = 3.32192809489
# No claim gets these bits, which would be NaN.
UNCLAIMED = 2**64 - 1
# The ranks at which the rounds end. Later rounds have many tries and little else to do.
ROUND_ENDS = [16, 128, *(SHARED_RANK << doublings for doublings in range(24))]


cdef struct Context:
    uint32_t row
    # The row of its suffix, whose successors are its candidates.
    uint32_t suffix
    # Which of the word terms is that of its first word.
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
                    count += not (items[i] >> (32 + NO_SUFFIX_BIT))
                sort_items(&items[0], size, &spare[0])
                self.sort_rounds_by_term(&items[0], count, start, &spare[0])
                for i in range(size):
                    self.rows[start + i] = start + <uint32_t>items[i]
                    self.terms[start + i] = self.terms_by_row[start + <uint32_t>items[i]]
                self.counts[context] = count

    cdef inline void sort_rounds_by_term(
        self, uint64_t* items, size_t count, size_t start, uint64_t* spare
    ) noexcept nogil:
        """Order the candidates of each later round as `screen_by_region` needs them."""
        cdef size_t i, first = SHARED_RANK
        cdef uint32_t successor
        for i in range(first, count):
            successor = <uint32_t>items[i]
            items[i] = (self.terms_by_row[start + successor] >> 32 << 32) | successor
        while first < count:
            sort_items(items + first, min(first, count - first), spare)
            first *= 2

    def screen(
        self, const Context[::1] contexts, size_t first, size_t stop, const uint64_t[::1] key_filter
    ):
        """Try each context with its candidates from the rank `first` up to `stop`.

        Return in pieces the keys that pass the filter, their contexts' numbers and their places.
        """
        cdef Screening screening = Screening(key_filter)
        cdef size_t number = 0, place, start, end
        cdef uint64_t word_term
        with nogil:
            while number < <size_t>len(contexts):
                start = self.starts[contexts[number].suffix]
                end = start + min(stop, self.counts[contexts[number].suffix])
                if first >= SHARED_RANK:
                    number = self.screen_by_region(screening, contexts, number, start + first, end)
                    continue
                word_term = self.word_terms[contexts[number].first_word]
                for place in range(start + first, end):
                    screening.add(self.terms[place] ^ word_term, number, place)
                number += 1
            screening.flush()
        screening.close_piece()
        return screening.pieces

    cdef Py_ssize_t screen_by_region(
        self, Screening screening, const Context[::1] contexts, size_t first, size_t start,
        size_t end,
    ) except -1 nogil:
        """Screen the contexts that share a suffix with the `first`, and return where they end.

        A key's highest bits are the xor of those of its two terms, and the candidates are sorted by
        theirs. So the keys can be tried one region of the filter at a time, within the cache.
        """
        cdef const uint64_t* key_filter = &screening.key_filter[0]
        cdef const uint64_t* terms = &self.terms[0]
        cdef uint64_t word_term, key, word
        cdef size_t number, region, part, place = start, stop = first
        cdef size_t regions = 2
        cdef int shift = screening.shift, region_shift = 63
        cdef size_t part_starts[MOST_REGIONS + 1]
        while stop < <size_t>len(contexts) and contexts[stop].suffix == contexts[first].suffix:
            stop += 1
        while regions < MOST_REGIONS and start + 2 * regions * LEAST_PART <= end:
            regions, region_shift = 2 * regions, region_shift - 1
        for part in range(regions + 1):
            while place < end and terms[place] >> region_shift < part:
                place += 1
            part_starts[part] = place
        for region in range(regions):
            for number in range(first, stop):
                word_term = self.word_terms[contexts[number].first_word]
                part = region ^ (word_term >> region_shift)
                for place in range(part_starts[part], part_starts[part + 1]):
                    key = terms[place] ^ word_term
                    word = key_filter[key >> shift]
                    if (word >> (key & 63)) & (word >> ((key >> 6) & 63)) & 1:
                        screening.add(key, number, place)
        return stop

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
                explained = contexts[i].successors > 0 and (
                    fabsf(contexts[i].open_mass) * contexts[i].successors
                    < NOISE_SHARE * contexts[i].backoff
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
    cdef list pieces

    def __init__(self, key_filter):
        self.key_filter, self.shift = key_filter, 64 - (len(key_filter) - 1).bit_length()
        self.keys, self.pieces = np.empty(PIECE, np.uint64), []
        self.contexts, self.places = np.empty(PIECE, np.uint32), np.empty(PIECE, np.uint32)

    cdef int close_piece(self) except -1:
        columns = self.keys.base, self.contexts.base, self.places.base
        self.pieces.append([column[: self.size].copy() for column in columns])
        self.size = 0
        return 0

    cdef inline int add(self, uint64_t key, uint32_t context, uint32_t place) except -1 nogil:
        cdef size_t at = self.batch.size
        self.batch.keys[at], self.batch.contexts[at], self.batch.places[at] = key, context, place
        self.batch.size = at + 1
        return self.flush() if at + 1 == BATCH else 0

    cdef int flush(self) except -1 nogil:
        if self.size + BATCH > PIECE:
            with gil:
                self.close_piece()
        cdef size_t i, size = self.size
        cdef uint64_t key, bits
        cdef uint64_t words[BATCH]
        # In a loop of their own, where nothing waits for them, the cache misses overlap.
        for i in range(self.batch.size):
            words[i] = self.key_filter[self.batch.keys[i] >> self.shift]
        for i in range(self.batch.size):
            key = self.keys[size] = self.batch.keys[i]
            self.contexts[size], self.places[size] = self.batch.contexts[i], self.batch.places[i]
            bits = filter_bits(key)
            size += (words[i] & bits) == bits
        self.size, self.batch.size = size, 0
        return 0
