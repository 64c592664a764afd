"""The model file: its container, and the vocabulary, trie and index in it."""
