"""Decoding the output of speech and OCR recognisers."""

from ngram_fast.decode.decoder import CTCDecoder, Stream
from ngram_fast.decode.error_rates import cer, wer
from ngram_fast.decode.results import Hypothesis, Word

__all__ = ["CTCDecoder", "Hypothesis", "Stream", "Word", "cer", "wer"]
