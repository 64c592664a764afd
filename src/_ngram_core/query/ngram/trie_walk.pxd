# Finding each word's longest match in the trie, by walking down from every word at once.
#
# Each byte of a key costs a few reads that depend on one another. Going order by order, all the
# look-ups would wait for the one with the most bytes, at every order. Here each walk goes on to its
# next word as soon as it can, so a sentence waits only for its longest walk. The numbers are read
# last, and only those that the rule needs.

from libc.math cimport isnan
from libc.stdint cimport uint32_t

from _ngram_core.runtime.words cimport BOS, word_t
from _ngram_core.query.ngram.probes cimport prefetch_values, value_at
from _ngram_core.query.ngram.rules cimport Backoff, Partial, on_context, on_unigram, rule_t
from _ngram_core.store.entry cimport WINDOW, Probe, place_t
from _ngram_core.store.model_bytes cimport report_damage
from _ngram_core.store.shard cimport NO_CHILD
from _ngram_core.store.trie cimport (
    ROOT_PLACE, Trie, Walk, decoded, hot_place, place_in, remember_place, shard_at, start_walk,
    take_bytes,
)
from _ngram_core.store.trie_codes cimport CODE_END


# An n-gram of the window that the trie holds.
cdef struct Match:
    place_t place
    uint32_t start  # the position of its first word
    uint32_t length


# What the walks have found. Each array has an item for each position.
cdef struct Findings:
    Match longest[WINDOW]  # of those that end there
    Match longest_context[WINDOW]  # the same, but not of the top order
    Match last[WINDOW]  # of those that start there
    uint32_t failed_at[WINDOW + 1]  # the word that the walk from there did not find, or WINDOW


cdef inline void keep_if_longer(Match* kept, const Match* match, bint is_wanted) noexcept nogil:
    """Choosing where to write needs no branch, which could not be predicted."""
    cdef Match unwanted
    cdef Match* target = kept if is_wanted & (match.length > kept.length) else &unwanted
    target[0] = match[0]


cdef inline size_t note_matches(
    int order, const word_t* words, size_t count, const Match* matches, size_t match_count,
    Findings* found, Probe* probes,
) noexcept nogil:
    """Record matches. Write a probe for each that the next word may extend; return their number."""
    cdef Match match
    cdef size_t j, end, kept = 0
    cdef word_t word
    for j in range(match_count):
        match = found.last[matches[j].start] = matches[j]
        end = match.start + match.length - 1
        keep_if_longer(found.longest + end, &match, True)
        keep_if_longer(found.longest_context + end, &match, match.length < <uint32_t>order)
        word = words[end + 1] if end + 1 < count else BOS
        probes[kept] = Probe(match.place, match.length, word, 0, match.start)
        # Without its suffix, which starts a word later, an n-gram is not stored either.
        kept += (
            (match.length < <uint32_t>order) & (word != BOS)
            & (found.failed_at[match.start + 1] > end + 1)
        )
    return kept


cdef inline int walk_from_every_word(
    Trie trie, int order, const word_t* words, size_t count, Findings* found
) except -1 nogil:
    cdef Walk walks[WINDOW]
    cdef Probe probes[WINDOW]
    cdef Match matches[WINDOW]
    cdef Walk walk
    cdef size_t j, kept, walking = 0, match_count = 0, probe_count = 0
    cdef bint is_there
    found.failed_at[count] = WINDOW
    for j in range(count):
        found.longest[j].length = found.longest_context[j].length = found.last[j].length = 0
        found.failed_at[j] = WINDOW
        matches[match_count] = Match(hot_place(trie, words[j]), j, 1)
        probes[probe_count] = Probe(ROOT_PLACE, 0, words[j], 0, j)
        is_there = matches[match_count].place != ROOT_PLACE
        match_count += is_there
        probe_count += not is_there
    while True:
        probe_count += note_matches(
            order, words, count, matches, match_count, found, probes + probe_count
        )
        for j in range(probe_count):
            start_walk(trie, probes + j, walks + walking + j)
        walking += probe_count
        if not walking:
            return 0
        take_bytes(walks, walking)
        kept = match_count = probe_count = 0
        for j in range(walking):
            walk = walks[kept] = walks[j]
            is_there = walk.node != NO_CHILD
            matches[match_count] = Match(
                place_in(walk.shard_number, walk.node), walk.position, walk.context_length + 1
            )
            found.failed_at[walk.position] = (
                WINDOW if is_there else walk.position + walk.context_length
            )
            match_count += is_there & (walk.code == CODE_END)
            kept += is_there & (walk.code != CODE_END)
        walking = kept
        for j in range(match_count):
            if matches[j].length == 1:
                remember_place(trie, words[matches[j].start], matches[j].place)


cdef inline double backoff_or_total_of(Trie trie, const Match* match) noexcept nogil:
    return decoded(
        &trie.backoff_or_total, shard_at(trie, match.place), <uint32_t>match.place, match.length
    )


cdef inline int match_by_walks(
    Trie trie, const rule_t* rule, int order, const word_t* words, size_t count,
    Partial* partials, int* lengths,
) except -1 nogil:
    """Write each word's Partial and the length of its longest match, and return True.

    Return False if a longest match is a placeholder, since the shorter ones have not been kept.
    """
    cdef Findings found
    # A word backs off from each context whose walk it ended. Add-k divides by its longest context.
    cdef const Match* contexts = &found.last[0] if rule_t is Backoff else &found.longest_context[0]
    cdef const Match* match
    cdef size_t i
    cdef double value
    walk_from_every_word(trie, order, words, count, &found)
    for i in range(count):
        if not found.last[i].length:
            # Every word has a unigram.
            report_damage(<void*>trie.file)
        prefetch_values(trie, found.longest[i].place)
        if order > 1:
            prefetch_values(trie, contexts[i].place)
    for i in range(count):
        lengths[i] = found.longest[i].length
        value = value_at(trie, NULL, lengths[i], found.longest[i].place)
        if isnan(value):
            return False
        on_unigram(rule, partials + i, value)
    partials[count] = Partial(0, 0)
    # Backwards, so that a word's back-offs are added from the shortest context on, as elsewhere.
    for i in range(count if order > 1 else 0, 0, -1):
        match = contexts + i - 1
        if match.length < <uint32_t>order:
            value = backoff_or_total_of(trie, match)
            on_context(rule, partials + match.start + match.length, value)
    return True
