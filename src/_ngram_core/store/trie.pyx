"""Reading the trie: marisa shards that are checked when they are first used."""

import numpy as np
from marisa_trie import BinaryTrie

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memset

from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.store.entry cimport ABSENT, FAILED, HOT_WORDS, Entry, place_t
from _ngram_core.store.model_bytes cimport ModelBytes, check_unchanged
from _ngram_core.store.trie_codes cimport (
    DIRECTORY, MAX_CODE_BYTES, code_length, get_word, put_word
)
from _ngram_core.store.trie_column cimport Encoding, ShardColumn


# A place holds the shard's number, the n-gram's order and marisa's key id, from the top down.
cdef enum:
    SHARD_SHIFT = 40
    ORDER_SHIFT = 32


cdef inline int order_at(place_t place) noexcept:
    return <uint8_t>(place >> ORDER_SHIFT)


@cython.final
cdef class OpenShard:
    """A mapped marisa trie, and the columns of its entries' two numbers."""

    # Marisa keeps no reference to the bytes that it maps, so `pieces` does.
    cdef list pieces
    cdef object marisa, key_id
    cdef ShardColumn value, backoff_or_total


cdef inline size_t put_key(uint8_t* key, const word_t* words, int length) noexcept:
    cdef size_t size = 0
    cdef int i
    for i in range(length):
        size += put_word(key + size, words[i])
    return size


cdef list read_directory(const uint8_t* gaps, size_t size):
    cdef list words = []
    cdef word_t word = 0
    cdef int shift = 0
    cdef size_t i
    for i in range(size):
        word += <word_t>(gaps[i] & 0x7F) << (shift & 31)
        shift += 7
        if not gaps[i] & 0x80:
            words.append(word)
            shift = 0
    return words


@cython.final
cdef class Trie:
    """The n-grams of all orders, as sorted keys that are cut into marisa shards.

    `fetch_shard(number)` gives a shard's checked pieces: the marisa trie, then its columns.
    Shard i starts with the key first_keys[first_key_starts[i]:first_key_starts[i + 1]].
    """

    def __init__(
        self, bytes first_keys not None, first_key_starts, fetch_shard, Encoding value not None,
        Encoding backoff_or_total not None, size_t vocabulary_size, ModelBytes file not None,
    ):
        if len(first_key_starts) < 2:
            raise ValueError("the trie has no shards")
        self.first_keys = first_keys
        self.first_key_starts = first_key_starts
        self.shards = [None] * (len(first_key_starts) - 1)
        self.fetch_shard = fetch_shard
        self.value = value
        self.backoff_or_total = backoff_or_total
        self.vocabulary_size = vocabulary_size
        self.file = file

    def __dealloc__(self):
        free(self.hot_unigrams)

    cdef Py_ssize_t shard_for(self, const uint8_t* key, size_t length) noexcept:
        cdef Py_ssize_t middle, low = 0, high = len(self.shards)
        cdef size_t start, size, total = len(self.first_keys)
        cdef int order
        while high - low > 1:
            middle = (low + high) // 2
            start = min(self.first_key_starts[middle], total)
            size = min(self.first_key_starts[middle + 1] - start, total - start)
            order = memcmp(<const char*>self.first_keys + start, key, min(size, length))
            if order < 0 or (order == 0 and size <= length):
                low = middle
            else:
                high = middle
        return low

    cdef bytes first_key(self, Py_ssize_t number):
        return self.first_keys[self.first_key_starts[number]:self.first_key_starts[number + 1]]

    cdef shard(self, Py_ssize_t number):
        cdef OpenShard shard = self.shards[number]
        if shard is None:
            shard = OpenShard()
            shard.pieces = pieces = self.fetch_shard(number)
            try:
                shard.marisa = BinaryTrie().map(pieces[0])
                keys = len(shard.marisa)
                if self.value.position:
                    shard.value = ShardColumn(pieces[self.value.position], self.value, keys)
                    shard.backoff_or_total = ShardColumn(
                        pieces[self.backoff_or_total.position], self.backoff_or_total, keys
                    )
            except (RuntimeError, ValueError) as error:
                raise self.file.damaged("a shard does not fit its header") from error
            shard.key_id = shard.marisa.get
            self.shards[number] = shard
        return shard

    cdef place_t find(self, const word_t* words, int length) except FAILED:
        cdef uint8_t key[MAX_ORDER * MAX_CODE_BYTES]
        cdef size_t size = put_key(key, words, length)
        cdef place_t number = self.shard_for(key, size)
        cdef OpenShard shard = <OpenShard>self.shard(number)
        key_id = shard.key_id(key[:size])
        if key_id is None:
            return ABSENT
        shard.value.expect(<uint32_t>key_id)
        shard.backoff_or_total.expect(<uint32_t>key_id)
        return (number << SHARD_SHIFT) | (<place_t>length << ORDER_SHIFT) | <uint32_t>key_id

    cdef int read_unigram(self, word_t word, Entry* entry) except -1:
        if word < self.hot_words and not isnan(self.hot_unigrams[word].value):
            entry[0] = self.hot_unigrams[word]
            return 0
        if self.hot_unigrams == NULL:
            self.hot_unigrams = <Entry*>malloc(HOT_WORDS * sizeof(Entry))
            if self.hot_unigrams == NULL:
                raise MemoryError()
            memset(self.hot_unigrams, 0xFF, HOT_WORDS * sizeof(Entry))
            self.hot_words = HOT_WORDS
        cdef place_t place = self.find(&word, 1)
        if place == ABSENT:
            raise self.file.damaged("the trie lacks a word")
        entry[0] = Entry(self.value_at(place), self.backoff_or_total_at(place))
        if word < self.hot_words:
            self.hot_unigrams[word] = entry[0]
        return 0

    cdef double value_at(self, place_t place) noexcept:
        return (<OpenShard>self.shards[place >> SHARD_SHIFT]).value.read(
            <uint32_t>place, order_at(place)
        )

    cdef double backoff_or_total_at(self, place_t place) noexcept:
        return (<OpenShard>self.shards[place >> SHARD_SHIFT]).backoff_or_total.read(
            <uint32_t>place, order_at(place)
        )

    cdef list successors(self, const word_t* context, int length):
        """Return the ids, ascending, of the words that are listed after a context."""
        cdef uint8_t buffer[MAX_ORDER * MAX_CODE_BYTES]
        cdef size_t rest, size = put_key(buffer, context, length)
        cdef Py_ssize_t number = self.shard_for(buffer, size)
        cdef bytes key, prefix = buffer[:size]
        cdef const uint8_t* tail
        cdef list words = []
        cdef bint more = True
        while more:
            shard = <OpenShard>self.shard(number)
            number += 1
            more = number < len(self.shards) and self.first_key(number).startswith(prefix)
            for key in shard.marisa.iterkeys(prefix):
                tail = <const uint8_t*>key + size
                rest = len(key) - size
                if rest and tail[0] == DIRECTORY:
                    words = read_directory(tail + 1, rest - 1)
                    more = False
                    break
                if rest == <size_t>code_length(tail[0]):
                    words.append(get_word(tail))
        if words and max(words) >= self.vocabulary_size:
            raise self.file.damaged("the trie lists a word that does not exist")
        return words

    @property
    def shard_count(self):
        return len(self.shards)

    def entries(self, Py_ssize_t number):
        """Return a shard's n-grams depth first: their orders, last words and two numbers."""
        cdef OpenShard shard = <OpenShard>self.shard(number)
        cdef size_t size = len(shard.marisa), count = 0
        cdef uint8_t[::1] orders = np.empty(size, np.uint8)
        cdef word_t[::1] words = np.empty(size, np.uint32)
        cdef double[::1] values = np.empty(size), others = np.empty(size)
        cdef const uint8_t* code
        cdef const uint8_t* end
        cdef bytes key
        cdef int order
        for key, key_id in shard.marisa.iteritems():
            code, order = key, 0
            end = code + len(key)
            while code < end and code[0] != DIRECTORY and code + code_length(code[0]) <= end:
                words[count] = get_word(code)
                code += code_length(code[0])
                order += 1
            if order and code == end:
                if words[count] >= self.vocabulary_size:
                    raise self.file.damaged("the trie lists a word that does not exist")
                orders[count] = order
                values[count] = shard.value.read(key_id, order)
                others[count] = (
                    values[count] if self.backoff_or_total is self.value
                    else shard.backoff_or_total.read(key_id, order)
                )
                count += 1
        check_unchanged(self.file)
        # Whoever lists a shard reads it once, and must not end up holding them all.
        self.shards[number] = None
        return [np.asarray(column)[:count] for column in [<object>orders, words, values, others]]
