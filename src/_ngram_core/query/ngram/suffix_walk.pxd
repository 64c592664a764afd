# Finding each word's longest match by suffix links, which an index has if matches are long.
#
# Going up order by order takes a look-up for each order that matches: ten for each character at
# order 12. This walk tries the word after the previous word's match instead. If that fails, or the
# match is of the top order, it drops the context's first word by following a link. Each word adds
# one to the context, so on average a word takes at most two look-ups, whatever the order.
#
# Each look-up depends on the one before. So that cache misses still overlap, the words are cut into
# *stretches*, which take turns. Each begins order - 1 words early, to find its first context.

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash, prefetch
from _ngram_core.runtime.words cimport BOS, MAX_ORDER, word_t
from _ngram_core.query.ngram.probes cimport field_at, word_entry
from _ngram_core.query.ngram.rules cimport (
    Backoff, Counting, Partial, on_context, on_match, on_unigram, rule_t
)
from _ngram_core.store.buckets cimport checked_bucket
from _ngram_core.store.entry cimport ABSENT, WINDOW, Entry, place_t
from _ngram_core.store.index cimport (
    ENTRY_BITS, OVERFLOWED, Index, Level, bucket_for, find_at_home, find_overflowed, prefetch_link,
    slot_at, suffix_place,
)


cdef enum:
    MOST_STRETCHES = 12


# A run of words, and how far the walk through it has come.
cdef struct Stretch:
    size_t position  # of the word that is being matched
    size_t first, stop  # the positions whose results it gives
    # The context that the word is tried after.
    int length
    uint64_t hash
    place_t place  # unless it is a unigram, whose slot is its id
    uint32_t slot
    uint32_t bucket  # where that n-gram would be
    bint has_overflowed  # It was not there, and may be in an overflow table.


# A context whose back-off or total applies to a word.
cdef struct UsedContext:
    place_t place
    uint32_t position  # of that word
    uint32_t length


# What all the stretches of a window share.
cdef struct Matches:
    const word_t* words
    Partial* partials
    int* lengths
    UsedContext* contexts_end  # Their numbers are read last, once their buckets have been fetched.


cdef inline void use_context(Index index, const Stretch* stretch, Matches* matches) noexcept nogil:
    if stretch.first <= stretch.position < stretch.stop:
        matches.contexts_end[0] = UsedContext(stretch.place, stretch.position, stretch.length)
        matches.contexts_end += 1
        prefetch(index.levels[stretch.length].buckets.data + (stretch.place >> ENTRY_BITS))


cdef inline void take_word_as_context(Stretch* stretch, word_t word) noexcept nogil:
    stretch.length, stretch.hash, stretch.place, stretch.slot = 1, extend_hash(0, word), 0, word


cdef inline int shorten_context(Index index, Stretch* stretch, const word_t* words) except -1 nogil:
    """Drop the first of the context's two or more words."""
    cdef const word_t* last = words + stretch.position - 1
    cdef const Level* level = index.levels + stretch.length
    cdef uint64_t hash = 0
    cdef int back
    if stretch.length == 2:
        take_word_as_context(stretch, last[0])
        return 0
    stretch.length -= 1
    for back in range(stretch.length - 1, 0, -1):
        hash = extend_hash(hash, last[-back])
    stretch.place = suffix_place(level, stretch.slot, hash, last[0])
    stretch.slot = slot_at(level - 1, stretch.place)
    stretch.hash = extend_hash(hash, last[0])
    return 0


cdef inline void aim(Index index, int order, Stretch* stretch, word_t word) noexcept nogil:
    """Start to fetch what the stretch's next turn may read."""
    cdef const Level* level = index.levels + stretch.length + 1
    stretch.bucket = bucket_for(&level.main_table, stretch.hash, word)
    prefetch(level.buckets.data + stretch.bucket)
    prefetch_link(level - 1, stretch.slot)
    if stretch.length + 1 == order:
        prefetch_link(level, stretch.bucket * level.capacity)


cdef inline int match_unigram(
    Index index, const rule_t* rule, Stretch* stretch, Matches* matches
) except -1 nogil:
    cdef word_t word = matches.words[stretch.position]
    cdef Entry entry
    if stretch.position >= stretch.first:
        word_entry(index, word, NULL, &entry)
        on_unigram(rule, matches.partials + stretch.position, entry.value)
        matches.lengths[stretch.position] = 1
    stretch.position += 1
    take_word_as_context(stretch, word)
    if rule_t is Counting:
        use_context(index, stretch, matches)
    return 0


cdef inline int take_turn(
    Index index, const rule_t* rule, int order, Stretch* stretch, Matches* matches
) except -1 nogil:
    """Make one look-up, and move on to the next word or to a shorter context."""
    cdef const Level* level = index.levels + stretch.length + 1
    cdef word_t word = matches.words[stretch.position]
    if word == BOS:
        return match_unigram(index, rule, stretch, matches)
    cdef place_t place
    if stretch.has_overflowed:
        place = find_overflowed(level, stretch.hash, stretch.slot, word)
    else:
        place = find_at_home(level, stretch.bucket, stretch.hash, stretch.slot, word)
    stretch.has_overflowed = place == OVERFLOWED
    if stretch.has_overflowed:
        # Its bucket in the overflow table is being fetched for the next turn.
        return 0
    if place == ABSENT:
        if rule_t is Backoff:
            use_context(index, stretch, matches)
        if stretch.length == 1:
            return match_unigram(index, rule, stretch, matches)
        return shorten_context(index, stretch, matches.words)
    stretch.length += 1
    if stretch.position >= stretch.first:
        on_match(matches.partials + stretch.position, field_at(level, &level.value, place))
        matches.lengths[stretch.position] = stretch.length
    stretch.position += 1
    stretch.hash = extend_hash(stretch.hash, word)
    stretch.place, stretch.slot = place, slot_at(level, place)
    if stretch.length == order:
        shorten_context(index, stretch, matches.words)
    if rule_t is Counting:
        use_context(index, stretch, matches)
    return 0


cdef inline int apply_context(
    Index index, const rule_t* rule, const UsedContext* context, const Matches* matches
) except -1 nogil:
    cdef const Level* level = index.levels + context.length
    cdef Entry entry
    if context.length == 1:
        word_entry(index, matches.words[context.position - 1], NULL, &entry)
    else:
        checked_bucket(&level.buckets, context.place >> ENTRY_BITS)
        entry.backoff_or_total = field_at(level, &level.backoff_or_total, context.place)
    on_context(rule, matches.partials + context.position, entry.backoff_or_total)
    return 0


cdef inline int match_by_links(
    Index index, const rule_t* rule, int order, const word_t* words, size_t count,
    Partial* partials, int* lengths,
) except -1 nogil:
    """Write each word's Partial, and the length of its longest match."""
    cdef UsedContext contexts[WINDOW + MOST_STRETCHES * MAX_ORDER]
    cdef Matches matches = Matches(words, partials, lengths, &contexts[0])
    cdef Stretch stretches[MOST_STRETCHES]
    cdef Stretch* stretch
    cdef size_t j, active = 0, wanted = min(1 + count // order, <size_t>MOST_STRETCHES)
    for j in range(wanted):
        stretch = stretches + active
        stretch.first, stretch.stop = count * j // wanted, count * (j + 1) // wanted
        stretch.position = stretch.first - min(stretch.first, <size_t>order - 1)
        stretch.has_overflowed = False
        match_unigram(index, rule, stretch, &matches)
        if stretch.position < stretch.stop:
            aim(index, order, stretch, words[stretch.position])
            active += 1
    while active:
        for j in range(active, 0, -1):
            stretch = stretches + j - 1
            take_turn(index, rule, order, stretch, &matches)
            if stretch.position < stretch.stop:
                aim(index, order, stretch, words[stretch.position])
            else:
                active -= 1
                stretch[0] = stretches[active]
    # Backwards, so that a word's back-offs are added from the shortest context on, as elsewhere.
    while matches.contexts_end != contexts:
        matches.contexts_end -= 1
        apply_context(index, rule, matches.contexts_end, &matches)
    return 0
