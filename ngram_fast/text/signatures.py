"""How files that users bring by mistake begin, as patterns."""

MODEL = rb"\x89NGF\r?\n\x1a\n"
KENLM_BINARY = rb"mmap lm http://kheafield"
LFS_POINTER = rb"version https://git-lfs\S+\noid "
TAR = rb"(?s:.{257})ustar(?:\0|  \0)"
ZIP = rb"PK\x03\x04"
