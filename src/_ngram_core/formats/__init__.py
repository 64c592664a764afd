"""ARPA files and count files, to tables and back."""
