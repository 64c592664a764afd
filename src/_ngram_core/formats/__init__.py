"""Reading and writing the lines of ARPA files and count files."""
