# The hypotheses of the wordwise search, the trail that spells them, and their order.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _ngram_core.runtime.buffer cimport Buffer, push, reserve


# An unfinished word. All zeros is none.
cdef struct Word:
    uint64_t hash
    double look_ahead
    # In characters.
    uint32_t length
    # Its places in the language model's trie and in that of the hotwords.
    uint32_t prefix
    uint32_t hotword_prefix
    # Its frames are `start:end`.
    int32_t start
    int32_t end
    # Its last label allows no other in the same word.
    bint is_closed


cdef struct Hypothesis:
    # The log probability of the paths that give this text and end in this label.
    double acoustic
    Word word
    # The offset of its `History`.
    size_t history
    # The last frame's label, which may be the blank.
    uint32_t label
    # Its last link in the trail.
    uint32_t link


# The finished words. In memory, the last few words' hashes follow it, and then the model's state.
cdef struct History:
    double score
    uint64_t text_hash
    uint64_t recent_hash


# A label, or with the label MISSING the end of a word and its frames. Link 0 starts every text.
cdef struct Link:
    uint32_t parent
    uint32_t label
    int32_t start
    int32_t end


cdef struct Rank:
    double score
    size_t place


cdef enum:
    # Up to this many ranks, sorting by insertion is quickest.
    FEW_RANKS = 16


cdef inline uint32_t add_link(Buffer* trail, Link link) except 0 nogil:
    (<Link*>push(trail, sizeof(Link)))[0] = link
    return trail.size // sizeof(Link) - 1


cdef inline int collect_links(
    Buffer* trail, Hypothesis* beam, size_t count, Buffer* scratch
) except -1 nogil:
    """Keep only the links that lead to a hypothesis, and renumber them."""
    cdef Link* links = <Link*>trail.data
    cdef size_t i, kept = 1, size = trail.size // sizeof(Link)
    # First it marks the links that stay, and then it has their new numbers.
    cdef uint32_t* numbers = <uint32_t*>reserve(scratch, size * sizeof(uint32_t))
    memset(numbers, 0, size * sizeof(uint32_t))
    for i in range(count):
        numbers[beam[i].link] = True
    for i in range(size - 1, 0, -1):
        numbers[links[i].parent] |= numbers[i]
    numbers[0] = 0
    for i in range(1, size):
        if numbers[i]:
            links[kept] = links[i]
            links[kept].parent = numbers[links[i].parent]
            numbers[i] = kept
            kept += 1
    trail.size = kept * sizeof(Link)
    for i in range(count):
        beam[i].link = numbers[beam[i].link]
    return 0


cdef inline void sort_ranks(Rank* ranks, size_t count, Rank* spare) noexcept nogil:
    """Put the best first, and keep equals in their order. Most ranks come in sorted runs."""
    cdef size_t i, left = 0, half = count // 2, right = half
    cdef Rank rank
    if count <= FEW_RANKS:
        for right in range(1, count):
            rank, i = ranks[right], right
            while i and ranks[i - 1].score < rank.score:
                ranks[i] = ranks[i - 1]
                i -= 1
            ranks[i] = rank
        return
    sort_ranks(ranks, half, spare)
    sort_ranks(ranks + half, count - half, spare)
    memcpy(spare, ranks, half * sizeof(Rank))
    while left < half:
        i = left + right - half
        if right < count and ranks[right].score > spare[left].score:
            ranks[i] = ranks[right]
            right += 1
        else:
            ranks[i] = spare[left]
            left += 1
