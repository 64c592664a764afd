# Which words follow a context, and the values that are stored for those n-grams.

from libc.stdlib cimport free
from libc.string cimport memcpy

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.distribution cimport Distribution
from _ngram_core.query.ngram.probes cimport (
    check_file, make_probe, prefetch_probe, value_at
)
from _ngram_core.query.ngram.steps cimport Context, Suffix
from _ngram_core.store.entry cimport ABSENT, Entry, Probe, place_t
from _ngram_core.store.index cimport (
    OVERFLOWED, Index, Level, find_at_home, find_overflowed, read_unigrams
)
from _ngram_core.store.trie cimport Trie, place_of
from _ngram_core.store.trie_listing cimport list_successors


cdef enum:
    # How many unigrams are read at once.
    WORDS_AT_ONCE = 128
    # How many words pass between fetching a bucket and reading it.
    AHEAD = 16


cdef inline Distribution listed_in_trie(
    Trie trie, const word_t* context, int length, bint with_values
):
    """A context's successors. The distribution holds their stored values, or else nothing yet."""
    cdef Buffer words = Buffer(NULL, 0, 0), values = Buffer(NULL, 0, 0)
    cdef place_t place = place_of(trie, context, length)
    cdef Distribution listed
    try:
        if place != ABSENT:
            list_successors(trie, place, length, &words, &values if with_values else NULL)
        check_file(trie)
        listed = Distribution(words.size // sizeof(word_t))
        if words.size:
            memcpy(listed.words, words.data, words.size)
        if values.size:
            memcpy(listed.logprobs, values.data, values.size)
        return listed
    finally:
        free(words.data)
        free(values.data)


cdef inline Distribution unigrams_in_index(Index index, size_t vocabulary_size):
    """Every word, with its stored value."""
    cdef Distribution listed = Distribution.of_all_words(vocabulary_size)
    cdef Entry entries[WORDS_AT_ONCE]
    cdef size_t i, count, start = 0
    while start < vocabulary_size:
        count = min(vocabulary_size - start, <size_t>WORDS_AT_ONCE)
        read_unigrams(index.levels + 1, start, start + count, entries)
        for i in range(count):
            listed.logprobs[start + i] = entries[i].value
        start += count
    check_file(index)
    return listed


cdef inline Distribution keep_successors(
    Index index, const Context* state, int depth, Distribution candidates
):
    """Keep the words that follow the state's last `depth`, with their stored values."""
    cdef const Suffix* context = state.suffixes + (depth - 1)
    cdef word_t* words = candidates.words
    cdef Level level = index.levels[depth + 1]
    cdef Probe probes[2 * AHEAD]
    cdef place_t places[2 * AHEAD]
    cdef Probe* probe
    cdef place_t place
    cdef size_t i, kept = 0, count = candidates.size
    # Three words are in hand at once: one's bucket is fetched, an earlier one's is read, and the
    # earliest has had time to fetch its overflow bucket, if it needs that.
    for i in range(count + 2 * AHEAD):
        probe, place = probes + i % (2 * AHEAD), ABSENT
        if i >= 2 * AHEAD:
            place = places[i % (2 * AHEAD)]
        if place == OVERFLOWED:
            place = find_overflowed(&level, probe.context, probe.slot, probe.word)
        if place != ABSENT:
            words[kept] = probe.word
            candidates.logprobs[kept] = value_at(index, &level, depth + 1, place)
            kept += 1
        if i < count:
            probe[0] = make_probe(index, &level, depth + 1, context.name, context.slot, words[i], 0)
            prefetch_probe(index, &level, probe)
        if AHEAD <= i < count + AHEAD:
            probe = probes + (i - AHEAD) % (2 * AHEAD)
            places[(i - AHEAD) % (2 * AHEAD)] = find_at_home(
                &level, probe.bucket, probe.context, probe.slot, probe.word
            )
    check_file(index)
    return candidates.cut_to(kept)
