"""The n-gram kind of model, which scores from an index or a trie."""
