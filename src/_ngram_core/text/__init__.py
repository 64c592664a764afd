"""From sources of text to word ids."""
