"""Opening the trie's shards, and looking n-grams up. trie.pxd explains places and seams."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from _ngram_core.runtime.bits cimport prefetch, publish, published
from _ngram_core.runtime.words cimport MAX_ORDER, MISSING, word_t
from _ngram_core.store.entry cimport ABSENT, HOT_WORDS, WINDOW, Entry, Probe, place_t
from _ngram_core.store.model_bytes cimport ModelBytes, report_damage
from _ngram_core.store.packed cimport CHECKED_BYTES, Bytes, bytes_of, checksum
from _ngram_core.store.shard cimport (
    MAX_COLUMNS, NO_CHILD, ROOT, Shard, block_of, child_with_label, children_of, node_after,
    parse_shard, prefetch_beyond_children, prefetch_blocks, prefetch_children,
)
from _ngram_core.store.shard_builder cimport BuiltShard
from _ngram_core.store.trie_codes cimport CODE_END, code_length, get_word


cdef enum:
    # So few walks leave the memory idle, so each may fetch what it might need.
    FEW_WALKS = 4


cdef int set_decoding(
    Decoding* decoding, int column, bint is_count, const double[::1] codebook, starts
) except -1:
    decoding.column, decoding.is_count = column, is_count
    if codebook is not None:
        if not len(codebook) or len(starts) > MAX_ORDER:
            raise ValueError("a column of the trie has a bad codebook")
        decoding.codebook, decoding.last_code = &codebook[0], len(codebook) - 1
        for order, start in enumerate(starts, 1):
            decoding.codebook_starts[order] = start
    return 0


@cython.final
cdef class Trie:
    """A model's n-grams in marisa shards, which threads read in place without the GIL.

    `table` has the file's three rows: the shards' ends, their checksums, and their first keys'
    ends. A column is (its number, whether it holds counts, its codebook, where each order's codes
    start). `columns` are those of an Entry's two numbers; with none the trie only lists words.
    """

    def __cinit__(
        self, int order, size_t vocabulary_size, ModelBytes file not None, shards,
        const uint64_t[:, ::1] table not None, bytes first_keys not None, int column_count,
        list columns not None, rebuild,
    ):
        if table.shape[0] != 3 or table.shape[1] < 2 or column_count > MAX_COLUMNS:
            raise ValueError("the trie's table of shards is wrong")
        self.order, self.vocabulary_size, self.file = order, vocabulary_size, file
        self.owners = [shards, table, columns]
        self.stored, self.column_count = bytes_of(shards), column_count
        self.rebuild, self.is_format_1 = rebuild, rebuild is not None
        self.ends, self.checksums = &table[0, 0], &table[1, 0]
        self.shards = <void**>calloc(table.shape[1], sizeof(void*))
        self.first_words = <uint64_t*>calloc(table.shape[1] * order, sizeof(uint64_t))
        # The last item stands for all the other words, and stays NULL.
        self.hot_places = <void**>calloc(HOT_WORDS + 1, sizeof(void*))
        if self.shards == NULL or self.first_words == NULL or self.hot_places == NULL:
            raise MemoryError()
        self.shard_count = table.shape[1] - 1
        self.read_first_ngrams(first_keys, table[2])
        if columns:
            value, other = columns
            set_decoding(&self.value, value[0], value[1], value[2], value[3])
            set_decoding(&self.backoff_or_total, other[0], other[1], other[2], other[3])

    def __dealloc__(self):
        cdef size_t number
        for number in range(self.shard_count):
            free(self.shards[number])
        free(self.shards)
        free(self.first_words)
        free(self.hot_places)

    cdef int read_first_ngrams(self, bytes keys, const uint64_t[::1] ends) except -1:
        cdef const uint8_t* text = keys
        cdef size_t number, at, stop
        cdef int n
        for number in range(self.shard_count):
            at, stop, n = ends[number], ends[number + 1], 0
            while at < stop <= <size_t>len(keys) and n < self.order:
                length = code_length(text[at])
                if at + length > stop:
                    break
                self.first_words[n * self.shard_count + number] = (
                    2 * <uint64_t>get_word(text + at) + (at + length < stop)
                )
                at += length
                n += 1
            if n == 0 or at != stop:
                raise ValueError("a shard's first key is no n-gram")
        return 0

    cdef int check_shard(self, size_t number, Shard* shard) except -1 nogil:
        """Fill in a stored shard of format 2."""
        cdef size_t start = self.ends[number], stop = self.ends[number + 1]
        if not start < stop <= self.stored.size or (stop - start) % CHECKED_BYTES:
            report_damage(<void*>self.file)
        cdef Bytes stored = Bytes(self.stored.data + start, stop - start)
        if checksum(stored) != self.checksums[number + 1]:
            report_damage(<void*>self.file)
        if not parse_shard(shard, stored, self.column_count):
            report_damage(<void*>self.file)
        return 0

    cdef object read_shard(self, size_t number, Shard* shard):
        """Fill in a shard of either format, and return what must live as long as it is used."""
        if not self.is_format_1:
            self.check_shard(number, shard)
            return None
        cdef BuiltShard built = self.rebuild(number)
        shard[0] = built.shard
        return built

    cdef const Shard* open_shard(self, size_t number) except NULL nogil:
        """Threads may open the same shard at once. The first to finish publishes its own."""
        cdef Shard parsed
        if self.is_format_1:
            with gil:
                self.owners.append(self.read_shard(number, &parsed))
        else:
            self.check_shard(number, &parsed)
        cdef Shard* shard = <Shard*>calloc(1, sizeof(Shard) + self.order * sizeof(Seam))
        if shard == NULL:
            with gil:
                raise MemoryError()
        shard[0] = parsed
        self.find_seams(number, shard)
        if not publish(self.shards + number, shard):
            free(shard)
        return <const Shard*>published(self.shards + number)

    cdef void find_seams(self, size_t number, Shard* shard) noexcept nogil:
        """The contexts that go on in a shard are those that start its first n-gram."""
        cdef Seam* seams = <Seam*>seams_of(shard)
        cdef Seam seam = Seam(ROOT, ROOT, self.shard_count)
        cdef const uint64_t* words
        cdef size_t stop
        cdef int n
        if number + 1 == self.shard_count:
            seam.leaving = MISSING
        for n in range(self.order):
            seams[n] = seam
            words = self.first_words + n * self.shard_count
            seam.entering = node_after(shard, seam.entering, words[number] // 2)
            if seam.leaving == MISSING:
                continue
            seam.leaving = node_after(shard, seam.leaving, words[number + 1] // 2)
            if seam.leaving == NO_CHILD or not words[number + 1] % 2:
                seam.leaving = MISSING
            stop = number + 2
            while stop < seam.stop and words[stop] == words[number + 1]:
                stop += 1
            seam.stop = stop


cdef void take_bytes(Walk* walks, size_t count) noexcept nogil:
    """Move each walk on by one byte.

    That takes three reads that depend on one another. So every walk starts its next read before any
    waits for one, and their cache misses overlap.
    """
    cdef const uint8_t* labels
    cdef Walk* walk
    cdef size_t j
    for j in range(count):
        prefetch_children(walks[j].shard, walks[j].node)
        if count <= FEW_WALKS:
            prefetch_beyond_children(walks[j].shard, walks[j].node)
    for j in range(count):
        walk = walks + j
        walk.children = children_of(walk.shard, walk.node)
        # Up to 256 labels span several lines of the cache, and bisecting starts with these.
        labels = walk.shard.labels + walk.children.first
        prefetch(labels + walk.children.count // 4)
        prefetch(labels + walk.children.count // 2)
        prefetch(labels + walk.children.count * 3 // 4)
        if count <= FEW_WALKS:
            prefetch_blocks(walk.shard, walk.children)
    for j in range(count):
        walk = walks + j
        walk.node = child_with_label(walk.shard, walk.children, <uint8_t>walk.code)
        walk.code >>= 8
        prefetch(block_of(walk.shard, walk.node))


cdef int find_ngrams(Trie trie, const Probe* probes, size_t count, place_t* places) except -1 nogil:
    """Write each probe's place, or ABSENT. There may be up to WINDOW."""
    cdef Walk walks[WINDOW]
    cdef Walk walk
    cdef size_t j, kept
    for j in range(count):
        start_walk(trie, probes + j, walks + j)
        walks[j].position = j
    while count:
        take_bytes(walks, count)
        kept = 0
        for j in range(count):
            walk = walks[kept] = walks[j]
            # ABSENT has every bit set.
            places[walk.position] = (
                place_in(walk.shard_number, walk.node) | -<place_t>(walk.node == NO_CHILD)
            )
            kept += (walk.node != NO_CHILD) & (walk.code != CODE_END)
        count = kept
    return 0


cdef int find_unigrams(
    Trie trie, const word_t* words, size_t count, Unigram* found
) except -1 nogil:
    """Look up at most WINDOW words."""
    cdef Probe probes[WINDOW]
    cdef place_t places[WINDOW]
    cdef const Shard* shard
    cdef size_t i, cold = 0
    for i in range(count):
        found[i].place = hot_place(trie, words[i])
        probes[cold] = Probe(ROOT_PLACE, 0, words[i], 0, i)
        cold += found[i].place == ROOT_PLACE
    if cold:
        find_ngrams(trie, probes, cold, places)
    for i in range(cold):
        if places[i] == ABSENT:
            report_damage(<void*>trie.file)
        found[probes[i].position].place = places[i]
        remember_place(trie, probes[i].word, places[i])
    for i in range(count):
        shard = shard_at(trie, found[i].place)
        found[i].entry = Entry(
            decoded(&trie.value, shard, <uint32_t>found[i].place, 1),
            decoded(&trie.backoff_or_total, shard, <uint32_t>found[i].place, 1),
        )
    return 0


cdef place_t place_of(Trie trie, const word_t* words, int length) except -2 nogil:
    """Look up one n-gram from its first word on. `length` is at most the order."""
    cdef place_t place = hot_place(trie, words[0]) if length else ROOT_PLACE
    cdef Probe probe
    cdef int n
    for n in range(place != ROOT_PLACE, length):
        probe = Probe(place, n, words[n], 0, 0)
        find_ngrams(trie, &probe, 1, &place)
        if place == ABSENT:
            break
        if n == 0:
            remember_place(trie, words[0], place)
    return place


cdef void prefetch_successors(Trie trie, place_t context) noexcept nogil:
    """A hint that words will soon be looked up after this place, which may be any number."""
    cdef size_t number = min(<uint64_t>context >> SHARD_SHIFT, trie.shard_count - 1)
    cdef const Shard* shard = <const Shard*>published(trie.shards + number)
    if shard != NULL:
        prefetch_children(shard, min(<uint32_t>context, shard.node_count - 1))
