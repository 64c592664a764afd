"""Loops over the n-gram table: counting and smoothing."""
