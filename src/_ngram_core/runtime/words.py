"""The ids of the markers, and the limits on words and counts. words.pxd has them for Cython."""

UNK, BOS, EOS = range(3)
MARKERS = ("<unk>", "<s>", "</s>")
MAX_ORDER = 128
MAX_WORD_BYTES = 16 << 20
# Counts pass through float64.
MAX_COUNT = 2**53
MISSING = 2**32 - 1
