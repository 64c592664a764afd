"""The Python side of words.pxd."""

UNK, BOS, EOS = range(3)
MARKERS = ("<unk>", "<s>", "</s>")
MAX_ORDER = 128
MAX_WORD_BYTES = 16 << 20
MISSING = 2**32 - 1
