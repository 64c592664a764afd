"""A CTC beam search whose scores, pruning and word frames are those of pyctcdecode.

It differs from `ctc/search.pyx` in what a hypothesis is: a text and the last frame's label, however
the labels cut that text. So a text takes one place in the beam after a blank and another after a
letter, and each is pruned by itself. All scores are natural logs.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, fabs, log, log1p
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from _ngram_core.runtime.bits cimport extend_hash
from _ngram_core.runtime.buffer cimport Buffer, append, push, reserve
from _ngram_core.runtime.words cimport MISSING
from _ngram_core.search.ctc.beam cimport KeyTable, Slot, clear_table, slot_for
from _ngram_core.search.ctc.sparse_frames cimport Candidate, Frame, SparseFrames
from _ngram_core.search.ctc.wordwise.hypotheses cimport (
    History,
    Hypothesis,
    Link,
    Rank,
    Word,
    add_link,
    collect_links,
    sort_ranks,
)
from _ngram_core.search.ctc.wordwise.scorers cimport LabelTrie, WordScorer


cdef struct Label:
    # The first column with the same name.
    uint32_t number
    bint is_blank
    bint starts_word
    bint closes_word


cdef struct Settings:
    size_t beam_width
    # Relative to the best hypothesis.
    double beam_prune_logp
    double token_min_logp
    # No label is less likely than this.
    double token_floor
    double hotword_weight
    # Of the hypotheses that end in the same `recent_words` words, only the best goes on.
    bint prune_history
    size_t recent_words


cdef enum:
    # The trail is collected when it has grown to this many bytes, and to twice its last size.
    FEWEST_TO_COLLECT = 1 << 16
    REMEMBERED_HISTORIES = 512


LABEL = np.dtype(
    [("number", "u4"), ("is_blank", "i4"), ("starts_word", "i4"), ("closes_word", "i4")]
)


cdef inline double add_logs(double a, double b) noexcept nogil:
    return max(a, b) + log1p(exp(-fabs(a - b)))


cdef inline size_t length(const Buffer* hypotheses) noexcept nogil:
    return hypotheses.size // sizeof(Hypothesis)


@cython.final
cdef class WordwiseSearch:
    """One input. `labels` is a `LabelTexts`, and `hotwords` a `Hotwords` or None."""

    cdef const Label[::1] labels
    cdef const uint32_t[::1] starts, characters, shortest_hotwords
    cdef list texts
    cdef WordScorer scorer
    cdef LabelTrie hotwords
    cdef Settings settings
    # The hypotheses, the best first, and those for the next frame with a table of their keys.
    cdef Buffer beam, next_beam
    cdef KeyTable table
    cdef Buffer trail, histories, ranks, scratch
    cdef size_t history_size, collect_at
    # The offsets of some histories, by their texts' hashes. A word is ended in several frames.
    cdef size_t remembered[REMEMBERED_HISTORIES]
    cdef int32_t frame
    # Every hypothesis ends in a blank.
    cdef bint is_silent

    def __init__(self, labels, WordScorer scorer not None, bytes state, hotwords, settings):
        if <size_t>len(state) != scorer.state_size:
            raise ValueError("the state does not fit the scorer")
        self.labels, self.texts = labels.rows, labels.texts
        self.starts, self.characters = labels.starts, labels.characters
        self.scorer, self.settings, self.collect_at = scorer, settings, FEWEST_TO_COLLECT
        if hotwords is not None:
            self.hotwords, self.shortest_hotwords = hotwords.trie, hotwords.shortest
        cdef size_t before_state = sizeof(History) + self.settings.recent_words * sizeof(uint64_t)
        self.history_size = before_state + scorer.state_size
        memset(push(&self.histories, before_state), 0, before_state)
        append(&self.histories, <const char*>state, scorer.state_size)
        memset(push(&self.trail, sizeof(Link)), 0, sizeof(Link))
        cdef Hypothesis* empty = <Hypothesis*>push(&self.beam, sizeof(Hypothesis))
        memset(empty, 0, sizeof(Hypothesis))
        empty.label = MISSING

    def __dealloc__(self):
        free(self.beam.data)
        free(self.next_beam.data)
        free(self.trail.data)
        free(self.histories.data)
        free(self.ranks.data)
        free(self.scratch.data)

    def feed(self, SparseFrames frames not None, size_t start, size_t stop):
        cdef const Frame* frame
        cdef size_t i
        if frames.columns != <size_t>len(self.labels) or stop > <size_t>len(frames):
            raise ValueError("the frames do not fit the labels")
        with nogil:
            for i in range(start, stop):
                frame = <const Frame*>frames.frames.data + i
                self.step(frame, <const Candidate*>frames.candidates.data + frame.first)
                self.frame += 1

    def finish(self, size_t most):
        """End the texts, and return (state, words, acoustic score, score) for the `most` best."""
        cdef Hypothesis item
        cdef size_t i
        self.begin_frame(1)
        for i in range(length(&self.beam)):
            item = (<Hypothesis*>self.beam.data)[i]
            self.end_word(&item, True)
            self.merge(&item, self.history(&item).text_hash)
        self.prune(False)
        cdef const Hypothesis* beam = <const Hypothesis*>self.beam.data
        cdef dict spelled = {}
        return [
            (
                self.state_in(self.history(beam + i))[:self.scorer.state_size],
                self.words(beam[i].link, spelled),
                beam[i].acoustic,
                self.score(beam + i),
            )
            for i in range(min(most, length(&self.beam)))
        ]

    cdef int step(self, const Frame* frame, const Candidate* candidates) except -1 nogil:
        cdef Hypothesis* beam = <Hypothesis*>self.beam.data
        cdef double log_total = log(frame.total), logprob
        cdef size_t i, offers = 1
        while offers < frame.count and (
            self.logprob(candidates + offers, log_total) >= self.settings.token_min_logp
        ):
            offers += 1
        cdef bint is_silent = offers == 1 and self.labels[candidates[0].label].is_blank
        if is_silent and self.is_silent:
            # Most frames are like this, and leave the hypotheses in their order.
            logprob = self.logprob(candidates, log_total)
            for i in range(length(&self.beam)):
                beam[i].acoustic += logprob
            return 0
        self.is_silent = is_silent
        self.begin_frame(offers)
        for i in range(offers):
            self.offer(candidates[i].label, self.logprob(candidates + i, log_total))
        self.prune(self.settings.prune_history)
        if self.trail.size >= self.collect_at:
            self.collect()
        return 0

    cdef inline double logprob(self, const Candidate* candidate, double log_total) noexcept nogil:
        return max(candidate.score - log_total, self.settings.token_floor)

    cdef inline int begin_frame(self, size_t offers) except -1 nogil:
        self.next_beam.size = 0
        reserve(&self.next_beam, offers * self.beam.size)
        return clear_table(&self.table, &self.scratch, offers * length(&self.beam))

    cdef inline int offer(self, uint32_t column, double logprob) except -1 nogil:
        """Extend every hypothesis by one label."""
        cdef Label label = self.labels[column]
        cdef Hypothesis item
        cdef size_t i
        for i in range(length(&self.beam)):
            item = (<const Hypothesis*>self.beam.data)[i]
            if not label.is_blank:
                if label.number != item.label:
                    if item.word.length and (label.starts_word or item.word.is_closed):
                        self.end_word(&item, False)
                    self.add_letters(&item, label)
                item.word.end = self.frame + 1
            item.acoustic += logprob
            item.label = label.number
            self.merge(&item, key_of(&item, self.history(&item).text_hash))
        return 0

    cdef inline void merge(self, const Hypothesis* item, uint64_t key) noexcept nogil:
        """Add one of the next hypotheses. Of those with one key, the last gives the frames."""
        cdef Slot* slot = slot_for(&self.table, key)
        cdef Hypothesis* merged = <Hypothesis*>self.next_beam.data
        cdef double acoustic = item.acoustic
        if slot.mass:
            acoustic = add_logs(acoustic, merged[slot.place].acoustic)
        else:
            slot.mass, slot.place = 1, length(&self.next_beam)
            self.next_beam.size += sizeof(Hypothesis)
        merged[slot.place] = item[0]
        merged[slot.place].acoustic = acoustic

    cdef inline int add_letters(self, Hypothesis* item, Label label) except -1 nogil:
        cdef Word* word = &item.word
        cdef uint32_t i, first = self.starts[label.number], stop = self.starts[label.number + 1]
        if first == stop:
            return 0
        if not word.length:
            word.start = self.frame
        for i in range(first, stop):
            word.hash = extend_hash(word.hash, self.characters[i])
        word.length += stop - first
        word.is_closed = label.closes_word
        word.prefix = self.scorer.follow(word.prefix, label.number)
        item.link = add_link(&self.trail, Link(item.link, label.number, 0, 0))
        if self.hotwords is not None:
            word.hotword_prefix = self.hotwords.follow(word.hotword_prefix, label.number)
            if word.hotword_prefix != MISSING:
                word.look_ahead = self.settings.hotword_weight * word.length
                word.look_ahead /= self.shortest_hotwords[word.hotword_prefix]
                return 0
        word.look_ahead = self.scorer.look_ahead(word.prefix, word.length)
        return 0

    cdef int end_word(self, Hypothesis* item, bint is_last) except -1 nogil:
        """The last word is scored even if it has no letters, and is then an unknown word."""
        cdef Word* word = &item.word
        cdef uint64_t text_hash = self.history(item).text_hash
        if word.length:
            text_hash = extend_hash(text_hash, word.hash)
            item.link = add_link(&self.trail, Link(item.link, MISSING, word.start, word.end))
        cdef size_t* offset = self.remembered + text_hash % REMEMBERED_HISTORIES
        if is_last or (<History*>(self.histories.data + offset[0])).text_hash != text_hash:
            offset[0] = self.histories.size
            self.add_history(item, text_hash, is_last)
        item.history = offset[0]
        memset(word, 0, sizeof(Word))
        return 0

    cdef int add_history(
        self, const Hypothesis* item, uint64_t text_hash, bint is_last
    ) except -1 nogil:
        cdef History* after = <History*>push(&self.histories, self.history_size)
        cdef History* before = self.history(item)
        cdef const Word* word = &item.word
        cdef uint64_t* recent = <uint64_t*>(after + 1)
        cdef size_t i
        recent[0] = word.hash
        memcpy(recent + 1, before + 1, (self.settings.recent_words - 1) * sizeof(uint64_t))
        after.text_hash, after.recent_hash = text_hash, 0
        for i in range(self.settings.recent_words):
            after.recent_hash = extend_hash(after.recent_hash, recent[i])
        after.score = before.score + self.scorer.score_word(
            self.state_in(before), word.prefix, is_last, self.state_in(after)
        )
        if self.hotwords is not None and word.hotword_prefix != MISSING:
            if self.shortest_hotwords[word.hotword_prefix] == word.length:
                after.score += self.settings.hotword_weight
        return 0

    cdef int prune(self, bint by_history) except -1 nogil:
        """Make the best of the next hypotheses the beam."""
        cdef const Hypothesis* items = <const Hypothesis*>self.next_beam.data
        cdef size_t i, kept = 0, count = length(&self.next_beam)
        cdef Rank* ranks = <Rank*>reserve(&self.ranks, 2 * count * sizeof(Rank))
        cdef double best = -INFINITY
        for i in range(count):
            ranks[i] = Rank(self.score(items + i), i)
            best = max(best, ranks[i].score)
        for i in range(count):
            ranks[kept] = ranks[i]
            # Put this way, it keeps some hypothesis whatever a model in Python returns.
            kept += not ranks[i].score < best + self.settings.beam_prune_logp
        sort_ranks(ranks, kept, ranks + count)
        kept = min(kept, self.settings.beam_width)

        cdef const Hypothesis* item
        cdef Slot* slot
        self.beam.size = 0
        if by_history:
            clear_table(&self.table, &self.scratch, kept)
        for i in range(kept):
            item = items + ranks[i].place
            if by_history:
                slot = slot_for(&self.table, key_of(item, self.history(item).recent_hash))
                if slot.mass:
                    continue
                slot.mass = 1
            append(&self.beam, item, sizeof(Hypothesis))
        return 0

    cdef int collect(self) except -1 nogil:
        """Free the links and histories that no hypothesis needs."""
        cdef Hypothesis* beam = <Hypothesis*>self.beam.data
        cdef size_t i, count = length(&self.beam)
        collect_links(&self.trail, beam, count, &self.scratch)
        self.collect_at = max(<size_t>FEWEST_TO_COLLECT, 2 * self.trail.size)
        cdef char* kept = <char*>reserve(&self.scratch, count * self.history_size)
        for i in range(count):
            memcpy(kept + i * self.history_size, self.history(beam + i), self.history_size)
            beam[i].history = i * self.history_size
        memset(self.remembered, 0, sizeof(self.remembered))
        self.histories.size = 0
        return append(&self.histories, kept, count * self.history_size)

    cdef inline History* history(self, const Hypothesis* item) noexcept nogil:
        return <History*>(self.histories.data + item.history)

    cdef inline char* state_in(self, History* history) noexcept nogil:
        return <char*>history + self.history_size - self.scorer.state_size

    cdef inline double score(self, const Hypothesis* item) noexcept nogil:
        return item.acoustic + (self.history(item).score + item.word.look_ahead)

    cdef list words(self, uint32_t link, dict spelled):
        """Return a text's words with their frames. `spelled` has those that other texts share."""
        cdef const Link* links = <const Link*>self.trail.data
        cdef uint32_t end
        cdef list letters, words = []
        while link:
            if link not in spelled:
                end, link, letters = link, links[link].parent, []
                while link and links[link].label != MISSING:
                    letters.append(self.texts[links[link].label])
                    link = links[link].parent
                spelled[end] = ("".join(letters[::-1]), (links[end].start, links[end].end)), link
                link = end
            word, link = spelled[link]
            words.append(word)
        words.reverse()
        return words


cdef inline uint64_t key_of(const Hypothesis* item, uint64_t words_hash) noexcept nogil:
    """A hash of some finished words, the unfinished one, and the last label."""
    return extend_hash(extend_hash(extend_hash(words_hash, 0), item.word.hash), item.label)
