"""The n-gram scorer: the walk, and a bounded cache of each context's successors."""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.string cimport memcpy

from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.query.layer cimport Layer
from _ngram_core.query.ngram.rules cimport add_k, to_log10
from _ngram_core.query.ngram.stepping cimport Context, NgramStepper, depth_of
from _ngram_core.store.model_bytes cimport check_unchanged

from _ngram_core.store.index_reader import list_bigrams


cdef enum:
    CACHE_BYTES = 256 << 20
    BYTES_PER_LAYER = 400
    BYTES_PER_WORD = 24
    # Trying this many words in the index is quicker than having marisa list the right ones.
    FEW_WORDS = 256
    # Making the list takes 12 bytes for each, which must fit the cache.
    MOST_LISTED_BIGRAMS = 20 << 20


@cython.final
cdef class NgramScorer(NgramStepper):
    cdef dict layers
    cdef size_t cached_bytes, listed_bytes, words_tried
    cdef tuple bigrams
    cdef Layer unigram_layer, uniform

    def __cinit__(self):
        self.layers = {}

    cdef Layer next_words(self, const void* state):
        cdef const Context* context = <const Context*>state
        # A cached layer would still be right, but all calls should fail alike.
        check_unchanged(self.index.file if self.trie is None else self.trie.file)
        if context.depth >= context.history:
            return self.layer(context, depth_of(context, self.order))
        if self.counts:
            return self.unseen_layer()
        cdef Layer penalised = Layer(0)
        penalised.below = self.layer(context, depth_of(context, self.order))
        penalised.backoff = self.backoff.penalty * (context.history - context.depth)
        return penalised

    cdef Layer unseen_layer(self):
        """What the counting rule gives after a context that never occurred."""
        cdef Layer layer
        cdef double logprob
        cdef size_t i
        if self.uniform is None:
            layer = Layer.of_all_words(self.vocabulary_size)
            logprob = to_log10(add_k(&self.counting, 0, 0))
            for i in range(layer.size):
                layer.logprobs[i] = logprob
            layer.is_flat = True
            self.uniform = layer.finish()
        return self.uniform

    cdef Layer layer(self, const Context* state, int depth):
        cdef word_t context[MAX_ORDER]
        cdef int i
        if depth == 0:
            if self.unigram_layer is None:
                self.unigram_layer = self.fill(Layer.of_all_words(self.vocabulary_size), state, 0)
            return self.unigram_layer
        for i in range(depth):
            context[depth - 1 - i] = state.suffixes[i].word
        key = (<char*>context)[:depth * sizeof(word_t)]
        cdef Layer layer = self.layers.get(key)
        if layer is None:
            layer = self.fill(self.candidates(state, context, depth), state, depth)
            if self.cached_bytes > CACHE_BYTES:
                self.layers.clear()
                self.cached_bytes = self.listed_bytes
            self.layers[key] = layer
            self.cached_bytes += BYTES_PER_LAYER + BYTES_PER_WORD * layer.size
        return layer

    cdef Layer candidates(self, const Context* state, const word_t* context, int depth):
        """A layer with at least the context's successors, and no values yet."""
        cdef Layer layer, shorter = None
        cdef size_t i
        if self.trie is None and depth == 1 and self.has_bigram_list():
            starts, successors = self.bigrams
            words_after = successors[starts[context[0]]:starts[context[0] + 1]]
            return Layer.of_words(np.sort(words_after))
        if self.trie is None or self.index is not None and not self.counts:
            shorter = self.layer(state, depth - 1)
        if self.trie is None or shorter is not None and shorter.size <= FEW_WORDS:
            layer = Layer(shorter.size)
            memcpy(layer.words, shorter.words, shorter.size * sizeof(word_t))
            return layer
        cdef list words = self.trie.successors(context, depth)
        layer = Layer(len(words))
        for i in range(layer.size):
            layer.words[i] = words[i]
        return layer

    cdef bint has_bigram_list(self) except -1:
        """Without one, each new word costs a pass over the vocabulary. Make it once that pays."""
        cdef size_t slots = self.index.levels[2].buckets.count * self.index.levels[2].capacity
        if self.bigrams is None and slots <= MOST_LISTED_BIGRAMS:
            self.words_tried += self.vocabulary_size
            if self.words_tried > 2 * slots:
                self.bigrams = list_bigrams(self.index, self.vocabulary_size)
                self.cached_bytes = self.listed_bytes = 4 * (slots + self.vocabulary_size)
                self.layers.clear()
        return self.bigrams is not None

    cdef Layer fill(self, Layer layer, const Context* state, int depth):
        cdef double weight = state.suffixes[depth - 1].weight if depth else self.counting.tokens
        cdef double added = self.counting.k * self.counting.vocabulary_size
        cdef size_t i
        layer = layer.cut_to(
            self.find_successors(state, depth, layer.words, layer.size, layer.logprobs)
        )
        if self.counts:
            for i in range(layer.size):
                layer.logprobs[i] = to_log10(add_k(&self.counting, layer.logprobs[i], weight))
            if depth and added:
                layer.below = self.unseen_layer()
                layer.backoff = to_log10(added / (weight + added))
        elif depth:
            layer.below = self.layer(state, depth - 1)
            layer.backoff = weight
            for i in range(layer.size):
                if isnan(layer.logprobs[i]):
                    layer.logprobs[i] = weight + layer.below.logprob(layer.words[i])
        return layer.finish()
