"""Reading the trie: marisa shards that are checked when they are first used."""

from marisa_trie import BinaryTrie

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memset

from _ngram_core.base.bits cimport load_float
from _ngram_core.base.words cimport MAX_ORDER, word_t
from _ngram_core.store.entry cimport ABSENT, FAILED, HOT_WORDS, Entry, place_t
from _ngram_core.store.trie_codes cimport (
    DIRECTORY,
    GAMMA_BLOCK,
    MAX_CODE_BYTES,
    code_length,
    gamma_at,
    get_word,
    put_word,
    swap_zero_and_one,
)

from _ngram_core.base.errors import damaged


cdef enum Encoding:
    GAMMA
    FLOAT32


ENCODINGS = {"gamma": GAMMA, "float32": FLOAT32}


@cython.final
cdef class ShardColumn:
    cdef const uint8_t[::1] data
    cdef int encoding

    def __init__(self, data, int encoding, size_t keys):
        self.data = data
        self.encoding = encoding
        cdef size_t least = 4 * keys if encoding == FLOAT32 else 4 * (keys // GAMMA_BLOCK) + 8
        if <size_t>len(data) < least:
            raise ValueError("a column of the trie is too short")

    cdef double read(self, size_t key_id) noexcept:
        if self.encoding == FLOAT32:
            return load_float(&self.data[4 * key_id])
        return swap_zero_and_one(gamma_at(&self.data[0], len(self.data), key_id))


@cython.final
cdef class OpenShard:
    # Marisa keeps no reference to the bytes that it maps, so `parts` does.
    cdef list parts
    cdef object marisa, key_id
    cdef ShardColumn value, weight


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
    """`fetch_shard(number)` gives a shard's checked parts: the marisa trie, then its columns.

    `value` and `weight` are each (part, encoding).
    """

    def __init__(
        self, list first_keys, fetch_shard, value, weight, size_t vocabulary_size, str file_name
    ):
        self.first_keys = [bytes(key) for key in first_keys]
        self.shards = [None] * len(first_keys)
        self.fetch_shard = fetch_shard
        self.value = TrieColumn(value[0], ENCODINGS[value[1]])
        self.weight = TrieColumn(weight[0], ENCODINGS[weight[1]])
        self.vocabulary_size = vocabulary_size
        self.file_name = file_name
        if not first_keys:
            raise ValueError("the trie has no shards")

    def __dealloc__(self):
        free(self.hot_unigrams)

    cdef Py_ssize_t shard_for(self, const uint8_t* key, size_t length) noexcept:
        cdef Py_ssize_t middle, low = 0, high = len(self.first_keys)
        cdef size_t size
        cdef int order
        while high - low > 1:
            middle = (low + high) // 2
            first = self.first_keys[middle]
            size = PyBytes_GET_SIZE(first)
            order = memcmp(PyBytes_AS_STRING(first), key, min(size, length))
            if order < 0 or order == 0 and size <= length:
                low = middle
            else:
                high = middle
        return low

    cdef shard(self, Py_ssize_t number):
        cdef OpenShard shard = self.shards[number]
        if shard is None:
            shard = OpenShard()
            shard.parts = parts = self.fetch_shard(number)
            shard.marisa = BinaryTrie().map(parts[0])
            shard.key_id = shard.marisa.get
            keys = len(shard.marisa)
            shard.value = ShardColumn(parts[self.value.part], self.value.encoding, keys)
            shard.weight = ShardColumn(parts[self.weight.part], self.weight.encoding, keys)
            self.shards[number] = shard
        return shard

    cdef place_t find(self, const word_t* words, int length) except FAILED:
        """A place has the shard above the key id."""
        cdef uint8_t key[MAX_ORDER * MAX_CODE_BYTES]
        cdef size_t size = put_key(key, words, length)
        cdef place_t number = self.shard_for(key, size)
        key_id = (<OpenShard>self.shard(number)).key_id(key[:size])
        return ABSENT if key_id is None else number << 32 | <uint32_t>key_id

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
            raise damaged(self.file_name, "the trie lacks a word")
        entry[0] = Entry(self.value_at(place), self.weight_at(place))
        if word < self.hot_words:
            self.hot_unigrams[word] = entry[0]
        return 0

    cdef double value_at(self, place_t place) noexcept:
        return (<OpenShard>self.shards[place >> 32]).value.read(<uint32_t>place)

    cdef double weight_at(self, place_t place) noexcept:
        return (<OpenShard>self.shards[place >> 32]).weight.read(<uint32_t>place)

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
            more = number < len(self.shards) and self.first_keys[number].startswith(prefix)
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
            raise damaged(self.file_name, "the trie lists a word that does not exist")
        return words
