"""Searches that a model guides: CTC decoding, sampling and spelling correction."""
