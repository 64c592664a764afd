"""The `ngram-fast` command."""
