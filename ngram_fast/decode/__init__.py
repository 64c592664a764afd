"""Decoding the output of speech and OCR recognisers."""

from _ngram_core.search.ctc.error_rates import cer, wer
from _ngram_core.search.ctc.labels import Label, Labels
from ngram_fast.decode.decoder import CTCDecoder
from ngram_fast.decode.results import Hypothesis, Word
from ngram_fast.decode.stream import Stream

__all__ = ["CTCDecoder", "Hypothesis", "Label", "Labels", "Stream", "Word", "cer", "wer"]

# Pickles name classes by their modules, and must not depend on where the core keeps them.
Label.__module__ = Labels.__module__ = __name__
