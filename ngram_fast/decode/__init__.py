"""Decoding the output of speech and OCR recognisers."""

from ngram_fast.decode.decoder import CTCDecoder
from ngram_fast.decode.error_rates import cer, wer
from ngram_fast.decode.labels import Label, Labels
from ngram_fast.decode.results import Hypothesis, Word
from ngram_fast.decode.stream import Stream

__all__ = ["CTCDecoder", "Hypothesis", "Label", "Labels", "Stream", "Word", "cer", "wer"]
