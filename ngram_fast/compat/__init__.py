"""Adapters that let other decoders use an ngram_fast model."""
