"""What every stage runs on: threads, the memory budget, scratch files, checks and errors."""
