"""The ids of a lone word, which normalising may turn into several tokens, or none."""

cimport cython


cdef enum:
    # The cache's limits: in words, and in characters for each.
    MOST_WORDS = 1 << 16
    LONGEST_KEPT = 64


@cython.final
cdef class WordEncoder:
    """Encodes lone words, and caches the results, since normalising takes longer than a step."""

    def __cinit__(self, make_encoder, vocabulary):
        self.make_encoder, self.vocabulary, self.known = make_encoder, vocabulary, {}

    cdef bytes ids(self, word):
        cdef bint is_plain = type(word) is int or (type(word) is str and len(word) <= LONGEST_KEPT)
        cdef bytes ids = self.known.get(word) if is_plain else None
        if ids is None:
            # While this call has the encoder, any other makes its own.
            encoder, self.spare = self.spare or self.make_encoder(self.vocabulary), None
            ids = encoder.encode_literally([word]).tobytes()
            if is_plain:
                if len(self.known) >= MOST_WORDS:
                    self.known.clear()
                self.known[word], self.spare = ids, encoder
        return ids
