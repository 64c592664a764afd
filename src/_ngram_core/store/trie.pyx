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
    MAX_COLUMNS, NO_CHILD, ROOT, Children, Shard, block_of, child_with_label, children_of,
    node_after, parse_shard, prefetch_children, prefetch_numbers,
)
from _ngram_core.store.shard_builder cimport BuiltShard
from _ngram_core.store.trie_codes cimport CODE_END, code_length, code_of, get_word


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
        hot_words = min(vocabulary_size, <size_t>HOT_WORDS)
        self.hot_unigrams = <HotUnigram*>calloc(hot_words, sizeof(HotUnigram))
        if self.shards == NULL or self.first_words == NULL or self.hot_unigrams == NULL:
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
        free(self.hot_unigrams)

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


# A look-up on its way through the bytes of its word.
cdef struct Walk:
    const Shard* shard
    uint64_t code  # What is left of the word's code.
    uint32_t shard_number
    uint32_t node  # The one that it has reached.
    Children children  # That node's.
    size_t probe  # Which look-up it is.


cdef inline int start_walk(Trie trie, const Probe* probe, Walk* walk) except -1 nogil:
    """Find the shard that would hold the n-gram, and the context's node in it."""
    # The place may come from a state, which may hold any bytes.
    cdef size_t half, number = min(probe.context >> SHARD_SHIFT, trie.shard_count - 1)
    cdef const Shard* shard = shard_numbered(trie, number)
    cdef uint32_t node = min(<uint32_t>probe.context, shard.node_count - 1)
    cdef const Seam* seam = seams_of(shard) + probe.slot
    cdef const uint64_t* words = trie.first_words + probe.slot * trie.shard_count
    cdef size_t home = number, count = seam.stop - number
    if node == seam.leaving:
        while count > 1:
            half = count // 2
            number += half & -<size_t>(words[number + half] <= 2 * <uint64_t>probe.word)
            count -= half
        shard = shard_numbered(trie, number)
        node = node if number == home else seams_of(shard)[probe.slot].entering
    walk.shard, walk.shard_number, walk.node, walk.code = shard, number, node, code_of(probe.word)
    return 0


cdef int find_ngrams(Trie trie, const Probe* probes, size_t count, place_t* places) except -1 nogil:
    """Write each probe's place, or ABSENT. There may be up to WINDOW.

    Each byte takes a few reads that depend on one another. So every look-up takes its next read
    before any takes the one after, and their cache misses overlap.
    """
    cdef Walk walks[WINDOW]
    cdef Walk walk
    cdef size_t j, kept
    for j in range(count):
        start_walk(trie, probes + j, walks + j)
        walks[j].probe = j
    while count:
        for j in range(count):
            prefetch_children(walks[j].shard, walks[j].node)
        for j in range(count):
            walks[j].children = children_of(walks[j].shard, walks[j].node)
            prefetch(walks[j].shard.labels + walks[j].children.first + walks[j].children.count // 2)
        kept = 0
        for j in range(count):
            walk = walks[j]
            walk.node = child_with_label(walk.shard, walk.children, <uint8_t>walk.code)
            walk.code >>= 8
            prefetch(block_of(walk.shard, walk.node))
            # ABSENT has every bit set.
            places[walk.probe] = (
                place_in(walk.shard_number, walk.node) | -<place_t>(walk.node == NO_CHILD)
            )
            walks[kept] = walk
            kept += (walk.node != NO_CHILD) & (walk.code != CODE_END)
        count = kept
    return 0


cdef int find_unigrams(
    Trie trie, const word_t* words, size_t count, Unigram* found
) except -1 nogil:
    """Look up at most WINDOW words. The commonest are remembered."""
    cdef Probe probes[WINDOW]
    cdef place_t places[WINDOW]
    cdef HotUnigram* hot
    cdef size_t i, cold = 0
    cdef place_t place
    for i in range(count):
        hot = trie.hot_unigrams + (words[i] if words[i] < HOT_WORDS else 0)
        place = <place_t>published(&hot.place)
        found[i] = Unigram(hot.entry, place)
        probes[cold] = Probe(ROOT_PLACE, 0, words[i], 0, i)
        cold += (words[i] >= HOT_WORDS) | (place == 0)
    if not cold:
        return 0
    find_ngrams(trie, probes, cold, places)
    for i in range(cold):
        if places[i] == ABSENT:
            report_damage(<void*>trie.file)
        prefetch_numbers(shard_at(trie, places[i]), <uint32_t>places[i])
        prefetch_children(shard_at(trie, places[i]), <uint32_t>places[i])
    cdef const Shard* shard
    cdef Entry entry
    for i in range(cold):
        place = places[i]
        shard = shard_at(trie, place)
        entry = Entry(
            decoded(&trie.value, shard, <uint32_t>place, 1),
            decoded(&trie.backoff_or_total, shard, <uint32_t>place, 1),
        )
        found[probes[i].position] = Unigram(entry, place)
        if probes[i].word < HOT_WORDS:
            # Threads that race here write the same entry.
            hot = trie.hot_unigrams + probes[i].word
            hot.entry = entry
            publish(&hot.place, <void*>place)
    return 0


cdef place_t place_of(Trie trie, const word_t* words, int length) except -2 nogil:
    """Look up one n-gram from its first word on. `length` is at most the order."""
    cdef place_t place = ROOT_PLACE
    cdef Probe probe
    cdef int n = 0
    # The words may come from a state, which may hold any bytes.
    if length and words[0] < min(trie.vocabulary_size, <size_t>HOT_WORDS):
        place = <place_t>published(&trie.hot_unigrams[words[0]].place)
        n = place != ROOT_PLACE
    while n < length and place != ABSENT:
        probe = Probe(place, n, words[n], 0, 0)
        find_ngrams(trie, &probe, 1, &place)
        n += 1
    return place


cdef void prefetch_successors(Trie trie, place_t context) noexcept nogil:
    """A hint that words will soon be looked up after this place, which may be any number."""
    cdef size_t number = min(<uint64_t>context >> SHARD_SHIFT, trie.shard_count - 1)
    cdef const Shard* shard = <const Shard*>published(trie.shards + number)
    if shard != NULL:
        prefetch_children(shard, min(<uint32_t>context, shard.node_count - 1))
