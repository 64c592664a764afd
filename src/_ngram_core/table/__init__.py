"""The n-gram table, which readers make, smoothing changes and writers consume."""
