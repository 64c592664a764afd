# Which words follow a context, and the values that are stored for those n-grams.

from libc.stdlib cimport free
from libc.string cimport memcpy

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.distribution cimport Distribution
from _ngram_core.query.ngram.probes cimport (
    check_file, find_in_index, make_probe, prefetch_probe, value_at, word_entry
)
from _ngram_core.query.ngram.steps cimport Context, Suffix
from _ngram_core.store.entry cimport ABSENT, Entry, Probe, place_t
from _ngram_core.store.index cimport Index, Level
from _ngram_core.store.trie cimport Trie, place_of
from _ngram_core.store.trie_listing cimport list_successors


cdef enum:
    # How many words ahead `keep_successors` prefetches.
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


cdef inline Distribution keep_successors(
    Index index, const Context* state, int depth, Distribution candidates
):
    """Keep the words that follow the state's last `depth`, with their stored values."""
    cdef const Level* level = index.levels + depth + 1
    cdef const Suffix* context = state.suffixes + max(depth - 1, 0)
    cdef word_t* words = candidates.words
    cdef size_t i, kept = 0, count = candidates.size
    cdef place_t place
    cdef Probe probe
    cdef Entry entry
    if depth == 0:
        for i in range(count):
            word_entry(index, words[i], NULL, &entry)
            candidates.logprobs[i] = entry.value
        check_file(index)
        return candidates
    for i in range(count):
        probe = make_probe(
            index, level, depth + 1, context.name, context.slot, words[min(i + AHEAD, count - 1)], 0
        )
        prefetch_probe(index, level, &probe)
        probe = make_probe(index, level, depth + 1, context.name, context.slot, words[i], 0)
        place = find_in_index(level, &probe)
        if place != ABSENT:
            words[kept] = words[i]
            candidates.logprobs[kept] = value_at(index, level, depth + 1, place)
            kept += 1
    check_file(index)
    return candidates.cut_to(kept)
