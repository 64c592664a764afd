"""OCR lines to text: python ocr_line_to_text.py CORPUS LINES.npz

The .npz file holds a CTC recogniser's `logprobs`, the `offsets` of each line, and its `labels`.
"""

import sys
from itertools import pairwise

import numpy as np

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder

# Normalising lets the model read "nation," as "nation" and a comma. The output keeps its form.
model = ng.train(sys.argv[1], 4, "kneser-ney", normalize="punctuation")
with np.load(sys.argv[2]) as lines:
    decoder, frames = CTCDecoder(lines["labels"], model), lines["logprobs"]
    for start, stop in pairwise(lines["offsets"]):
        print(decoder.decode(frames[start:stop]))
