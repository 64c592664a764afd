"""The stored vocabulary, trie and index: their builders and readers."""
