"""The ways in for other decoders: batched steps, the C API and the kenlm layer."""
