# Which words follow a context, and the values that are stored for those n-grams.

from libc.stdlib cimport free
from libc.string cimport memcpy

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.distribution cimport Distribution
from _ngram_core.query.ngram.probes cimport (
    Hit, check_file, find_all, make_probe, prefetch_probes, value_at
)
from _ngram_core.query.ngram.steps cimport Context, Suffix
from _ngram_core.store.entry cimport ABSENT, Entry, Probe, place_t
from _ngram_core.store.index cimport Index, Level, read_unigrams
from _ngram_core.store.trie cimport Trie, place_of
from _ngram_core.store.trie_listing cimport list_successors


cdef enum:
    # Their buckets must still be in the first-level cache when the last has been fetched.
    WORDS_AT_ONCE = 128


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
    cdef const Level* level = index.levels + depth + 1
    cdef const Suffix* context = state.suffixes + (depth - 1)
    cdef word_t* words = candidates.words
    cdef Probe probes[WORDS_AT_ONCE]
    cdef Hit hits[WORDS_AT_ONCE + 1]
    cdef size_t j, count, start = 0, kept = 0
    while start < candidates.size:
        count = min(candidates.size - start, <size_t>WORDS_AT_ONCE)
        for j in range(count):
            probes[j] = make_probe(
                index, level, depth + 1, context.name, context.slot, words[start + j], start + j
            )
        prefetch_probes(index, depth + 1, probes, count)
        for j in range(<size_t>find_all(index, depth + 1, probes, count, hits)):
            words[kept] = words[hits[j].position]
            candidates.logprobs[kept] = value_at(index, level, depth + 1, hits[j].place)
            kept += 1
        start += count
    check_file(index)
    return candidates.cut_to(kept)
