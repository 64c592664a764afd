"""From one of KenLM's binary files to a table."""
